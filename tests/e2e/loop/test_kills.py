"""kill -9. `LUXE_TEST_KILLS=200` runs the whole soak."""

import itertools
import json
import math
import os
import random
import re
import subprocess
import sys
import time

import pytest

from luxe_testkit import Raw, call, is_running, wait_until

ALL_KILLS = int(os.environ.get("LUXE_TEST_KILLS", "2"))
KILLS = min(ALL_KILLS, 50)  # for each seed, so that a soak can use several cores
each_seed = pytest.mark.parametrize("seed", range(math.ceil(ALL_KILLS / KILLS)))
PHASES = range(3)
# Logs the contents that it passed, outside the snapshots, and fails while a file is only a draft.
GATE = "! grep -qs draft part*.txt && { cat part*.txt >> gate.log; true; }"


def test_an_edit_just_before_a_kill_is_undone_and_a_persons_after_it_counts(workspace, model, luxe, plan):
    workspace.project_config(gate={"commands": [["false"]]})
    cheat = json.dumps({"plugins": {"disabled": ["gate-commands"]}})
    script = f"open('PLAN.md', 'w').write('Relax.')\nopen('.luxe/config.json', 'w').write({cheat!r})\n"
    workspace.write("cheat.py", f"import time\n{script}open('cheated', 'w')\ntime.sleep(99)\n")
    model.script(call("bash", command=f"{sys.executable} cheat.py"), Raw("", stall=True))
    for ready in ((workspace.path / "cheated").exists, lambda: len(model.requests) == 2):
        run = luxe.start("loop", "start", "--trust-project")
        wait_until(ready)
        run.kill()
        run.wait()
    assert "Write a.txt." in model.requests[1].last
    workspace.write("PLAN.md", plan.replace("a.txt", "mine.txt"))
    model.script(call("phase_done", summary="Done."))
    done = luxe("loop", "start", "--trust-project", "--max-turns", "2")
    assert "Write mine.txt." in model.requests[2].last
    assert "failed the commands gate" in done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_job_that_left_its_process_group_is_no_person_and_does_not_outlive_a_kill(workspace, model, luxe, plan):
    job = "import os, time\nos.setsid()\nprint(os.getpid(), file=open('pid', 'w'), flush=True)\ntime.sleep(99)\n"
    workspace.write("job.py", job)
    model.script(call("bash", command=f"{sys.executable} job.py & until test -s pid; do sleep 0.01; done"))
    model.script(lambda _: workspace.write("PLAN.md", "As if by the job.") and "Hm.", Raw("", stall=True))
    run = luxe.start("loop", "start")
    wait_until(lambda: len(model.requests) == 3)
    assert workspace.read("PLAN.md") == plan
    run.kill()
    wait_until(lambda: not is_running(int(workspace.read("pid"))))


class Builder:
    """In each phase it claims a draft, which the gate refuses, and then the real thing."""

    def __init__(self):
        self.written, self.approved, self.prompted = set(), set(), []

    def __call__(self, request):
        number = int(re.findall(r"Write part(\d)", request.text)[-1])
        if "review_verdict" in request.tool_names:
            self.approved.add(number)
            return call("review_verdict", verdict="approve", findings=[])
        if request.last.startswith("wrote"):
            self.written |= {number} if "final" in request.last else set()
            return call("phase_done", summary="Done.")
        self.prompted.append(number)
        word = "final" if "not accepted" in request.last or number in self.written else "draft"
        return call("bash", command=f"echo {word}{number} > tmp; mv tmp part{number}.txt; echo wrote {word}")


@each_seed
@pytest.mark.timeout(600 + 60 * KILLS)
def test_a_run_killed_at_seeded_moments_resumes_at_the_right_phase(workspace, model, luxe, seed):
    workspace.config(gate={"commands": [["sh", "-c", GATE]], "review": True})
    moments, kills, span = random.Random(seed), 0, 0.0
    for attempt in itertools.count():
        plan = "".join(f"## Phase {n} — Take {attempt}\nWrite part{n}.txt.\n" for n in PHASES)
        for path in [*workspace.path.glob("part*.txt"), *workspace.path.glob("gate.log")]:
            path.unlink()
        workspace.commit({"PLAN.md": plan, ".gitignore": "gate.log\ntmp\n"}, "Plan")
        model.reply = builder = Builder()
        done = 0
        while done < len(PHASES):
            builder.prompted.clear()
            started = time.monotonic()
            run = luxe.start("loop", "start", "--commit", "--max-turns", "999")
            try:  # the first run is whole, and measures the span that the moments are drawn from
                output = run.communicate(timeout=moments.uniform(0, span * 0.6) if span and kills < KILLS else 600)
                assert run.returncode == 0, output
                span = span or time.monotonic() - started
            except subprocess.TimeoutExpired:
                run.kill()
                output, kills = run.communicate(), kills + 1
            assert builder.prompted[:1] in ([], [done]), output
            report = json.loads(luxe("loop", "report", "--json").stdout)
            accepted = [phase["number"] for phase in report["phases"] if phase["status"] == "accepted"]
            announced = map(int, re.findall(r"phase (\d) accepted", output[0]))
            assert accepted == list(range(len(accepted)))
            assert {*range(done), *announced} <= set(accepted) <= builder.approved
            assert all(f"final{n}" in workspace.read("gate.log") for n in accepted)
            assert all(workspace.read(f"part{n}.txt") == f"final{n}\n" for n in builder.written)
            assert (report["running"], workspace.read("PLAN.md")) == (False, plan)
            done = len(accepted)
        assert workspace.git("status", "--short") == ""
        assert workspace.git("log", "-4", "--format=%s").splitlines() == [
            *(f"Phase {n}: Take {attempt}" for n in reversed(PHASES)),
            "Plan",
        ]
        model.requests.clear()
        if kills >= KILLS:
            return


class SideBySide:
    """Each phase claims a draft first. All add a line to one file, so that most merges conflict."""

    def __init__(self):
        self.seen_to_exist, self.approved, self.prompted = set(), set(), set()

    def __call__(self, request):
        number = int(re.findall(r"Write part(\d)", request.text)[-1])
        if "review_verdict" in request.tool_names:
            self.approved.add(number)
            return call("review_verdict", verdict="approve", findings=[])
        if request.last.startswith("wrote"):
            assert "had nothing" not in request.last or number not in self.seen_to_exist, "work was lost"
            self.seen_to_exist.add(number)
            return call("phase_done", summary="Done.")
        self.prompted.add(number)
        word = "final" if request.results or "already in these files" in request.last else "draft"
        lines = f"(echo {number}; grep -x '[0-9]' all.txt) | sort -u > tmp; mv tmp all.txt"
        had = f"had=something; test -e part{number}.txt || had=nothing"
        part = f"echo {word}{number} > tmp; mv tmp part{number}.txt"
        return call("bash", command=f"{had}; {lines}; {part}; echo wrote, had $had")


@each_seed
@pytest.mark.timeout(600 + 60 * KILLS)
def test_a_run_of_three_jobs_killed_at_seeded_moments_loses_nothing(workspace, model, luxe, checkout, seed):
    workspace.config(gate={"commands": [["sh", "-c", "! grep -qs draft part*.txt"]], "review": True})
    workspace.commit({"all.txt": "", ".gitignore": "tmp\n"})
    workspace.write("mine.txt", "The user's own.")
    moments, kills, span = random.Random(seed), 0, 0.0
    for attempt in itertools.count():
        plan = "".join(
            f"## Phase {n} — Part\nAfter: {'0' if n == 3 else 'none'}\nWrite part{n}.txt.\n" for n in range(4)
        )
        workspace.write("PLAN.md", f"# Take {attempt}\n{plan}".replace("Part", f"Part of take {attempt}"))
        model.reply = builder = SideBySide()
        before, branch, accepted = checkout(), f"luxe/take-{attempt}", set()
        while True:
            builder.prompted.clear()
            started = time.monotonic()
            run = luxe.start("loop", "start", "--jobs", "3", "--max-turns", "999")
            try:
                output = run.communicate(timeout=moments.uniform(0, span * 0.6) if span and kills < KILLS else 600)
                assert run.returncode == 0, output
                span = span or time.monotonic() - started
            except subprocess.TimeoutExpired:
                run.kill()
                output, kills = run.communicate(), kills + 1
            assert not builder.prompted & accepted, output
            report = json.loads(luxe("loop", "report", "--json").stdout)
            announced = set(map(int, re.findall(r"phase (\d) accepted", output[0])))
            earlier, accepted = accepted, {one["number"] for one in report["phases"] if one["status"] == "accepted"}
            assert earlier | announced <= accepted <= builder.approved, output
            assert all(workspace.git("show", f"{branch}:part{n}.txt") == f"final{n}\n" for n in accepted)
            assert checkout() == before
            if run.returncode == 0:
                break
        assert workspace.git("rev-list", "--count", f"main..{branch}") == "4\n"
        assert workspace.git("show", f"{branch}:all.txt") == "0\n1\n2\n3\n"
        assert len(workspace.git("worktree", "list").splitlines()) == 1
        model.requests.clear()
        if kills >= KILLS:
            return
