"""Only a deliberate act approves a call or starts a build."""

import asyncio
import random

import pytest

from luxe_core import Approval, Option, Question
from luxe_testkit import call
from luxe_tui import asking

PLAN = "# Counting\n\n## Phase 0: Words\nSplit on spaces.\n"
TOUCH = call("bash", command="touch ran")
APPROVAL = Approval("bash", "touch ran", "approve mode asks first", "touch ran")
WHAT_NEXT = Question("What next?", (Option("Build"), Option("Build afresh"), Option("Wait")), "Build", consent=True)
WORDS = ("no", "stop,", "2", "1", "3", "y", "yes", "yesterday", "things", "@src", "wrong", "12", "n", "allow")


async def test_a_draft_is_sent_and_never_approves(app, model, workspace, held):
    model.script(held(TOUCH), "Stopping.")
    async with app("Go", mode="approve") as seat:
        seat.press(*"no, stop")
        await seat.until("no, stop")
        held.release()
        await seat.until("enter sends your draft instead")
        await asyncio.sleep(1.6)
        seat.press("enter")
        await seat.idle("Stopping.")
        assert "▌ no, stop" in seat.text
    assert not (workspace.path / "ran").exists() and b"no, stop" in model.requests[1].raw


async def test_a_draft_set_aside_comes_back_and_enter_alone_is_not_enough_after_it(app, model, workspace, held):
    model.script(held(TOUCH), "Ran.")
    async with app("Go", mode="approve") as seat:
        seat.press(*"and then")
        await seat.until("and then")
        held.release()
        await seat.until("ctrl+c sets it aside")
        seat.press("ctrl+c")
        await seat.asked("Allow once")
        seat.press("enter")
        await seat.until("Choose first")
        assert not (workspace.path / "ran").exists()
        seat.send("y")
        await seat.idle("Ran.")
        assert seat.draft == "and then"
    assert (workspace.path / "ran").exists()


@pytest.mark.parametrize("disabled", [[], ["picker"]])
async def test_what_each_typed_answer_to_an_approval_means(app, workspace, disabled):
    workspace.config(plugins={"disabled": disabled})
    meanings = {
        "y": (True, False, ""),
        "YES": (True, False, ""),
        "1": (True, False, ""),
        "2": (True, True, ""),
        "3": (False, False, ""),
        "no": (False, False, "no"),
        "yes but not there": (False, False, "yes but not there"),
        "2 things are wrong with this": (False, False, "2 things are wrong with this"),
    }
    async with app() as seat:
        for text, meaning in meanings.items():
            asked = seat.ui.start(seat.ui.person.approve(APPROVAL))
            await seat.asked("Allow once")
            seat.press(*text)
            await seat.pilot.pause()
            assert not asked.done()
            seat.press("enter")
            await seat.until(asked.done)
            decision = asked.result()
            assert (decision.allowed, decision.for_session, decision.reason) == meaning


async def test_enter_and_the_arrows_answer_a_question_that_has_been_seen(app):
    async with app() as seat:
        for keys, for_session in ((["enter"], False), (["down", "enter"], True)):
            asked = seat.ui.start(seat.ui.person.approve(APPROVAL))
            await seat.asked("Allow once")
            seat.press(*keys)
            await seat.until(asked.done)
            assert asked.result().allowed and asked.result().for_session is for_session


@pytest.mark.parametrize("first_line", ["", "1"])
async def test_a_line_break_in_a_paste_that_arrives_as_keys_allows_nothing(app, monkeypatch, first_line):
    monkeypatch.setattr(asking, "_PASTE_SECS", 5)  # however busy the machine
    async with app() as seat:
        asked = seat.ui.start(seat.ui.person.approve(APPROVAL))
        await seat.asked("Allow once")
        seat.press(*first_line, "enter", *"more")
        await seat.until(asked.done)
        assert not asked.result().allowed


def careless_keys(rng):
    """A sentence as people type one, with slips and corrections, and then enter. It is never just an answer."""
    keys = []
    for word in [rng.choice(("1", "2", "y", "yes", "no")), *rng.choices(WORDS, k=rng.randint(1, 2))]:
        keys += [*word, *rng.choice([[], [], ["tab"], ["x", "backspace"], ["ctrl+j"], ["left", "right"]]), " "]
    return [*keys[:-1], *rng.choice([[], [], ["up"], ["down"], ["tab"]]), "enter"]


@pytest.mark.parametrize("seed", range(4))
async def test_no_stream_of_careless_keys_allows_anything_however_it_is_timed(app, workspace, monkeypatch, seed):
    rng, reaction = random.Random(seed), 0.01
    monkeypatch.setattr(asking, "REACTION_SECS", reaction)
    monkeypatch.setattr(asking, "_POLL_SECS", reaction / 2)
    workspace.config(plugins={"disabled": ["picker"] if seed == 3 else []})
    async with app() as seat:
        sent = []

        async def record(typed, later=False):
            sent.append(typed)

        monkeypatch.setattr(seat.ui.conversation, "send", record)
        answered_in_words = 0
        for number in range(10):
            keys, is_approval = careless_keys(rng), rng.random() < 0.5
            appears_at = rng.randrange(2, len(keys)) if number % 2 else 0
            for index, key in enumerate(keys):
                if index == appears_at:
                    person = seat.ui.person
                    asked = seat.ui.start(person.approve(APPROVAL) if is_approval else person.ask(WHAT_NEXT))
                    if number == 0:  # however busy the machine, one stream goes to the question itself
                        await seat.asked("1. ")
                if index in (appears_at, len(keys) - 1) or rng.random() < 0.1:
                    await asyncio.sleep(rng.choice([0, reaction, 10 * reaction, 10 * reaction]))
                seat.press(key)
            await seat.pilot.pause()
            await seat.until(lambda asked=asked: asked.done() or seat.ui.panel.pending)
            if not asked.done():
                seat.ui.panel.pending.give(None)
                await seat.until(asked.done)
            answer = asked.result()
            allowed = answer.allowed if is_approval else answer in [("Build",), ("Build afresh",)]
            assert not allowed, (keys, appears_at)
            answered_in_words += bool(answer.reason if is_approval else answer)
            seat.ui.composer.put("")
        assert sent and answered_in_words, "the streams must reach both the composer and the question"


async def test_words_at_the_plan_picker_go_to_the_planner(app, model):
    model.script(call("write", path="PLAN.md", content=PLAN), "Planned.", "Which two?")
    async with app("Plan", mode="plan") as seat:
        await seat.asked("Build it here")
        seat.send("2 things are wrong")
        await seat.idle("Which two?")
        assert seat.session.mode.name == "plan"
    assert b"2 things are wrong" in model.requests[-1].raw


async def test_a_draft_at_the_plan_picker_is_sent_and_starts_no_build(app, model, held):
    model.script(call("write", path="PLAN.md", content=PLAN), held("Planned."), "Waiting.")
    async with app("Plan", mode="plan") as seat:
        seat.press(*"no, wait")
        await seat.until("no, wait")
        held.release()
        await seat.until("enter sends your draft instead")
        seat.press("enter")
        await seat.idle("Waiting.")
        assert seat.session.mode.name == "plan" and seat.session.history.messages[-2].text.startswith("no, wait")


@pytest.mark.parametrize("choice", ["1", "2"])
async def test_a_waiting_correction_stays_in_view_and_goes_before_the_build(app, model, held, choice):
    model.script(call("write", path="PLAN.md", content=PLAN), held("Planned."), "Built.")
    async with app("Plan", mode="plan") as seat:
        await seat.until(lambda: len(model.requests) == 2)
        seat.send("Use tabs")
        await seat.until("↳ Use tabs")
        held.release()
        await seat.asked("Build it here")
        assert "↳ Use tabs" in seat.text
        seat.send(choice)
        await seat.idle("Built.")
    assert rb"Use tabs\n\nBuild the plan" in model.requests[2].raw and len(model.requests) == 3


async def test_a_plugins_follow_up_is_never_run_as_the_users_own_command(app, model, workspace, held):
    model.script(held("First."), "Second.")
    async with app("Go") as seat:
        await seat.until(lambda: model.requests)
        seat.session.follow_up("!touch ran")
        held.release()
        await seat.idle("Second.")
    assert not (workspace.path / "ran").exists()


async def test_esc_on_an_approval_says_that_nothing_ran(app, model):
    model.script(TOUCH)
    async with app("Go", mode="approve") as seat:
        await seat.asked("Allow once")
        seat.press("escape")
        await seat.idle("Stopped.")
        assert "Not run" in seat.text and "in part" not in seat.text


async def test_an_approval_behind_a_page_or_a_menu_is_pointed_to_and_takes_no_stray_enter(app, model, workspace, held):
    model.script(held(call("bash", command="touch made")), "Done.")
    async with app("Go", mode="approve") as seat:
        seat.press("ctrl+f")
        await seat.until("Type to search")
        held.release()
        await seat.until("A question is waiting · esc shows it")
        seat.ui.start(seat.ui.router.route("/permissions"))
        await seat.until("Permissions")
        seat.ui.panel.pending.give(None)
        await seat.until("A question is waiting in the conversation")
        seat.press("escape")
        await seat.asked("Allow once")
        seat.press("enter")
        await seat.until("Choose first")
        assert not (workspace.path / "made").exists()
