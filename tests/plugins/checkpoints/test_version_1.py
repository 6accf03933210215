"""A store as the first release left it: one finished turn, and one that was killed. The JSON is that release's own."""

import json
import subprocess

import pytest

from luxe_core import App

FIRST, SECOND = "1700000000000000000-add5", "1700000001000000000-d36b"


@pytest.fixture
def old_store(workspace):
    store = App(workspace.path, discover=False).state_dir / "checkpoints"
    subprocess.run(["git", "init", "--quiet", "--bare", store], check=True)
    for name in ("open", "steps", "pins", "scratch"):
        (store / name).mkdir()
    (store / "format.json").write_text('{"version": 1}\n')
    (store / "pruned").touch()
    return store


def in_store(store, *arguments, stdin=""):
    argv = ["git", "--git-dir", store, *arguments]
    return subprocess.run(argv, input=stdin, text=True, capture_output=True, check=True).stdout.strip()


def step(step_id, title, **fields):
    empty = {"edits": {}, "lost": {}, "kept_folders": [], "doubtful": [], "undoes": None}
    return {"id": step_id, "turn": step_id, "title": title, "session": "20231114-221320-4a804d", **empty, **fields}


def test_both_turns_are_undone_and_nothing_else_is_touched(workspace, old_store, luxe, tree):
    def version(text, mode=0o100644):
        return {"mode": mode, "blob": in_store(old_store, "hash-object", "-w", "--stdin", stdin=text)}

    workspace.commit({"a": "old", "b": "old", ".gitignore": "*.db\n"})
    workspace.write("dev.db", "rows")
    workspace.write("private", "p").chmod(0o600)
    (workspace.path / "empty").mkdir()
    before = tree()

    (workspace.path / "private").unlink()
    edits = {"private": {"before": version("p", 0o100600), "after": None}}
    for name, old in (("a", version("old")), ("new/deep/f", None), ("empty/f", None)):
        workspace.write(name, "first")
        edits[name] = {"before": old, "after": version("first")}
    (old_store / f"steps/{FIRST}.json").write_text(
        json.dumps(step(FIRST, "First.", edits=edits, kept_folders=["empty"]))
    )

    workspace.write("tool.txt", "second")
    in_store(old_store, "--work-tree", workspace.path, "add", "--all")
    left_out = {"dev.db": "4 1700000000000000000", ".git": "unopened", ".luxe/sessions": "unopened"}
    snapshot = {"tree": in_store(old_store, "write-tree"), "modes": {}, "left_out": left_out}
    workspace.write("b", "second")
    workspace.write("made/by-command", "second")
    lines = [{"step": step(SECOND, "Second.")}, {"saved": {"tool.txt": None}}, {"snapshot": snapshot}]
    text = "".join(json.dumps({"step": None, "snapshot": None, "saved": None} | line) + "\n" for line in lines)
    (old_store / f"open/{SECOND}.jsonl").write_text(text)

    done = luxe("undo", "2", "--yes")
    assert "Second. (interrupted)\n  First." in done.stdout
    assert tree() == before
    assert workspace.git("status", "--short") == "?? private\n"
