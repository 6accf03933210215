"""The loop in the app. Each run is the real `luxe loop start`, in a process of its own."""

import json
import os
import re
import signal
import threading
from queue import Queue

import pytest
from textual import events

from luxe_core import Runs
from luxe_testkit import Raw, call, wait_until

DONE = call("phase_done", summary="Built it.")
ESCAPE = "escape"


def write(name):
    return call("write", path=name, content=f"inside {name}\n")


def blocked(question):
    return call("phase_blocked", reason=question)


def plan_of(*afters):
    lines = (f"After: {after}\n" if after else "" for after in afters)
    return "# Parts\n\n" + "".join(f"## Phase {n}: Part {n}\n{line}Build {n}.\n\n" for n, line in enumerate(lines, 1))


def by_phase(model, **scripts):
    def reply(request):
        step = scripts[f"p{re.findall(r'Your task is phase (.)', request.text)[-1]}"].pop(0)
        return step(request) if callable(step) else step

    model.reply = reply


@pytest.fixture(autouse=True)
def run_id(workspace):
    """The process id of the latest run. One that is left at the end of a test is killed."""

    def find():
        files = list(workspace.home.glob(".local/state/luxe/workspaces/*/loop/last-start.json"))
        return json.loads(files[0].read_text())["process"] if files else None

    yield find
    for lock in workspace.home.glob(".local/state/luxe/workspaces/*/loop/lock"):
        lock.with_name("stop").touch()


async def choose(seat, shown, answer):
    await seat.asked(shown)
    seat.send(answer)


async def on_the_page(seat, shown):
    await seat.until(lambda: seat.ui.is_covered and shown in seat.text)


async def test_a_run_is_started_watched_steered_answered_and_read(app, model, workspace, held):
    workspace.commit({"PLAN.md": plan_of(None, None)})
    workspace.config(gate={"commands": [["true"]]})
    pieces = Queue()

    def stream():
        while piece := pieces.get(timeout=60):
            yield f"data: {json.dumps({'choices': [{'delta': {'content': piece}}]})}\n\n".encode()
        yield b'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\n'

    by_phase(
        model,
        p1=[write("a.txt"), Raw(stream()), DONE],
        p2=[write("b.txt"), blocked("Which [bold]bucket?"), held(DONE)],
    )
    async with app("/loop") as seat:
        await choose(seat, "Where should the loop work?", "1")
        await on_the_page(seat, "inside a.txt")
        pieces.put("Half a sen")
        await seat.until("Half a sen")
        assert re.search(r"● 1 Part 1 +working", seat.text) and "luxe/parts" in seat.text

        clock = re.search(r"working .* \d+s", seat.text)[0]
        await seat.until(lambda: clock not in seat.text)  # it moves with no card and no key

        seat.send("Use tabs")
        await seat.until(lambda: re.search("↳ Use tabs +at the next step", seat.text))
        seat.press("down", "enter")
        await seat.until("A a.txt")  # its diff, while it works
        seat.press(ESCAPE)
        await seat.until("Steer this phase")
        seat.press("left", ESCAPE)
        await seat.until("loop ● running · 0 of 2 done")
        seat.press("ctrl+l")
        await on_the_page(seat, "inside a.txt")

        pieces.put("")
        await seat.until(lambda: "Phase 2 is parked" in seat.text and "Try again" in seat.text)
        assert "Which [bold]bucket?" in seat.text and any("Phase 2 is parked" in raw for raw in seat.written)
        assert "Use tabs" in model.requests[2].text
        await seat.until("■ paused")
        seat.send("The blue one")
        await seat.until(lambda: "Starting…" in seat.text or "● running" in seat.text)  # the first can be brief
        seat.press(ESCAPE)  # whoever answers and leaves at once has started it all the same
        await seat.until(lambda: "The blue one" in model.requests[-1].text and "loop ● running" in seat.text)
        seat.press("ctrl+l")
        await on_the_page(seat, "● running")
        held.release()
        await seat.until("Nothing needs attention.")
        assert re.search(r"✓ 2 Part 2 +unverified +gates only, no test +\d+s", seat.text)
        seat.press("down", "down", "enter")
        await seat.until("A b.txt")
        assert "a.txt" not in seat.text
    assert workspace.git("show", "luxe/parts:b.txt").startswith("inside b.txt")
    assert not (workspace.path / "a.txt").exists()


async def test_a_goal_outlives_the_app_and_a_kill_and_the_report_is_shown_once(app, model, workspace, run_id):
    workspace.commit({"notes.txt": "mine\n"})
    first, second, third = (threading.Event() for _ in range(3))
    model.script(
        lambda request: first.wait(60) and write("a.txt"),
        lambda request: second.wait(60) and DONE,
        lambda request: third.wait(60) and DONE,
    )
    async with app("/goal Add a file") as seat:
        await choose(seat, "The goal is one phase", "3")
        await on_the_page(seat, "Steer every phase")
        await seat.until(lambda: model.requests)
        seat.press("ctrl+p")
        await seat.until("Pause or stop")
        seat.send("2")
        await seat.until("about to pause")
        seat.press("ctrl+p")
        await seat.until("Pause or stop")
        seat.press(*"half")
        first.set()
        await seat.until("The plan is not finished: paused")
        await seat.until(lambda: "Pause or stop" not in seat.text and "│ half" in seat.text)  # it no longer holds
        seat.press("ctrl+c")
        seat.press("ctrl+p")
        await seat.until("Go on with the loop?")
        assert "--commit" in seat.text  # as last time
        seat.press("enter")
        await seat.until(lambda: len(model.requests) == 2 and "● running" in seat.text)

    async with app() as seat:
        await on_the_page(seat, "inside a.txt")
        os.kill(run_id(), signal.SIGKILL)
        second.set()
        await seat.until(lambda: "✗ cut off" in seat.text and "by a crash or a kill" in seat.text)
        seat.send("Mind the notes")
        await seat.until("What should become of your message")
        seat.press("enter")
        await seat.until(lambda: len(model.requests) == 3 and "● running" in seat.text)
        assert "Mind the notes" in model.requests[2].text
    third.set()
    wait_until(lambda: "a.txt" in workspace.git("ls-files"))

    model.script("Hello.")
    async with app("Hi") as seat:  # whoever comes with something to do is only told
        await seat.until("loop ✓ finished")
        await seat.idle("Hello.")
        assert not seat.ui.is_covered
    async with app() as seat:
        await on_the_page(seat, "Nothing needs attention.")
        seat.press("enter")
        await seat.until("A a.txt")
    async with app() as seat:
        seat.send("/loop")
        await seat.until("Every phase of the goal is done already.")
        assert not seat.ui.is_covered and "ctrl+l" not in seat.text


async def test_phases_side_by_side_without_the_picker(app, model, workspace, held):
    workspace.commit({"PLAN.md": plan_of("none", "none", "none")})
    workspace.config(plugins={"disabled": ["picker"]})
    by_phase(
        model,
        p1=[write("a.txt"), held(DONE)],
        p2=[write("b.txt"), held(DONE)],
        p3=[write("c.txt"), blocked("Which colour?"), DONE],
    )
    async with app("/loop --jobs 3") as seat:
        await seat.until(lambda: seat.ui.person.typed_answer)
        seat.send("1")
        await on_the_page(seat, "Phase 3 is parked")
        seat.send("Blue")
        await seat.until("1 of 3 done")  # it is taken up while the others still wait for their model
        await seat.until(lambda: re.search(r"write a.txt.*\n(.*\n)+.*write b.txt", seat.text))
        await seat.pilot.resize_terminal(160, 50)  # where each card has room for more than a line
        await seat.until("inside b.txt")
        await seat.pilot.resize_terminal(80, 24)
        await seat.until(lambda: "inside b.txt" not in seat.text and "write b.txt" in seat.text)
        seat.send("/loop stop")
        await seat.until("■ paused")
        seat.press("up", "enter")
        await seat.until("A a.txt")


async def test_the_projects_checks_are_offered_and_trusted(app, workspace):
    workspace.commit({"PLAN.md": plan_of(None), "Makefile": "test:\n\t! test -e slow || sleep 600\nlint:\n\tfalse\n"})
    slow = workspace.write("slow", "")
    workspace.project_config(loop={"setup": [["true"]]})
    async with app("/loop", size=(100, 40)) as seat:
        await choose(seat, 'loop.setup: [["true"]]', "2")
        await choose(seat, "make lint", "1")
        await seat.until("Trying `make test` once")
        seat.press(ESCAPE)
        await seat.until("The start is called off")
        assert "gate" not in workspace.read(".luxe/config.json")
        slow.unlink()
        seat.send("/loop")
        await choose(seat, "make lint", "1")
        await seat.asked("Where should the loop work?")
        assert "`make lint` is left out" in seat.text
        seat.press(ESCAPE)
        await seat.until(lambda: not seat.ui.panel.pending)
        assert json.loads(workspace.read(".luxe/config.json"))["gate"]["commands"] == [["make", "test"]]
        seat.send("/loop --worktree")
        await choose(seat, "Start the loop?", "2")  # with no more to trust, and a gate
        await seat.until(lambda: seat.draft == "/loop --worktree")


async def test_what_cannot_start_says_why_and_keeps_what_was_typed(app, model, workspace):
    async with app(size=(120, 40)) as seat:
        seat.press("ctrl+l")
        await seat.until("There is no plan yet")
        workspace.commit({"PLAN.md": plan_of(None)})
        workspace.git("checkout", "--quiet", "--detach")
        refusals = {
            "/loop --commit": "HEAD is detached",
            "/loop --jobs many": "not a valid integer",
            "/loop missing.md": "There is no plan at",
            "/loop --max-cost 1": "needs a price",
        }
        for typed, why in refusals.items():
            seat.send(typed)
            await seat.until(lambda typed=typed, why=why: seat.draft == typed and re.search(f"! .*{why}", seat.text))
            seat.press("ctrl+c")
            await seat.until(lambda: not seat.draft)
        seat.send("/loop fix the build")
        await seat.until(lambda: seat.draft == "/goal fix the build")
        seat.press("ctrl+c")
        await seat.until(lambda: not seat.draft)
        workspace.project_config(gate={"commands": [["sleep", "60"]], "timeout_secs": 0.1})
        seat.send("/loop")
        await choose(seat, "Trust this project's settings?", "1")
        await seat.until("gate.commands would be ignored")
        seat.send("/loop")
        await choose(seat, "Trust this project's settings?", "2")
        await choose(seat, "Where should the loop work?", "2")
        await on_the_page(seat, "timed out before any work")  # which only the run itself finds
        await seat.until("✗ failed")
    assert not model.requests


async def test_a_long_plan_scrolls_and_a_parked_phase_can_be_accepted(app, model, workspace):
    workspace.commit({"PLAN.md": plan_of(*[None] * 100).replace("Build 1.", "- [x] Build 1.")})
    model.script(write("a.txt"), blocked("Is this enough?"))
    async with app() as seat:
        seat.press("ctrl+l")
        await on_the_page(seat, "○ not started · 1 of 100 done")
        seat.press(*["down"] * 60)
        await seat.until(lambda: re.search(r"❯ · +61 Part 61", seat.text) and "↑ 58 more  ↓ 37 more" in seat.text)
        seat.press("left", "ctrl+p")
        await seat.until("Where should the loop work?")
        seat.send("2")
        await seat.until(lambda: "■ paused" in seat.text and "Accept it as it is" in seat.text)
        seat.send("4")
        await seat.until("2 of 100 done")
        seat.press(ESCAPE)
        await seat.until("Limits: 0 of 297 turns used")


async def test_a_click_on_the_reminder_shows_a_stopped_run_whose_report_keeps_its_place(app, model, workspace, held):
    workspace.commit({"PLAN.md": plan_of(None)})
    model.script(held(DONE))
    async with app("/loop", size=(100, 60)) as seat:
        await choose(seat, "Where should the loop work?", "2")
        await on_the_page(seat, "● running")
        seat.press(*"one two", "ctrl+a")
        seat.ui.post_message(events.Key("alt+d", "d"))
        await seat.until("│  two")
        seat.press("ctrl+c", ESCAPE)
        await seat.until(lambda: not seat.ui.is_covered)
        seat.send("/loop stop")
        await seat.click("loop ■ paused")
        await on_the_page(seat, "The plan is not finished")
        await seat.until("Next:")
        await seat.pilot.resize_terminal(100, 14)
        await seat.until(lambda: "Next:" not in seat.text and "The plan is not finished" in seat.text)


async def test_a_run_that_ends_while_its_screen_opens_shows_the_report(app, model, workspace, held, monkeypatch):
    workspace.commit({"PLAN.md": plan_of(None)})
    model.script(held(DONE))
    async with app(size=(120, 40)) as seat:
        visit = seat.ui.visit

        async def visit_once_the_run_has_ended(page):
            seat.ui.luxe.service(Runs).stop()
            await seat.until("loop ■ paused")
            return await visit(page)

        monkeypatch.setattr(seat.ui, "visit", visit_once_the_run_has_ended)
        seat.send("/loop")
        await choose(seat, "Where should the loop work?", "2")
        await on_the_page(seat, "■ paused")
        await seat.until("The plan is not finished")
