"""A phase that is stuck holds up only what depends on it."""

import json
import threading
import time

import pytest

from luxe_testkit import Failure, Raw, call, wait_until

DONE = call("phase_done", summary="Done.")
BLOCKED = call("phase_blocked", reason="I need the key.")
LINES = "".join(f"{number}\n" for number in range(20))


def write(name, content="x\n"):
    return call("write", path=name, content=content)


def bash(command):
    return call("bash", command=command)


def test_each_phase_has_a_fresh_session_that_knows_what_came_before(workspace, luxe, crew, phases):
    phases(None, None)
    notes = ".luxe/loop/PROGRESS.md"
    crew.scripts["1"] = [write("one.txt", "CONVERSATION"), write(notes, "## One\nFIRST NOTE\n")]
    crew.scripts["2"] = [write(notes, "## Two\nSECOND NOTE\n")]
    assert luxe("loop", "start").returncode == 0
    first, second = crew.requests["1"][0], crew.requests["2"][0]
    assert (first.system, first.body["tools"]) == (second.system, second.body["tools"])
    assert "CONVERSATION" not in second.text
    assert "Built 1. (files: one.txt)" in second.text
    assert "FIRST NOTE" in second.text
    assert workspace.read(notes).startswith("## One\nFIRST NOTE\n## Two\nSECOND NOTE\n")


def test_a_parked_phase_is_set_aside_and_comes_back_with_its_work_and_an_answer(workspace, luxe, crew, phases, report):
    phases(None, "none", "1", files={"shared.txt": LINES})
    crew.scripts["1"] = [bash("echo half > half.txt; echo one >> shared.txt"), BLOCKED]
    crew.scripts["2"] = [bash("ls; tail -1 shared.txt; (echo two; cat shared.txt) > new; mv new shared.txt")]
    assert luxe("loop", "start").returncode == 3
    assert [phase["status"] for phase in report().values()] == ["parked", "accepted", "waiting"]
    assert "half.txt" not in crew.requests["2"][1].last
    assert workspace.read("shared.txt") == f"two\n{LINES}"

    luxe("loop", "tell", "The key is under the mat.")
    crew.scripts["1"] = [DONE]
    assert luxe("loop", "start").returncode == 0
    for expected in ("under the mat", "I need the key", "half.txt"):
        assert expected in crew.requests["1"][-1].last
    assert (workspace.read("half.txt"), workspace.read("shared.txt")) == ("half\n", f"two\n{LINES}one\n")
    assert report()["1"]["files"] == {"half.txt": "added", "shared.txt": "changed"}


def test_work_that_conflicts_as_it_comes_back_must_be_settled_before_a_claim(workspace, luxe, crew, phases):
    phases(None, "none", files={"shared.txt": "old\n"})
    crew.scripts = {"1": [bash("echo one > shared.txt"), BLOCKED], "2": [bash("echo two > shared.txt")]}
    luxe("loop", "start", "--commit")
    crew.scripts["1"] = [DONE, bash("cat shared.txt; echo both > shared.txt")]
    assert luxe("loop", "start", "--commit").returncode == 0
    assert "conflict" in crew.requests["1"][-2].last
    assert all(word in crew.requests["1"][-1].last for word in ("<<<<<<<", "one", "two"))
    assert workspace.git("show", "HEAD:shared.txt") == "both\n"


def test_a_stuck_phase_starts_again_on_the_stronger_model(workspace, luxe, crew, phases, report):
    phases(None, None)
    workspace.config(loop={"escalate": "scripted/strong"})
    crew.scripts["1"] = [write("wrong.txt"), BLOCKED, bash("ls"), write("right.txt")]
    crew.scripts["2"] = [write("first-try.txt"), BLOCKED, Failure(401)]
    assert luxe("loop", "start").returncode == 3
    assert [request.model for request in crew.requests["1"]] == ["m", "m", "strong", "strong", "strong"]
    assert "wrong.txt" not in crew.requests["1"][3].text
    assert (report()["1"]["files"], crew.requests["2"][0].model) == ({"right.txt": "added"}, "m")
    crew.scripts["2"] = [DONE]
    assert luxe("loop", "start").returncode == 0
    assert workspace.read("first-try.txt") == "x\n"


def test_a_turn_that_never_ends_is_cut_so_that_the_turn_limit_bites(workspace, model, luxe, plan, status):
    workspace.config(loop={"max_rounds": 3})
    model.reply = lambda request: write(f"{len(model.requests)}.txt")
    assert luxe("loop", "start", "--max-turns", "2", env={"LUXE_MAX_TOOL_ITERATIONS": "off"}).returncode == 3
    assert (len(model.requests), status()["turns"]) == (6, 2)


def test_a_phase_that_breaks_the_gate_holds_up_no_other(workspace, luxe, crew, phases, report):
    phases(None, "none", files={"check.sh": "true\n"})
    workspace.config(gate={"commands": [["sh", "check.sh"]], "use": ["commands"]})
    crew.scripts["1"] = [bash("echo no-such-program > check.sh")]
    assert luxe("loop", "start").returncode == 3
    assert "likely cause" in crew.requests["1"][-1].last
    assert [phase["status"] for phase in report().values()] == ["parked", "accepted"]


def test_a_message_steers_a_running_phase(luxe, crew, phases):
    phases(None)
    told = threading.Event()
    crew.scripts["1"] = [lambda request: told.wait(60) and write("a.txt")]
    run = luxe.start("loop", "start")
    wait_until(lambda: crew.requests)
    luxe("loop", "tell", "Use tabs.")
    told.set()
    assert run.wait(60) == 0
    assert "Use tabs." in crew.requests["1"][1].text


def test_thirty_phases_with_five_traps_finish_all_that_can_be_reached(workspace, luxe, crew, phases, report, checkout):
    afters = dict.fromkeys(range(1, 31), "none") | {4: "3", 21: "20", 22: "21", 29: "1, 2, 9, 10"}
    phases(*afters.values(), files={"shared.txt": "old\n"})
    sent = workspace.home / "sent"
    workspace.config(
        gate={"commands": [["sh", "-c", "! ls broken*"]], "use": ["commands"]},
        loop={"notify": [["sh", "-c", f"cat >> {sent}"]]},
    )
    nine_has_begun, killed = threading.Event(), threading.Event()
    settle = bash("echo 'nine and ten' > shared.txt")
    crew.scripts = {
        "3": [BLOCKED, BLOCKED],
        "6": [Failure(503, headers={"retry-after": "0"})] * 3,
        "7": [Failure(503, headers={"retry-after": "99999"})] * 2,
        "9": [lambda _: nine_has_begun.set() or bash("echo nine > shared.txt"), lambda _: ten_is_in() and DONE, settle],
        "10": [lambda _: nine_has_begun.wait(60) and bash("echo ten > shared.txt")],
        "15": [write("before-the-kill.txt"), lambda _: killed.set() or Raw("", stall=True), DONE],
        "20": [step for number in range(9) for step in (write(f"broken{number}"), DONE)],
    }

    def ten_is_in():
        return wait_until(lambda: workspace.git("show", "luxe/parts:shared.txt") == "ten\n")

    before = checkout()
    run = luxe.start("loop", "start", "--jobs", "3", "--max-turns", "99")
    wait_until(lambda: killed.is_set() or run.poll() is not None, 150)
    assert killed.is_set(), run.communicate()
    run.kill()
    run.wait()
    assert luxe("loop", "start", "--jobs", "3", "--max-turns", "99").returncode == 3

    not_accepted = {label: phase["status"] for label, phase in report().items() if phase["status"] != "accepted"}
    assert not_accepted == dict.fromkeys(("3", "7", "20"), "parked") | dict.fromkeys(("4", "21", "22"), "waiting")
    assert workspace.git("rev-list", "--count", "main..luxe/parts") == "24\n"
    assert workspace.git("show", "luxe/parts:shared.txt", "luxe/parts:before-the-kill.txt") == "nine and ten\nx\n"
    assert "broken" not in workspace.git("ls-tree", "luxe/parts")
    texts = "\n".join(json.loads(line)["text"] for line in sent.read_text().splitlines())
    for expected in ("I need the key", "the provider failed", "refused it 3 times", "3 phases are parked"):
        assert expected in texts
    assert checkout() == before


@pytest.mark.parametrize("flags", [(), ("--worktree",)])
def test_a_parked_phase_can_be_accepted_without_opening_later_ones(workspace, luxe, crew, phases, report, flags):
    phases("none", "none", None)
    crew.scripts["1"] = [call("write", path="half.txt", content="x"), call("phase_blocked", reason="Enough?")]
    assert "luxe loop phase --accept 1" in luxe("loop", "start", *flags).stdout
    assert luxe("loop", "phase", "--accept", "1").stdout.startswith("Phase 3")
    crew.scripts["3"] = [call("bash", command="ls")]
    assert luxe("loop", "start").returncode == 0
    assert {"half.txt", "p2.txt"} <= set(crew.requests["3"][1].last.split())
    assert [phase["status"] for phase in report().values()] == ["skipped", "accepted", "accepted"]


def test_status_says_what_the_run_waits_for_and_since_when(model, luxe, plan, status):
    seen = []

    def down_again(request):
        seen.extend(wait_until(lambda: status()["provider_waits"]))
        return Failure(503, headers={"retry-after": "0"})

    def back_up(request):
        wait_until(lambda: "503" in luxe("loop", "status").stdout)
        seen.extend([*status()["provider_waits"], luxe("loop", "status").stdout])
        return call("write", path="a.txt", content="a\n")

    def no_longer_waiting(request):
        seen.append(wait_until(lambda: not status()["provider_waits"]))
        return call("phase_blocked", reason="Enough.")

    model.script(Failure(429, headers={"retry-after": "0"}), down_again, back_up, no_longer_waiting)
    luxe("loop", "start")
    first, second, said, _ = seen
    assert ("429" in first["reason"], second["since"]) == (True, first["since"])
    assert f"Phase 0 has waited for the provider since {time.strftime('%H:%M', time.localtime(first['since']))}" in said
