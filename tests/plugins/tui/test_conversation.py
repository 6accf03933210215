import json

from textual import events

from luxe_core import Notice
from luxe_testkit import Failure, Raw, Reply, call
from luxe_tui import app as app_module
from luxe_tui.cards import NoticeCard

WIDE = (130, 40)
HOSTILE = "[/x] [b [red]red[/] \x1b[2J\x1b]0;title\x07 日本語"


def chunk(text):
    return f"data: {json.dumps({'choices': [{'index': 0, 'delta': {'content': text}}]})}\n\n"


async def test_a_reply_is_markdown_with_highlighted_code_and_folded_thinking(app, model):
    model.script(Reply("# Title\n\n**Bold** words\n\n```python\nreturn 1\n```", reasoning="Hmm " * 40 + "\nAha"))
    async with app("Hello") as seat:
        await seat.idle("return 1")
        assert seat.style_of("Bold").bold
        assert seat.style_of("return").color != seat.style_of("words").color
        assert not {"**", "```", "Aha"} & set(seat.text.split())
        await seat.click("Thought")
        await seat.until("Aha")


async def test_an_edit_is_a_coloured_diff_and_the_dock_counts_it(app, model, workspace):
    workspace.write("q.sql", "-- old\nselect 1;\n")
    model.script(
        call("edit", path="q.sql", old_string="-- old", new_string="-- new"),
        call("todo", items=[{"text": "Ship it", "status": "doing"}]),
        Reply("Edited.", input_tokens=50_000, cache_read_tokens=40_000),
    )
    workspace.models(models={"scripted/m": {"context_window": 200_000, "cost": {"input": 10, "output": 10}}})
    async with app("Go", size=WIDE) as seat:
        await seat.idle("Edited.")
        assert seat.style_of("1 - -- old").color != seat.style_of("1 + -- new").color
        await seat.until("▸ Ship it")
        dock = " ".join(" ".join(line.rpartition("│")[2] for line in seat.text.split("\n")).split())
        for shown in ("MODEL m scripted", "mode build", "50k of 200k 25%", "cache hits 7", "cost $0.5", "q.sql +1 -1"):
            assert shown in dock
        await seat.pilot.resize_terminal(80, 24)
        await seat.until("0/1 done · 1 file · 25% context · $0.5")
        assert "MODEL" not in seat.text and "▸ Ship it" in seat.text


async def test_a_command_shows_live_output_and_the_stop_button_ends_it(app, model):
    model.script(call("bash", command="echo live-$((6*7)); sleep 600"))
    async with app("Go") as seat:
        await seat.until("live-42")
        red = seat.style_of("Stop").bgcolor.triplet
        assert red.red > 2 * max(red.green, red.blue)
        await seat.click("Stop")
        await seat.idle("Stopped.")
        assert "live-42" in seat.text


async def test_long_output_is_folded_until_opened(app, model):
    model.script(call("bash", command="seq 101 112"), "Counted.")
    async with app("Go", size=(80, 40)) as seat:
        await seat.idle("Counted.")
        assert "7 more lines" in seat.text and "│ 112" in seat.text and "│ 101" not in seat.text
        seat.press("ctrl+o")
        await seat.until("│ 101")


async def test_a_sub_agent_card_shows_its_task_and_its_answer(app, model):
    model.script(call("subagent", task="Find the parser"), "It is in parse.py", "Found.")
    async with app("Go") as seat:
        await seat.idle("Found.")
        assert "🧭 Find the parser" in seat.text and "│ It is in parse.py" in seat.text


async def test_a_retry_is_shown_and_what_was_streamed_is_dropped(app, model):
    model.script(Raw(chunk("half a thou"), drop=True), Failure(429, "Slow down", {"retry-after": "200"}))
    async with app("Go") as seat:
        await seat.until("Slow down")
        await seat.until("Trying again in 19")
        assert "half a thou" not in seat.text
        seat.press("ctrl+escape")
        await seat.idle("Stopped.")


async def test_a_message_typed_mid_turn_steers_and_instant_commands_run(app, model, held):
    model.script(held(call("glob", pattern="*")), "Steered.")
    async with app("Go") as seat:
        await seat.until(lambda: model.requests)
        seat.send("Use tabs")
        await seat.until("at the next step")
        seat.send("/approve")
        await seat.until("─ approve ─")
        held.release()
        await seat.idle("Steered.")
        assert "▌ Use tabs" in seat.text and "next step" not in seat.text
    assert b"Use tabs" in model.requests[1].raw


async def test_stopping_keeps_what_was_streamed_and_gives_back_what_waited(app, model):
    model.script(Raw(chunk("So far"), stall=True))
    async with app("Go") as seat:
        await seat.until("So far")
        seat.send("Use tabs")
        seat.send("!echo later")
        await seat.until("when this ends")
        seat.press("escape")
        await seat.idle("Stopped.")
        assert seat.draft == "Use tabs\n!echo later" and "So far" in seat.text
    assert len(model.requests) == 1


async def test_a_message_that_could_not_be_sent_comes_back(app, workspace):
    workspace.models(default_model="lab/m", providers={"lab": {"base_url": "http://127.0.0.1", "api_key": "$UNSET"}})
    async with app("Keep me") as seat:
        await seat.idle("needs a key")
        assert seat.draft == "Keep me"


async def test_outside_text_stays_text_everywhere(app, model, workspace):
    workspace.write("[b.txt", HOSTILE)
    question = {"question": HOSTILE, "options": [{"label": HOSTILE, "reason": HOSTILE}]}
    model.script(
        call("bash", command="cat '[b.txt'"),
        call("write", path="[red].txt", content=HOSTILE),
        call("question", questions=[question]),
        Reply(f"{HOSTILE} <b>tag</b> &#x202e;", reasoning=HOSTILE),
    )
    async with app(HOSTILE, size=(130, 60)) as seat:
        await seat.asked("Type your own answer")
        assert seat.text.count("[/x] [b [red]red[/]") == 6
        seat.press("1")
        await seat.idle("<b>tag</b>")
        assert seat.text.count("[/x] [b [red]red[/]") == 7
        assert seat.text.replace("\n", "").isprintable()
        assert {strip.cell_length for strip in seat.strips} == {130}
        assert all(sequence.count("\x1b") == 2 for sequence in seat.written)


async def test_a_refused_command_can_be_run_by_the_user(app, model, workspace):
    workspace.config(permissions={"bash": {"touch *": "deny"}})
    model.script(call("bash", command="touch mine && echo made-$((1+1))"), "Yours to run.", "Seen.")
    async with app("Go") as seat:
        await seat.idle("Yours to run.")
        assert not (workspace.path / "mine").exists()
        seat.press("ctrl+r", "enter")
        await seat.until(lambda: seat.draft.startswith("!touch mine"))
        seat.press("ctrl+c")
        await seat.until(lambda: not seat.draft)
        seat.press("alt+r", "enter")
        await seat.idle("made-2")
        seat.send("And now?")
        await seat.idle("Seen.")
    assert (workspace.path / "mine").exists() and b"made-2" in model.requests[-1].raw


async def test_the_users_own_command_can_be_stopped(app):
    async with app("!echo going-$((1+1)); sleep 600") as seat:
        await seat.until("going-2")
        seat.press("escape")
        await seat.idle("[stopped]")


async def test_a_long_conversation_paints_only_what_is_in_view_and_scrolls(app):
    async with app() as seat:
        cards = [NoticeCard(f"card {number}.") for number in range(2000)]
        seat.ui.conversation.feed.cards.extend(cards)
        seat.ui.show()
        await seat.until("card 1999.")
        assert sum(card._painted is not None for card in cards) < 30
        seat.press("pageup")
        await seat.until("more below")
        seat.session.emit(Notice("The newest"))
        await seat.pilot.pause()
        assert "card 1970." in seat.text and "The newest" not in seat.text
        seat.press("ctrl+home")
        await seat.until("card 0.")
        seat.press("ctrl+end")
        await seat.until("The newest")


async def test_dragging_copies_a_wrapped_line_whole(app, model):
    command = f"run {'--flag=value ' * 10}END"
    model.script(f"```\n{command}\n```")
    async with app("Go") as seat:
        await seat.idle("END")
        x, y = seat.where("END")
        await seat.pilot.mouse_down(offset=seat.where("run "))
        await seat.pilot.hover(offset=(x + 2, y))
        await seat.pilot.mouse_up(offset=(x + 2, y))
        await seat.until("Copied")
        assert seat.ui.clipboard == command


async def drag(seat, start, end, until=lambda: True):
    seat.ui.copy_to_clipboard("")
    await seat.pilot.mouse_down(offset=start)
    await seat.pilot.hover(offset=end)
    await seat.until(until)
    await seat.pilot.mouse_up(offset=end)
    await seat.until(lambda: seat.ui.clipboard)
    return seat.ui.clipboard


async def test_a_copy_keeps_the_marks_of_lists_and_the_tabs_of_code(app, model):
    items, code = "1. Build\n   - first\n2. Test", "all:\n\tcc END"
    model.script(f"{items}\n\n```make\n{code}\n```")
    async with app("Go") as seat:
        await seat.idle("END")
        assert await drag(seat, seat.where("1. Build"), (40, seat.where("END")[1])) == f"{items}\n\n{code}"
        assert await drag(seat, seat.where("Build"), (40, seat.where("Build")[1])) == "Build"


async def test_a_drag_scrolls_while_it_is_held_at_an_edge_but_not_along_the_top_row(app, model):
    lines = [f"line {number}." for number in range(30)]
    model.script("\n".join(lines))
    async with app("Go") as seat:
        await seat.idle("line 29.")
        top_row = seat.text.split("\n")[0].strip(" ▐")
        assert await drag(seat, (1, 0), (40, 0)) == top_row and seat.where(top_row)[1] == 0
        end = (40, seat.where("line 29.")[1])
        assert (await drag(seat, end, (1, 0), until="line 0.")).endswith("\n".join(lines))


async def test_the_wheel_scrolls_the_conversation_from_over_the_composer(app, model):
    model.script("\n".join(f"line {number}." for number in range(30)))
    async with app("Go") as seat:
        await seat.idle("line 29.")
        x, y = seat.where("Type here")
        seat.ui.post_message(events.MouseScrollUp(None, x, y, 0, 0, 0, False, False, False))
        await seat.until("more below")


async def test_the_terminal_rings_after_a_long_turn_only(app, model, monkeypatch):
    model.script("Quick.", "Slow.")
    monkeypatch.setattr(app_module, "LONG_TURN_SECS", 600)
    async with app("Go") as seat:
        await seat.idle("Quick.")
        assert not seat.written
        monkeypatch.setattr(app_module, "LONG_TURN_SECS", 0)
        seat.send("Again")
        await seat.idle("Slow.")
        assert seat.written == ["\x1b]9;Luxe: The turn has ended.\x1b\\\a"]


async def test_warnings_from_the_start_and_from_later_are_shown(app, workspace):
    workspace.config(app={"mose": False})
    async with app(size=(200, 24)) as seat:
        await seat.until('Did you mean "app.mouse"?')
        seat.ui.luxe.warn("Mind the gap.")
        await seat.until("! Mind the gap.")
