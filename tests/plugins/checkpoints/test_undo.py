import shutil

import pytest

from luxe_core import Mode, Notice
from luxe_testkit import ScriptedUser, call

UNGUARDED = Mode("unguarded", "", "", guarded=False)


def write(path, content):
    return call("write", path=str(path), content=content)


@pytest.mark.parametrize("with_git", [True, False])
def test_a_turn_is_undone_and_redone_byte_for_byte(workspace, turn, slash, tree, with_git):
    (workspace.home / ".gitconfig").write_text("[core]\nautocrlf = true\nfileMode = false\nsymlinks = false\n")
    workspace.write(".gitattributes", "* text=auto ident\n")
    workspace.write("crlf.txt", b"$Id: 1 $\r\nmixed\n\xff")
    workspace.write('odd "name"\n*.txt', "odd")
    workspace.write("private", "secret").chmod(0o600)
    workspace.write("run.sh", "true").chmod(0o755)
    workspace.write("tightened", "same")
    workspace.write("folder/inner", "becomes a file")
    workspace.write("file", "becomes a folder")
    (workspace.path / "link").symlink_to("crlf.txt")
    (workspace.path / "empty").mkdir()
    if not with_git:
        shutil.rmtree(workspace.path / ".git")
    before = tree()
    turn(
        write("made/by/tool.txt", "new"),
        "rm crlf.txt odd* private link file; chmod 644 run.sh; chmod 600 tightened; rm -r folder; echo x > folder",
        "mkdir -p file/deep; echo y > file/deep/new; ln -s folder link; echo z > empty/new",
    )
    after = tree()

    assert "Undone" in slash("/undo")
    assert tree() == before
    assert "Redone" in slash("/redo")
    assert tree() == after
    assert (workspace.path / ".git").exists() == with_git


def test_the_users_repository_is_not_touched(workspace, turn, slash):
    workspace.commit({"a.txt": "one"})
    workspace.write("a.txt", "staged")
    workspace.git("add", "a.txt")

    def git_files():
        return {path: path.read_bytes() for path in (workspace.path / ".git").rglob("*") if path.is_file()}

    before = git_files()
    turn("echo two > a.txt")
    slash("/undo")
    assert workspace.read("a.txt") == "staged"
    assert git_files() == before


def test_steps_back_any_number_of_turns_past_those_that_changed_nothing(workspace, turn, slash):
    for number in "123":
        turn(write("a.txt", number), prompt=f"Turn {number}")
    turn("true")
    assert "Turn 3" in slash("/undo")
    assert workspace.read("a.txt") == "2"
    slash("/undo 5")
    assert not (workspace.path / "a.txt").exists()
    assert "nothing to undo" in slash("/undo")
    slash("/redo")
    slash("/redo")
    assert workspace.read("a.txt") == "3"
    assert "nothing to redo" in slash("/redo")
    assert "number of turns" in slash("/undo many")


def test_a_file_changed_by_tools_and_commands_in_turn_goes_back_to_its_start(workspace, turn, slash, tree):
    workspace.commit({"a": "a0", "b": "b0", ".gitignore": "*.log\n"})
    before = tree()
    turn(write("a", "a1"), "echo 2 | tee a b c d.log", write("b", "b0"), write("c", "3"), write("d.log", "3"))
    slash("/undo")
    assert tree() == before


def test_the_users_other_edits_stay(workspace, turn, slash):
    workspace.commit({"theirs": "old", "ours": "old"})
    turn("echo new > ours")
    workspace.write("theirs", "edited later")
    workspace.write("added", "later")
    slash("/undo")
    assert [workspace.read(name) for name in ("ours", "theirs", "added")] == ["old", "edited later", "later"]


def test_a_conflict_stops_the_undo_unless_the_user_says_how(workspace, turn, slash, run_turn):
    workspace.commit({"a": "old", "b": "old"})
    turn(write("a", "agent"), write("b", "agent"))
    workspace.write("a", "user")

    def both():
        return workspace.read("a"), workspace.read("b")

    assert "Conflicts, changed again since:\n  a" in run_turn("/undo").of(Notice)[0].text
    assert both() == ("user", "agent")
    slash("/undo", "Overwrite the conflicts")
    assert both() == ("old", "old")
    slash("/redo")
    assert both() == ("user", "agent")
    slash("/undo", "Skip the conflicts")
    assert both() == ("user", "old")


def test_with_nobody_there_an_undo_that_does_nothing_fails(workspace, turn, run_turn):
    assert [run_turn(line).end.exit_code for line in ("/undo", "/redo")] == [1, 1]
    turn(write("a", "agent"))
    workspace.write("a", "user")
    stopped = run_turn("/undo")
    assert (stopped.end.exit_code, workspace.read("a")) == (1, "user")
    assert "conflict" in stopped.end.detail
    assert stopped.of(Notice)[0].text.endswith("\n  a (overwriting the conflicts deletes it)")


def test_an_edit_between_two_turns_is_a_conflict(workspace, turn, slash):
    turn("echo 1 > a")
    workspace.write("a", "user\n")
    turn("echo 2 >> a")
    assert "Conflicts" in slash("/undo 2", "Cancel")
    assert workspace.read("a") == "user\n2\n"


def test_an_edit_made_while_the_preview_shows_is_not_overwritten(workspace, turn, run_turn):
    class Editing(ScriptedUser):
        async def ask(self, question):
            workspace.write("a", "user")
            return ("Go ahead",)

    turn(write("a", "agent"))
    assert "changed since the preview" in run_turn("/undo", user=Editing()).end.detail
    assert workspace.read("a") == "user"


def test_names_a_deleted_folder_that_can_be_rebuilt_and_restores_other_ignored_files(workspace, turn, slash):
    workspace.commit({".gitignore": "data/\n*.db\nbuild/\n__pycache__/\n"})
    for name in ("data/a.csv", "data/b.csv", "local.db", "build/x/y.o", "__pycache__/m.pyc"):
        workspace.write(name, "precious")
    turn("rm -r data/a.csv build; echo > local.db; echo > __pycache__/m.pyc")
    lost = slash("/undo").partition("Cannot be restored:\n")[2].splitlines()
    assert [line.partition(",")[0].strip() for line in lost if line.startswith("  ")] == ["build: deleted"]
    assert workspace.read("data/a.csv") == workspace.read("local.db") == "precious"


def test_a_change_to_gitignore_neither_deletes_nor_loses_files(workspace, turn, slash, tree):
    workspace.write(".gitignore", "local.db\nnode_modules/\n")
    for name in ("local.db", "node_modules/a/b.js", "notes.txt"):
        workspace.write(name, "precious")
    before = tree()
    turn("echo notes.txt > .gitignore; echo changed > notes.txt")
    slash("/undo")
    assert tree() == before


def test_file_tool_writes_to_ignored_and_outside_files_are_undone(workspace, turn, slash):
    workspace.commit({".gitignore": "*.db\nnode_modules/\n"})
    outside = workspace.path.parent / "other"
    files = [workspace.write(name, "old") for name in ("local.db", "node_modules/a/b.js", "../other/old.txt")]
    turn("true", *(write(path, "new") for path in [*files, outside / "new.txt"]), flags={"add_dir": [outside]})
    slash("/undo")
    assert [path.read_text() for path in files] == ["old"] * 3
    assert [path.name for path in outside.iterdir()] == ["old.txt"]


def test_undo_keeps_hard_links_and_never_writes_through_a_new_link(workspace, turn, slash):
    (workspace.path / "twin").hardlink_to(workspace.write("a", "old"))
    workspace.write("src/b", "old")
    outside = workspace.write("../other/b", "outside").parent
    turn(write("a", "new"), write("src/b", "new"))
    shutil.rmtree(workspace.path / "src")
    (workspace.path / "src").symlink_to(outside)
    assert "symbolic link" in slash("/undo", "Overwrite the conflicts")
    assert (workspace.read("twin"), (outside / "b").read_text()) == ("old", "outside")


def test_the_agent_is_told_of_an_undo(workspace, model, run_turn):
    model.script(write("a.txt", "new"), "Done.", "I see.")
    run_turn("Write.", "/undo", "And now?", user=ScriptedUser("Go ahead"))
    assert "The user undid the changes to: a.txt" in model.requests[-1].last


def test_an_unguarded_turn_goes_back_whole_or_call_by_call(workspace, turn, slash, luxe):
    workspace.write("a", "0\n")
    turn("echo 1 > a", write("a", "2\n"), "rm a", mode=UNGUARDED)
    assert luxe("undo", "--calls", "2", "--yes").returncode == 0
    assert workspace.read("a") == "1\n"
    slash("/redo")
    slash("/undo")
    assert workspace.read("a") == "0\n"


def test_diff_shows_what_this_session_changed_and_no_more(workspace, model, run_turn, turn):
    workspace.commit({"a.txt": "one\n", "b.txt": "one\n"})
    turn(write("earlier.txt", "another session"))
    workspace.write("b.txt", "the user\n")
    model.script(write("a.txt", "two\n"), "Done.", call("bash", command="echo three > a.txt; echo new > c"), "Done.")
    shown = [notice.text for notice in run_turn("/diff", "One.", "Two.", "/diff").of(Notice)]
    assert shown[0] == "This session has changed no files."
    assert [line for line in shown[-1].splitlines() if line[0] in "+-"] == [
        *("--- a/a.txt", "+++ b/a.txt", "-one", "+three"),
        *("--- /dev/null", "+++ b/c", "+new"),
    ]
