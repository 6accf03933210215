"""What the first release stored opens whole today. That release is installed, and writes each format itself."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from luxe_testkit import call

ROOT = Path(__file__).parents[2]
RELEASE = "55da1fa"


@pytest.fixture(scope="session")
def release(tmp_path_factory, sh):
    """The `bin` folder of an environment with the release in it."""
    if subprocess.run(["git", "cat-file", "-e", f"{RELEASE}^{{commit}}"], cwd=ROOT, capture_output=True).returncode:
        pytest.skip(f"this checkout's history lacks the release, {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    sh("git", "archive", "--prefix=source/", "--output", folder / "source.tar", RELEASE, cwd=ROOT)
    sh("tar", "xf", "source.tar", cwd=folder)
    sh("uv", "venv", "--quiet", "--python", sys.executable, folder / "venv")
    sh("uv", "pip", "install", "--quiet", "--python", folder / "venv/bin/python", folder / "source")
    return folder / "venv/bin"


@pytest.fixture
def old_luxe(release, run_here):
    return lambda *arguments, code=0: run_here(release / "luxe", *arguments, code=code, stdin=subprocess.DEVNULL)


def test_a_session_goes_on_with_its_history_and_its_prompt(workspace, model, old_luxe, luxe):
    workspace.commit({"notes.txt": "The word is marzipan.\n"})
    to_do = call("todo", items=[{"text": "Tell the word", "status": "doing"}])
    model.script(call("read", path="notes.txt"), to_do, "It is marzipan.", "Still marzipan.")
    old_luxe("--headless", "-p", "What is the word?", "--mode", "explore")

    (listed,) = json.loads(luxe("sessions", "--json").stdout)
    done = luxe("--headless", "--resume", listed["id"], "-p", "And now?")
    assert (done.returncode, done.stdout) == (0, "Still marzipan.\n")
    assert "damaged" not in done.stderr
    assert "still in explore mode" in done.stderr
    before, after = model.requests[-2].body, model.requests[-1].body
    assert "[doing] Tell the word" in model.requests[-1].last
    assert after["tools"] == before["tools"]
    assert after["messages"][: len(before["messages"])] == before["messages"]
    assert after["messages"][len(before["messages"])]["content"] == "It is marzipan."


def test_checkpoints_undo_and_redo(workspace, model, old_luxe, luxe):
    workspace.commit({"kept.txt": "kept\n", "doomed.txt": "doomed\n"})
    model.script(call("bash", command="rm doomed.txt; mkdir made; echo new > made/new.txt"), "Done.")
    model.script(call("bash", command="echo more >> kept.txt"), "Done.")
    old_luxe("--headless", "-p", "One.")
    old_luxe("--headless", "-p", "Two.")
    old_luxe("undo", "--yes")

    assert luxe("undo", "--redo", "--yes").returncode == 0
    assert workspace.read("kept.txt") == "kept\nmore\n"
    assert luxe("undo", "2", "--yes").returncode == 0
    assert workspace.git("status", "--porcelain") == ""
    assert not (workspace.path / "made").exists()


def test_a_paused_loop_goes_on_and_can_be_rewound(workspace, model, old_luxe, luxe):
    workspace.commit({"PLAN.md": "## Phase 0 - First\nWrite a.txt.\n\n## Phase 1 - Second\nWrite b.txt.\n"})
    workspace.config(gate={"commands": [["test", "-e", "a.txt"]]})
    claim = call("phase_done", summary="Wrote it.")
    model.script(call("write", path="a.txt", content="a"), claim, call("write", path="b.txt", content="b"), "Later.")
    old_luxe("loop", "start", "--commit", "--max-turns", "2", code=3)

    model.script(claim)
    assert luxe("loop", "start", "--commit").returncode == 0
    phases = json.loads(luxe("loop", "report", "--json").stdout)["phases"]
    assert [(phase["title"], phase["status"]) for phase in phases] == [("First", "accepted"), ("Second", "accepted")]
    assert workspace.git("log", "-2", "--format=", "--name-only").split() == ["b.txt", "a.txt"]
    assert luxe("loop", "rewind", "0", "--yes").returncode == 0
    assert not list(workspace.path.glob("?.txt"))


def test_trust_holds_until_the_value_changes(workspace, model, old_luxe, luxe):
    workspace.commit()
    workspace.project_config(shell={"pass_env": ["OPENAI_API_KEY"]})
    old_luxe("trust", "--yes")

    model.script("Done.", "Done.")
    assert "not trusted" not in luxe("--headless", "-p", "Go.").stderr
    workspace.project_config(shell={"pass_env": ["ANTHROPIC_API_KEY"]})
    assert "not trusted" in luxe("--headless", "-p", "Go.").stderr


def test_royal_consent_holds_and_the_audit_log_grows(workspace, model, old_luxe, luxe):
    model.script(call("bash", command="echo old"), "Done.", call("bash", command="echo new"), "Done.")
    old_luxe("royal", "allow", "--yes")
    old_luxe("--headless", "--mode", "royal", "-p", "Go.")

    assert luxe("--headless", "--mode", "royal", "-p", "Go.").returncode == 0
    entries = map(json.loads, luxe("royal", "log", "--json").stdout.splitlines())
    started = [entry["arguments"]["command"] for entry in entries if entry["status"] == "started"]
    assert started == ["echo old", "echo new"]


def test_the_model_that_was_picked_is_remembered(workspace, model, release, run_here, luxe):
    workspace.models(models={"scripted/picked": {"context_window": 200_000}})
    pick = """
import asyncio, luxe_core
async def pick():
    async with luxe_core.App() as app:
        (await app.open_session()).selection.choose("scripted/picked", "high")
asyncio.run(pick())
"""
    run_here(release / "python", "-c", pick)

    model.script("Done.")
    assert luxe("--headless", "-p", "Go.").returncode == 0
    assert (model.requests[0].body["model"], model.requests[0].body["reasoning_effort"]) == ("picked", "high")
