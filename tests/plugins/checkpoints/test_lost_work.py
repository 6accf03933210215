"""What people cannot get back by other means. Every command is aimed at the test's own folder."""

import asyncio
import os
import sqlite3
import stat
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

from luxe_core import App, Notice
from luxe_testkit import ScriptedUser, call

IGNORED = {"dev.sqlite3": "rows", "data/raw/a.csv": "1,2", "data/target/b.csv": "3", ".env": "MADE_UP=1\n"}


@pytest.fixture
def project(workspace):
    workspace.commit({".gitignore": "*.sqlite3\n/data/\n.env\nbuild/\n*.log\n*.bin\n", "a": "old", "b": "old"})
    for name, content in IGNORED.items():
        workspace.write(name, content)
    return workspace


@pytest.fixture
def thinking(model, run_turn):
    """Run a turn of commands, in which each function is something that the user does while the model thinks."""

    def run(*steps, pause=0.0):
        pending = [*steps, None]

        def reply(request):
            while callable(step := pending.pop(0)):
                time.sleep(pause)
                step()
                time.sleep(pause)
            return call("bash", command=step) if isinstance(step, str) else step or "Done."

        model.reply = reply
        return run_turn()

    return run


def store_size(workspace):
    folder = App(workspace.path, discover=False).state_dir / "checkpoints"
    files = [path.stat() for name in ("objects", "whole", "open") for path in (folder / name).rglob("*")]
    return sum(status.st_size for status in files if stat.S_ISREG(status.st_mode) and status.st_nlink == 1)


@pytest.mark.parametrize(
    "damage",
    [
        "rm -r dev.sqlite3 data .env",
        "echo gone | tee dev.sqlite3 data/raw/a.csv .env",
        "mv dev.sqlite3 dev.sqlite3.bak; mv data old-data",
        "git clean -qfdx -e .luxe",
        "mkdir new; echo other > new/a.csv; rm -r data/raw; mv new data/raw",
    ],
)
def test_ignored_files_come_back_and_go_again(project, script, slash, tree, damage):
    (project.path / "data").chmod(0o700)
    before = tree()
    script(damage)
    after = tree()
    slash("/undo")
    assert tree() == before
    slash("/redo")
    assert tree() == after


def test_a_file_that_was_moved_out_of_build_output_is_not_removed(project, turn, slash):
    project.write("build/model.bin", "a week of training")
    time.sleep(0.02)
    turn("mv build/model.bin model.bin; echo new > a")
    assert "model.bin: it was moved here" in slash("/undo")
    assert (project.read("model.bin"), project.read("a")) == ("a week of training", "old")


def test_a_folder_with_the_name_of_build_output_is_covered_unless_git_ignores_all_of_it(workspace, turn, slash, tree):
    workspace.commit({"build/make.py": "old", "dist/app.js": "old", "target/x.o": "", ".gitignore": "*.o\n"})
    workspace.write(".gitignore", "*.o\ndist/\n")
    before = tree()
    turn("echo new | tee build/make.py dist/app.js target/notes.txt")
    slash("/undo")
    assert tree() == before


# Large files


@pytest.mark.parametrize("damage", ["echo small > big.bin", "mv big.bin moved"])
def test_a_60_mb_file_comes_back(project, turn, slash, damage):
    content = os.urandom(1000) * 60_000
    project.write("big.bin", content)
    turn(damage)
    slash("/undo")
    assert (project.path / "big.bin").read_bytes() == content
    assert not (project.path / "moved").exists()


@pytest.mark.parametrize("damage", ["rm big.bin", "echo small > new; mv new big.bin", "mv big.bin moved"])
def test_a_file_too_large_to_copy_is_kept_by_a_link_for_the_turn(project, turn, slash, tree, damage):
    project.config(checkpoints={"max_mb": 1})
    project.write("big.bin", os.urandom(2_000_000))
    bystander = project.write("other.bin", os.urandom(2_000_000))
    before = tree()
    assert any("big.bin" in warning for warning in turn(damage).warnings)
    assert bystander.stat().st_nlink == 1
    after = tree()
    for command, expected in (("/undo", before), ("/redo", after), ("/undo", before)):
        slash(command)
        assert tree() == expected


def test_what_could_not_be_kept_is_named_at_once_and_its_remains_are_not_removed(project, turn, slash, monkeypatch):
    monkeypatch.setattr("luxe_checkpoints.keeping.versions.clone_file", lambda source, target: False)  # as on ext4
    project.config(checkpoints={"max_mb": 1})
    project.write("big.bin", os.urandom(2_000_000))
    done = turn("mv big.bin moved; echo more >> moved; echo new > a", "true")
    assert ["big.bin" in result.text for result in done.results] == [True, False]
    assert any("big.bin" in notice.text for notice in done.of(Notice))
    assert "big.bin: deleted, and has no copy" in slash("/undo")
    assert ((project.path / "moved").stat().st_size, project.read("a")) == (2_000_005, "old")


def test_a_file_tool_can_be_undone_on_a_file_that_was_only_linked(project, turn, slash):
    project.config(checkpoints={"max_mb": 1})
    content = "first\n" + "line\n" * 100_000
    project.write("big.txt", content)
    turn("true", call("edit", path="big.txt", old_string="first", new_string="second"))
    slash("/undo")
    assert project.read("big.txt") == content


def test_output_far_over_the_stores_size_stops_neither_the_next_turn_nor_undo(project, turn, slash, tree):
    project.config(checkpoints={"max_mb": 1})
    turn("rm dev.sqlite3")
    before = tree()
    turn("echo new > a; mkdir out; for n in $(seq 30); do head -c 100000 /dev/urandom > out/$n; done")
    turn("echo newer > b", call("write", path="notes/.gitignore", content="*\n"))
    assert store_size(project) < 1_000_000
    after = tree()
    slash("/undo 2")
    assert tree() == before
    slash("/redo")
    assert tree() == after
    slash("/undo 2")
    turn("echo again > a")
    assert store_size(project) < 1_000_000
    slash("/undo 2")
    assert project.read("dev.sqlite3") == "rows"


def test_too_many_ignored_files_are_named_and_the_rest_is_covered(project, turn, slash):
    project.config(checkpoints={"max_files": 40})
    for number in range(30):
        project.write(f"data/frames/{number}", "")
    project.write("src/deep/er/c", "old")
    assert any("data/frames/" in warning for warning in turn("rm -r src").warnings)
    slash("/undo")
    assert project.read("src/deep/er/c") == "old"


# Other writers


def test_commands_run_while_a_database_is_being_written(workspace, turn):
    stop = threading.Event()

    def keep_writing():
        with sqlite3.connect(workspace.path / "live.db", isolation_level=None) as database:
            database.executescript("pragma synchronous = off; create table t (x)")
            while not stop.wait(0.001):
                database.execute("insert into t values (randomblob(2000))")

    (writer := threading.Thread(target=keep_writing)).start()
    try:
        for number in range(3):
            turn(f"echo {number} > a", "true")
    finally:
        stop.set()
        writer.join()
    assert workspace.read("a") == "2\n"


def test_a_database_is_restored_with_its_journal_or_not_at_all(workspace, turn, slash):
    workspace.commit({"x.db": "old", "x.db-wal": "old", "a": "old"})
    turn("echo new | tee x.db x.db-wal a")
    workspace.write("x.db-wal", "later")
    slash("/undo", "Skip the conflicts")
    assert [workspace.read(name) for name in ("x.db", "x.db-wal", "a")] == ["new\n", "later", "old"]


def test_a_change_that_has_since_left_the_databases_log_is_a_conflict_and_can_be_forced(project, model, luxe):
    project.write(".git/info/exclude", "live.db*\n")
    server = sqlite3.connect(project.path / "live.db", isolation_level=None)
    server.executescript("pragma journal_mode = wal; create table t (x); insert into t values (1)")
    # Reading the file in this process would drop the server's locks, so the turn runs in another.
    project.write("wipe.py", "import sqlite3; sqlite3.connect('live.db').executescript('delete from t')")
    model.script(call("bash", command=f"{sys.executable} wipe.py"), "Done.")
    luxe("--headless", "-p", "Go.")
    server.close()
    assert luxe("undo", "--yes").returncode == 1
    assert luxe("undo", "--yes", "--force").returncode == 0
    with closing(sqlite3.connect(project.path / "live.db")) as database:
        assert database.execute("select x from t").fetchall() == [(1,)]


def test_an_ignored_file_that_was_rewritten_since_does_not_stop_an_undo(project, turn, luxe):
    turn("echo new | tee a server.log")
    project.write("server.log", "more lines")
    assert "server.log: it has changed again" in luxe("undo", "--yes").stdout
    assert (project.read("a"), project.read("server.log")) == ("old", "more lines")


def test_ignored_data_that_was_overwritten_and_has_changed_since_is_a_conflict(project, turn, luxe):
    project.write(".git/info/exclude", "*.csv\n")
    project.write("results.csv", "a month of work")
    turn("echo new | tee a results.csv")
    project.write("results.csv", "new, and more")
    assert luxe("undo", "--yes").returncode == 1
    luxe("undo", "--yes", "--force")
    assert project.read("results.csv") == "a month of work"


@pytest.mark.parametrize("has_time_to_look", [True, False])
def test_what_the_user_saves_while_the_model_thinks_is_left_alone(
    project, thinking, slash, monkeypatch, has_time_to_look
):
    if not has_time_to_look:
        for bound in ("_SHORTEST_PAUSE_SECS", "_LONGEST_PAUSE_SECS"):
            monkeypatch.setattr(f"luxe_checkpoints.recording.recording.{bound}", 1000)

    def save():
        project.write("b", "the user's")
        project.write("notes/new.md", "the user's")

    server = call("bash", command="sleep 60", background=True)
    thinking(server, "for n in $(seq 60); do echo > made-$n; done", save, "echo new > a", pause=0.02)
    shown = slash("/undo")
    assert [project.read(name) for name in ("a", "b", "notes/new.md")] == ["old", "the user's", "the user's"]
    assert shown.count("delete  made-") == 60
    assert "notes/new.md" in shown.partition("Left alone:")[2]


def test_a_command_that_destroys_what_the_user_has_just_saved_is_undone_to_that(project, thinking, slash, monkeypatch):
    monkeypatch.setattr("luxe_checkpoints.recording.recording._LOOKS_PER_PAUSE", 10**9)  # as in a huge workspace

    def act():
        project.write("a", "the user's")
        project.write("draft.md", "the user's")
        (project.path / "b").unlink()

    thinking("true", act, "echo new > a; rm draft.md", pause=0.55)
    slash("/undo")
    assert project.read("a") == project.read("draft.md") == "the user's"
    assert not (project.path / "b").exists()


def test_the_users_edit_between_two_of_the_agents_is_a_conflict(project, thinking, slash):
    def edit(old, new):
        return call("edit", path="a", old_string=old, new_string=new)

    thinking(edit("old", "one"), lambda: project.write("a", "one\nmine"), edit("one", "two"), pause=0.02)
    assert "Conflicts, changed again since:\n  a" in slash("/undo", "Cancel")


def test_the_preview_sets_apart_what_changed_during_a_command(project, turn, slash):
    turn(call("write", path="by-tool", content=""), "echo new > a")
    tools, _, commands = slash("/undo", "Cancel").partition("during a command")
    assert ("delete  by-tool" in tools, "revert  a" in commands, "by-tool" in commands) == (True, True, False)


def test_what_a_background_job_did_goes_back_on_request(project, thinking, luxe):
    def let_it_work():
        project.write("go.log", "")
        while (project.path / "a").exists():
            time.sleep(0.01)

    job = call("bash", command="until [ -e go.log ]; do sleep 0.01; done; echo new > b; rm a", background=True)
    thinking(job, let_it_work, pause=0.02)
    assert luxe("undo", "--all", "--yes").returncode == 0
    assert project.read("a") == project.read("b") == "old"


async def test_each_of_two_sessions_undoes_its_own_turn(project, model):
    steps = {
        "Wait.": [call("bash", command="echo one > a; touch started; until [ -e written ]; do sleep 0.01; done")],
        "Write.": [call("write", path="written", content="two")],
    }
    model.reply = lambda request: next((one.pop() for key, one in steps.items() if key in request.text and one), "Ok.")
    async with App() as app:
        first, second, idle = [await app.open_session(user=ScriptedUser(*["Go ahead"] * 3)) for _ in range(3)]
        waiting = asyncio.create_task(first.send("Wait."))
        while not Path("started").exists():
            await asyncio.sleep(0.01)
        await asyncio.gather(second.send("Write."), waiting)
        await idle.submit("/undo")
        assert project.read("a") == "one\n"
        await first.submit("/undo")
        await first.submit("/undo")
        assert (project.read("a"), project.read("written")) == ("old", "two")
        await second.submit("/undo")
        await first.submit("/redo")
        assert (project.read("a"), Path("written").exists()) == ("one\n", False)


def test_copies_that_a_power_cut_emptied_are_made_again(project, turn, slash):
    turn("true")
    store = App(project.path, discover=False).state_dir / "checkpoints"
    for path in store.glob("objects/*/*"):
        path.write_bytes(b"")
    os.utime(store / "inventory.json", (0, 0))  # from before the machine started
    turn("rm dev.sqlite3")
    slash("/undo")
    assert project.read("dev.sqlite3") == "rows"
