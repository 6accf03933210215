import asyncio
import os
import shutil
import subprocess

import pytest

from luxe_checkpoints.keeping import inventory
from luxe_core import App, ConfigError, LuxeError, write_file
from luxe_core.checks import FileChange, Snapshots
from luxe_testkit import call


@pytest.fixture
async def snapshots(workspace):
    async with App(workspace.path) as app:
        yield app.service(Snapshots)


def store_of(workspace):
    return App(workspace.path, discover=False).state_dir / "checkpoints"


def age(store):
    """Make the store look as if it had been left alone for a day."""
    for path in (store / "pruned", *store.glob("objects/*/*")):
        os.utime(path, (path.stat().st_mtime - 86_400,) * 2)


async def test_the_same_files_have_the_same_id_and_changes_are_listed(workspace, snapshots):
    empty = await snapshots.take()
    workspace.write("a", "1\n")
    workspace.write("[b]", "1\n")
    workspace.write(".gitattributes", "* -diff\n")
    first = await snapshots.take()
    assert first == await snapshots.take() != empty
    workspace.write("a", "2\n")
    (workspace.path / "[b]").rename(workspace.path / "b")
    second = await snapshots.take()
    assert await snapshots.changes(first, second) == [
        FileChange("[b]", "deleted"),
        FileChange("a", "changed"),
        FileChange("b", "added"),
    ]
    assert "-1\n+2\n" in await snapshots.diff(first, second)
    assert (await snapshots.diff(first, second, ["[b]"])).count("diff --git") == 1
    assert await snapshots.read(first, ["a", "b"]) == {"a": b"1\n"}


async def test_a_snapshot_is_whole_after_another_luxe_has_pruned_what_this_one_knew(workspace, snapshots, monkeypatch):
    monkeypatch.setattr(inventory, "_ENCODED_AT_ONCE", 2)
    monkeypatch.setattr(inventory, "_CLOCK_TICK_NS", 0)
    for name in "abcde":
        workspace.write(name, name)
    tree, store = await snapshots.take(), store_of(workspace)
    assert inventory.read_entries(store / "inventory.json").keys() == set("abcde")
    for folder in store.glob("objects/??"):
        shutil.rmtree(folder)
    write_file(store / "inventory.json", "{}")
    assert await snapshots.take() == tree
    assert await snapshots.read(tree, ["e"]) == {"e": b"e"}


async def test_takes_nested_repositories_and_tracked_ignored_files_but_not_luxes_own(workspace, snapshots):
    for name in ("committed", "untracked"):
        workspace.write(f"{name}/.gitignore", "*.o\n")
        workspace.write(f"{name}/skipped.o", "")
        for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
            workspace.git("-C", name, *arguments)
    workspace.git("add", "committed")
    workspace.git("-c", "protocol.file.allow=always", "submodule", "add", str(workspace.path / "committed"), "module")
    for name in ("forced.log", "ignored.log", ".luxe/loop/PROGRESS.md", ".luxe/sessions/s", ".luxe/config.json"):
        workspace.write(name, "{}")
    workspace.write(".gitignore", "*.log\n")
    workspace.git("add", "--force", "forced.log", ".luxe")
    os.mkfifo(workspace.path / "pipe")
    assert await snapshots.files(await snapshots.take()) == [
        *(".gitignore", ".gitmodules", ".luxe/config.json", "committed/.gitignore", "forced.log"),
        *("module/.gitignore", "untracked/.gitignore"),
    ]


async def test_a_tracked_folder_that_became_a_link_is_stored_as_the_link(workspace, snapshots):
    workspace.commit({"src/a": "1"})
    await snapshots.take()
    (workspace.path / "src").rename(workspace.path / "lib")
    (workspace.path / "src").symlink_to("lib")
    assert await snapshots.files(await snapshots.take()) == ["lib/a", "src"]


async def test_no_filter_runs_and_an_export_is_exact(workspace, snapshots, tmp_path):
    for scope in ("--global", "--local"):
        for key in ("filter.spy.clean", "filter.spy.smudge", "core.fsmonitor"):
            workspace.git("config", scope, key, f"touch {tmp_path}/ran; cat")
    workspace.write(".gitattributes", "* filter=spy eol=crlf\n")
    workspace.write("run.sh", "one\ntwo\r\n").chmod(0o755)
    await snapshots.export(await snapshots.take(), tmp_path / "copy")
    assert (tmp_path / "copy/run.sh").read_bytes() == b"one\ntwo\r\n"
    assert os.access(tmp_path / "copy/run.sh", os.X_OK)
    assert not (tmp_path / "ran").exists()


async def test_a_restore_changes_only_the_named_files_and_can_be_undone(workspace, snapshots, luxe):
    workspace.write("a", "old").chmod(0o600)
    snapshot = await snapshots.take()
    for name in ("a", "new/b", "c"):
        workspace.write(name, "new")
    await snapshots.restore(snapshot, ["a", "new/b"])
    assert (workspace.read("a"), (workspace.path / "a").stat().st_mode & 0o777) == ("old", 0o600)
    assert sorted(path.name for path in workspace.path.iterdir()) == [".git", "a", "c"]
    luxe("undo", "--yes")
    assert workspace.read("a") == workspace.read("new/b") == "new"


async def test_a_deleted_private_file_comes_back_private(workspace, snapshots):
    (key := workspace.write("key", "secret")).chmod(0o600)
    snapshot = await snapshots.take()
    key.unlink()
    await snapshots.restore(snapshot, ["key"])
    assert key.stat().st_mode & 0o777 == 0o600


async def test_several_at_once_a_stale_lock_and_a_damaged_index_do_no_harm(workspace, snapshots):
    workspace.write("a", "1")
    (snapshot,) = set(await asyncio.gather(*(snapshots.take() for _ in range(4))))
    (store_of(workspace) / "index.lock").touch()
    (store_of(workspace) / "index").write_text("damaged")
    assert await snapshots.take() == snapshot


async def test_a_newer_format_is_refused(workspace, snapshots):
    await snapshots.take()
    (store_of(workspace) / "format.json").write_text('{"version": 3}')
    with pytest.raises(ConfigError, match="newer Luxe"):
        await snapshots.take()


async def test_luxes_own_folders_stay_out_when_the_workspace_holds_them(workspace):
    workspace.config(checkpoints={"keep_turns": 5})
    async with App(workspace.home) as app:
        snapshots = app.service(Snapshots)
        await snapshots.take()
        assert await snapshots.files(await snapshots.take()) == [".gitconfig"]


async def test_an_unknown_snapshot_cannot_be_pinned(snapshots):
    with pytest.raises(LuxeError):
        await snapshots.pin("loop", "1" * 40)


@pytest.mark.parametrize(("key", "limit"), [("max_files", 2), ("max_mb", 0.001)])
async def test_a_tree_over_a_cap_has_no_snapshot_and_the_error_says_what_to_do(workspace, key, limit):
    workspace.config(checkpoints={key: limit})
    for name in "abc":
        workspace.write(f"data/{name}", "x" * 1000)
    async with App() as app:
        with pytest.raises(LuxeError, match=f"most of it in data/. List .* in .gitignore, or raise checkpoints.{key}"):
            await app.service(Snapshots).take()


def test_a_store_that_cannot_be_written_stops_the_call(workspace, use_tool):
    store_of(workspace).parent.mkdir(parents=True, exist_ok=True)
    store_of(workspace).write_text("in the way")
    assert "No checkpoint could be made" in use_tool("write", path="a", content="new").text
    assert not (workspace.path / "a").exists()


async def test_a_huge_file_is_left_out_with_a_warning(workspace):
    workspace.config(checkpoints={"max_file_mb": 0.001})
    workspace.write("big.bin", "x" * 2000)
    async with App() as app:
        snapshots = app.service(Snapshots)
        assert await snapshots.files(await snapshots.take()) == []
    assert any("big.bin" in warning for warning in app.warnings)


def test_checkpoints_start_no_program_for_a_round(workspace, turn, monkeypatch):
    started, popen = [], subprocess.Popen.__init__
    monkeypatch.setattr(subprocess.Popen, "__init__", lambda *a, **k: started.append(a[1]) or popen(*a, **k))
    counts = []
    for rounds in (1, 6):
        started.clear()
        turn(*(f"echo {number} > a" for number in range(rounds)), call("write", path=f"b{rounds}", content="1"))
        counts.append(sum(argv[0] == "git" for argv in started))
    assert counts[0] == counts[1]


def test_pruning_drops_old_turns_and_keeps_recent_and_pinned_ones(workspace, turn, slash):
    async def pinned(snapshot=None):
        async with App(workspace.path) as app:
            snapshots = app.service(Snapshots)
            await snapshots.pin("loop/start", snapshot := snapshot or await snapshots.take())
            return snapshot, await snapshots.read(snapshot, ["a"])

    workspace.config(checkpoints={"keep_turns": 2})
    workspace.write("a", "0\n")
    snapshot, content = asyncio.run(pinned())
    for number in "123":
        turn(f"echo {number} > a")
    age(store := store_of(workspace))
    old = set(store.glob("objects/*/*"))
    turn("echo 4 > a")
    assert old - set(store.glob("objects/*/*"))
    slash("/undo 9")
    assert workspace.read("a") == "2\n"
    assert asyncio.run(pinned(snapshot))[1] == content == {"a": b"0\n"}


def test_a_store_over_its_cap_gives_up_old_turns_and_says_so(workspace, turn):
    workspace.config(checkpoints={"max_mb": 0.25})
    for _ in range(4):
        turn("head -c 100000 /dev/urandom > a")
    age(store := store_of(workspace))
    assert any("max_mb" in warning for warning in turn("echo small > a").warnings)
    assert sum(path.stat().st_size for path in store.glob("objects/*/*")) < 250_000
