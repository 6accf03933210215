"""The state belongs to the work: which plan it is for, and what it survives."""

import asyncio
import resource
import time
from hashlib import sha256

import pytest

from luxe_core import App, hookimpl
from luxe_core.checks import Snapshots
from luxe_loop.engine.options import Options
from luxe_loop.engine.run import run_plan
from luxe_testkit import call

DONE = call("phase_done", summary="Done.")
BLOCKED = call("phase_blocked", reason="Stuck.")
VERSION_1 = """\
version = 1
title = "Files"
turns = 2
runs = 1
stopped = "paused: the agent is blocked on phase 1: Stuck."
next = "luxe loop start"
pinned = [0, 1]

[spend."scripted/m"]
calls = 4
tokens = 900

[[phases]]
number = 0
title = "First"
digest = "{digests[0]}"
status = "accepted"
verified = true
summary = "Wrote a."
start = "{trees[0]}"
excused = "{trees[0]}"
left = ""
began = {began}
claims = 1
checks = [{{ claim = 1, name = "commands", result = "pass", findings = [], notes = [] }}]
turns = 1
files = {{ "a.txt" = "added" }}

[[phases]]
number = 1
title = "Second"
digest = "{digests[1]}"
status = "working"
start = "{trees[1]}"
excused = "{trees[1]}"
left = "{trees[2]}"
began = {began}
findings = ["OPEN FINDING"]
turns = 1
files = {{ "b.txt" = "added" }}
theirs = {{}}
uncommitted = {{ "a.txt" = "??" }}
"""


def state_file(workspace):
    return App(workspace.path).state_dir / "loop/state.toml"


def test_a_loop_that_version_1_paused_resumes(workspace, model, luxe, plan, status, report):
    async def snapshots():
        async with App(workspace.path) as app:
            trees = [await app.service(Snapshots).take()]
            for name in ("a.txt", "b.txt"):
                workspace.write(name, "x\n")
                trees.append(await app.service(Snapshots).take())
            return trees

    digests = [sha256(text.strip().encode()).hexdigest() for text in plan.split("\n\n")[1:]]
    (path := state_file(workspace)).parent.mkdir()
    path.write_text(VERSION_1.format(digests=digests, began=time.time(), trees=asyncio.run(snapshots())))
    workspace.write("PLAN.md", plan)
    assert status().items() >= {"phase": 1, "turns": 2, "finished": False}.items()
    model.script(DONE)
    assert luxe("loop", "start", "--commit").returncode == 0
    assert "OPEN FINDING" in model.requests[0].last
    assert workspace.git("show", "--format=", "--name-only") == "b.txt\n"
    assert (report()["0"]["verified"], report()["0"]["checks"][0]["result"]) == (True, "pass")
    assert "| verified | the gates passed, which was all that an earlier Luxe asked |" in luxe("loop", "report").stdout
    assert luxe("loop", "rewind", "0").returncode == 0
    assert not list(workspace.path.glob("?.txt"))


def test_check_says_that_a_paused_loop_would_not_start(model, luxe, plan):
    luxe("loop", "pause")
    checked = luxe("loop", "check")
    assert checked.returncode == 2
    assert checked.stdout.endswith("The run would not start:\n  - The loop is paused. Run `luxe loop resume`.\n")


def test_accepted_work_that_is_taken_away_is_open_again(workspace, luxe, crew, phases, report):
    phases(None, None, None, files={"old.txt": "old\n"})
    crew.scripts["2"] = [call("bash", command="echo new >> old.txt")]
    crew.scripts["3"] = [call("bash", command="touch x y z")]
    luxe("loop", "start")
    workspace.write("p1.txt", "the user's further work")
    workspace.git("reset", "-q", "--hard")
    (workspace.path / "x").unlink()
    assert [phase["status"] for phase in report().values()] == ["accepted", "waiting", "accepted"]
    assert report()["3"]["attention"] == ["Some of its work is gone: x."]
    assert "Phase 2 is open again" in luxe("loop", "start").stdout


def test_undoing_the_last_turn_opens_a_phase_and_committing_a_part_of_it_does_not(
    workspace, luxe, crew, phases, status
):
    phases(None, files={"old.txt": "old\n"})
    crew.scripts["1"] = [
        call("bash", command="echo draft | tee a b c old.txt"),
        "Hm.",
        call("bash", command="echo > a"),
    ]
    luxe("loop", "start")
    luxe("undo", "--yes")
    assert not status()["finished"]
    workspace.commit({"a": "\n", "old.txt": "old\n"})
    assert status().items() >= {"finished": True, "needs_attention": False}.items()


def test_progress_survives_a_rename_a_power_cut_and_a_full_disk(workspace, luxe, crew, phases):
    phases(None, None)
    luxe("loop", "start", "--max-turns", "1")
    (path := state_file(workspace)).write_text("")
    looked = luxe("loop", "status")
    assert ("1 of 2 done" in looked.stdout, "damaged" in looked.stderr) == (True, True)
    no_room = luxe("loop", "start", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600)))
    assert (no_room.returncode, str(path) in no_room.stderr) == (1, True)
    moved = workspace.path.rename(workspace.path.with_name("moved"))
    assert luxe("loop", "start", cwd=moved).returncode == 0
    assert (len(crew.requests["1"]), (moved / "p2.txt").exists()) == (2, True)


def test_a_commit_that_landed_just_before_a_crash_is_accepted_once(workspace, luxe, crew, phases, status):
    phases(None)
    luxe("loop", "start", "--commit")
    path, commit = state_file(workspace), workspace.git("rev-parse", "HEAD").strip()
    text = path.read_text().replace('status = "accepted"', 'status = "working"')
    path.write_text(text.replace('landing = ""', f'landing = "{commit}"'))
    path.with_name("frozen.toml").write_text("version = 1\n")  # as a kill leaves it
    workspace.git("read-tree", "HEAD~")
    assert status()["finished"]
    assert luxe("loop", "start", "--commit").returncode == 0
    assert (len(crew.requests["1"]), workspace.git("status", "--short")) == (2, "")


def test_a_new_plan_runs_a_phase_that_the_last_one_had_too(workspace, luxe, crew, report):
    docs = "## Phase 2: Docs\nUpdate the README.\n"
    workspace.commit({"PLAN.md": f"# Plan\n## Phase 1: Import\nRead CSV.\n{docs}"})
    luxe("loop", "start")
    workspace.write("PLAN.md", f"# Plan\n## Phase 0: Types\nAdd them.\n## Phase 1: Import\nRead CSV.\n{docs}")
    assert [phase["status"] for phase in report().values()] == ["waiting", "accepted", "accepted"]
    workspace.write("PLAN.md", f"# Plan\n## Phase 1: Export\nWrite JSON.\n{docs}")
    assert [phase["status"] for phase in report().values()] == ["waiting", "waiting"]


def test_a_goal_or_another_file_keeps_the_progress_of_the_plan_that_it_interrupts(workspace, luxe, crew, status):
    plan = "## Phase 1\n- [x] Done\n## Phase 2a\n- [ ] This\n## Phase 2b\n- [ ] That\n"
    workspace.commit({"docs/next.md": plan})
    crew.scripts = {"2b": [BLOCKED], "0": [BLOCKED]}
    assert luxe("loop", "start", "docs/next.md").returncode == 3
    assert luxe("loop", "start", "--goal", "Mend the typo.").returncode == 3
    assert luxe("loop", "start").returncode == 0
    assert "Mend the typo." in crew.requests["0"][-1].text
    assert luxe("loop", "start", "docs/next.md").returncode == 0
    assert (list(crew.requests), len(crew.requests["2a"]), status()["finished"]) == (["2a", "2b", "0"], 2, True)


@pytest.mark.parametrize(("after", "message"), [("2", "circle"), ("9", "no such phase")])
def test_a_plan_whose_phases_cannot_be_ordered_is_refused(luxe, crew, phases, after, message):
    phases(after, "1")
    refused = luxe("loop", "start")
    assert (refused.returncode, message in refused.stderr, crew.requests) == (2, True, {})


async def test_the_engine_prints_nothing_and_leaves_its_host_as_it_was(workspace, crew, phases, capfd):
    seen = []

    class Watcher:
        @hookimpl
        def luxe_loop_event(self, event):
            seen.append(type(event).__name__)

    phases(None)
    async with App(workspace.path, plugins=[Watcher()]) as app:
        plugins, job = set(app.plugins.found), app.runner.start(["sleep", "99"])
        assert (await run_plan(app, Options())).outcome == "finished"
        assert (set(app.plugins.found), app.sessions, len(app.workspaces)) == (plugins, frozenset(), 1)
        assert not await job.wait(0.05)
    steps = [name for name in seen if name != "AgentActed"]
    assert steps == ["RunStarted", "PhaseStarted", "PhaseClaimed", "PhaseAccepted", "RunEnded"]
    assert capfd.readouterr().out == ""
