"""Files that change while the gates run, so that what passed may not be what is committed."""

from pathlib import Path

import pytest

from luxe_core import App
from luxe_loop.engine.options import Options
from luxe_loop.engine.run import run_plan
from luxe_loop.records.events import Remark
from luxe_loop.records.storage import load_state
from luxe_testkit import call

WORK, DONE = call("bash", command="echo new > a.txt"), call("phase_done", summary="Done.")
APPROVE, REFUSE = call("review_verdict", verdict="approve"), call("review_verdict", verdict="fix", findings=["No."])
# Once the work is there, the gate gives the agent's job its cue, and waits for it.
CUE = "grep -q old a.txt && exit; [ -e cue.log ] || { touch cue.log; until [ -e done.log ]; do sleep .01; done; }"


def job(command):
    script = f"until [ -e cue.log ]; do sleep .01; done; {command}; touch done.log; sleep 60"
    return call("bash", command=script, background=True)


@pytest.fixture
def start(workspace, model):
    """Run one phase with this script as its gate. Returns the phase."""
    workspace.commit({"PLAN.md": "## Phase 1: One\n", ".gitignore": "*.log\n", "a.txt": "old\n", "b.txt": "old\n"})

    async def run(gate, *steps, listeners=(), **options):
        workspace.config(gate={"commands": [["sh", "-c", gate]], "review": True})
        model.script(*steps)
        async with App(workspace.path) as app:
            await run_plan(app, Options(**options), listeners=listeners)
            return load_state(app).phase(1)

    return run


async def test_a_pass_that_needed_an_edit_made_meanwhile_does_not_hold_once_that_is_taken_back(model, start):
    edit, take_back = job("echo new > b.txt"), call("bash", command="echo old > b.txt")
    blocked = call("phase_blocked", reason="It needs b.txt.")
    phase = await start(f"{CUE}; grep -q new b.txt", WORK, edit, DONE, REFUSE, take_back, DONE, blocked)
    assert "failed with exit code 1" in model.requests[-1].last
    assert phase.status == "parked"


@pytest.mark.parametrize(("place", "refusal"), [("worktree", ()), ("commit", (REFUSE, DONE))])
async def test_a_file_that_a_job_adds_during_the_checks_is_not_lost_in_silence(workspace, start, place, refusal):
    steps = WORK, job("echo needed > c.txt"), DONE, *refusal, APPROVE
    phase = await start(f"{CUE}; test -e c.txt", *steps, **{place: True})
    assert (phase.status, phase.verified) == ("accepted", False)
    said, _, folder = phase.attention[0].partition(" Their last versions are in ")
    assert said.endswith("made them pass: c.txt.")
    assert (Path(folder.removesuffix(".") or workspace.path) / "c.txt").read_text() == "needed\n"


async def test_a_file_that_changes_again_in_the_second_run_needs_attention(start):
    phase = await start("grep -q old a.txt || echo more >> b.txt", WORK, DONE, APPROVE, commit=True)
    assert "b.txt" in phase.attention[0]


async def test_a_formatter_and_a_job_that_only_logs_need_no_attention(workspace, start):
    gate = f"{CUE}; echo tidy > a.txt"
    phase = await start(gate, WORK, job("echo up > server.pid"), DONE, APPROVE, commit=True)
    assert (phase.verified, workspace.git("show", "HEAD:a.txt")) == (True, "tidy\n")


async def test_a_set_up_command_that_hangs_is_seen_by_whoever_watches(workspace, start):
    workspace.config(loop={"setup": [["sh", "-c", "echo fetching; sleep 60"]], "setup_timeout_secs": 0.6})
    events = []
    await start("true", worktree=True, listeners=[events.append])
    assert any(isinstance(event, Remark) and "loop.setup" in event.text for event in events)
