"""What people do in other agents' apps, and what they expect to see."""

import json

import pytest

from luxe_core import Model, Option, Question
from luxe_testkit import Failure, Raw, call
from luxe_tui import models

PLAN = "# Counting\n\n" + "".join(f"## Phase {number}: Part {number}\nDo it.\n\n" for number in range(12))


async def test_a_sentence_that_begins_like_a_command_is_sent(app, model):
    model.script("Looking.", "Sent twice.")
    async with app() as seat:
        seat.send("/api returns 500")
        await seat.idle("Looking.")
        seat.send("/models is slow")
        await seat.until('Did you mean "model"?')
        seat.press("enter")
        await seat.idle("Sent twice.")
    assert b"/api returns 500" in model.requests[0].raw and b"/models is slow" in model.requests[1].raw


async def test_a_command_file_named_like_one_of_the_apps_is_kept(app, model, workspace):
    workspace.write(".luxe/commands/new.md", "Make a new $1.")
    for name in ("status", "copy"):
        workspace.write(f".claude/commands/{name}.md", "Mine.")
    model.script("Made.")
    async with app() as seat:
        seat.send("/project:new parser")
        await seat.idle("Made.")
        for name in ("status", "copy"):
            seat.send(f"/{name}")
            await seat.until(f"your own command of that name is /project:{name}.")
    assert b"Make a new parser." in model.requests[0].raw


async def test_a_model_that_the_service_does_not_list_is_not_taken_in_silence(app):
    async with app() as seat:
        seat.send("/model scripted/typo")
        await seat.asked("scripted does not list scripted/typo")
        assert "❯ scripted/m" in seat.text
        seat.press("escape")
        await seat.until(lambda: not seat.ui.panel.pending)
        assert seat.session.model.id == "m" and seat.ui.luxe.models.remembered() == (None, None)


async def test_the_first_run_finds_claude_and_offers_no_download_first(app, workspace):
    workspace.models(default_model=None)
    async with app("Hi") as seat:
        await seat.asked("PROVIDER/ID")
        seat.press(*"claude")
        await seat.until("❯ Add a key for anthropic")
        download = Model("local", "big", seat.ui.luxe.models.endpoints["local"], needs_download=True)
        labels = [item.label for item in models._items(seat.ui.luxe, [download])]
        assert labels.index("Add a key for anthropic") < labels.index("local/big") < 8


async def test_a_server_is_added_by_its_address(app, model, workspace):
    workspace.models(default_model=None)
    model.script("Connected.")
    async with app("Hi") as seat:
        await seat.asked("PROVIDER/ID")
        seat.send("address")
        await seat.asked("OpenAI-compatible")
        seat.send(model.url.removeprefix("http://"))
        await seat.asked("It needs no key")
        seat.press("enter")
        await seat.asked("server/m")
        seat.send("server/m")
        await seat.idle("Connected.")
    stored = json.loads((workspace.config_dir / "models.json").read_text())
    assert stored["providers"]["server"] == {"base_url": f"{model.url}/v1"}


async def test_ctrl_d_in_the_middle_of_work_takes_two_presses(app, model):
    model.script(call("bash", command="echo up-$((1+1)); sleep 600"))
    async with app("Go") as seat:
        await seat.until("up-2")
        seat.press("ctrl+d")
        await seat.until("ctrl+d again")
        assert seat.ui.return_code is None and seat.ui.conversation.busy
        seat.press("ctrl+d")
        await seat.until(lambda: seat.ui.return_code == 0)


async def test_a_write_is_shown_while_its_arguments_stream(app, model):
    function = {"name": "write", "arguments": '{"path": "big.py", "content": "' + "x" * 2000}
    delta = {"tool_calls": [{"index": 0, "id": "c1", "function": function}]}
    model.script(Raw(f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta}]})}\n\n", stall=True))
    async with app("Go") as seat:
        await seat.until("Preparing write big.py · 2.03k characters")


async def test_compaction_says_what_it_is(app, model, held):
    model.script("One. " * 500, "Two.", held("A summary."))
    async with app("First") as seat:
        await seat.idle("One.")
        seat.send("Second")
        await seat.idle("Two.")
        seat.send("/compact")
        await seat.until("Summarising the conversation")


async def test_a_to_do_item_labels_only_the_turn_that_set_it(app, model, held):
    items = [{"text": "Ship it", "status": "doing"}]
    model.script(call("todo", items=items), call("bash", command="sleep 600"), held("Later."))
    async with app("Go") as seat:
        await seat.until(lambda: seat.text.count("Ship it") == 2 and "sleep 600" in seat.text)
        seat.press("escape")
        await seat.idle("Stopped.")
        seat.send("Something else")
        await seat.until("Working")
        assert seat.text.count("Ship it") == 1


async def test_enter_tries_a_failed_request_again_without_a_new_message(app, model):
    model.script(Failure(400, "Out of order"), "Mended.")
    async with app("Go") as seat:
        await seat.idle("enter tries again")
        seat.press("enter")
        await seat.idle("Mended.")
        assert "tries again" not in seat.text and len(seat.session.history.messages) == 2
        seat.send("/retry")
        await seat.idle("nothing to try again")


async def test_at_80x24_the_plan_can_be_read_while_it_is_approved(app, model):
    model.script(call("write", path="PLAN.md", content=PLAN), "Planned.")
    async with app("Plan", mode="plan") as seat:
        await seat.asked("Reject it")
        await seat.until(lambda: "Counting" in seat.text and "Phase 1: Part 1" in seat.text)
        seat.press(*["pagedown"] * 6)
        await seat.until("Phase 11: Part 11")
        assert "Build it here" in seat.text


async def test_at_80x24_an_approval_leaves_most_of_the_screen_to_the_diff(app, model):
    model.script(call("write", path="a.txt", content="".join(f"row {number}.\n" for number in range(1, 40))))
    async with app("Go", mode="approve") as seat:
        await seat.asked("Allow once")
        await seat.until(lambda: "row 1." in seat.text and "row 12." in seat.text)


@pytest.mark.parametrize("question", ["Which one? " + "It matters. " * 12, "Which one?" + "\nA term." * 40])
async def test_at_80x24_a_question_shows_every_option(app, question):
    options = tuple(Option(f"Option {letter}", "A long reason. " * 9) for letter in "ABCDE")
    async with app() as seat:
        seat.ui.start(seat.session.ask(Question(question, options)))
        await seat.asked("Which one?")
        await seat.until(lambda: all(text in seat.text for text in ("Option A", "Option E", "Type your own answer")))


async def test_a_review_turn_ends_with_a_choice(app, model):
    model.script(call("todo", items=[{"text": "Split the parser"}]), "That is the plan.", "Built.")
    async with app("Review", mode="review") as seat:
        await seat.asked("3. Reject")
        seat.send("1")
        await seat.idle("Built.")
        assert seat.session.mode.name == "build"


async def test_a_failed_commands_coloured_output_is_shown_once(app, model):
    model.script(call("bash", command=r"printf '10%%\r\033[31m%s\033[0m' $((111*111)); exit 2"), "Done.")
    async with app("Go") as seat:
        await seat.idle("Done.")
        assert seat.text.count("12321") == 1
