from luxe_core import Option, Question
from luxe_testkit import call
from luxe_tui import asking

OPTIONS = (Option("SQLite", "No server"), Option("Postgres", "Many writers"), Option("Redis", "In memory"))


async def answer(seat, keys, **options):
    asked = seat.ui.start(seat.session.ask(Question("Which one?", OPTIONS, "Postgres", **options)))
    await seat.asked("Which one?")
    seat.press(*keys)
    await seat.until(asked.done)
    return asked.result()


async def test_the_picker_marks_the_recommended_option_and_keeps_the_answer(app, model):
    options = [{"label": option.label, "reason": option.reason} for option in OPTIONS]
    first = {"question": "Which one?", "options": options, "recommended": "Postgres"}
    model.script(call("question", questions=[first, {"question": "How many?"}]), "Noted.")
    async with app("Go") as seat:
        await seat.asked("❯ 2. Postgres (recommended)  Many writers")
        assert "4. Type your own answer" in seat.text and "How many?" not in seat.text
        assert seat.written == ["\x1b]9;Luxe: Which one?\x1b\\\a"]
        seat.press("enter")
        await seat.asked("How many?")
        seat.send("12")
        await seat.idle("Noted.")
        assert seat.text.count("→ Postgres") == seat.text.count("→ 12") == 1
    assert rb"1. Postgres\n2. 12" in model.requests[1].raw


async def test_every_way_to_answer(app):
    async with app() as seat:
        assert await answer(seat, "3") == ("Redis",)
        assert await answer(seat, ["up", "enter"]) == ("SQLite",)
        assert await answer(seat, [*"Both 1x", "backspace", "2", "enter"]) == ("Both 12",)
        assert await answer(seat, [*"42 files", "enter"]) == ("2 files",)
        assert await answer(seat, ["1", "down", " ", "3", "enter"], multiple=True) == ("SQLite", "Redis")
        assert await answer(seat, [*"CSV", "enter"], multiple=True) == ("Postgres", "CSV")
        assert await answer(seat, [*"no4", "enter"], free_text=False) == ("Postgres",)
        assert await answer(seat, ["escape"]) == ()
        assert seat.draft == ""


async def test_without_the_picker_the_choices_are_numbered(app, workspace):
    workspace.config(plugins={"disabled": ["picker"]})
    async with app() as seat:
        seat.press(*"draft")
        await seat.until("draft")
        asked = seat.ui.start(seat.session.ask(Question("And first?", OPTIONS)))
        await seat.until("ctrl+c sets it aside")
        seat.press("ctrl+c")
        await seat.asked("And first?")
        seat.send("2")
        await seat.until(asked.done)
        assert asked.result() == ("Postgres",) and seat.draft == "draft"
        seat.ui.composer.put("")
        assert await answer(seat, ["3", "enter"]) == ("Redis",)
        assert await answer(seat, [*"1, 3", "enter"], multiple=True) == ("SQLite", "Redis")
        assert await answer(seat, [*"9 files", "enter"]) == ("9 files",)


async def test_approvals_show_the_change_and_take_each_answer(app, model, workspace):
    again = call("bash", command="echo x >> log")
    model.script(call("write", path="a.txt", content="new line\n"), again, again, "Over.")
    async with app("Go", mode="approve") as seat:
        await seat.asked("Allow write a.txt?")
        assert "1 + new line" in seat.text
        seat.send("use b.txt")
        await seat.asked("Allow bash")
        await seat.click("Allow for this session")
        await seat.idle("Over.")
    assert not (workspace.path / "a.txt").exists() and b"use b.txt" in model.requests[1].raw
    assert workspace.read("log") == "x\nx\n"


async def test_a_key_in_flight_does_not_answer_an_approval(app, model, workspace, monkeypatch):
    monkeypatch.setattr(asking, "REACTION_SECS", 600)
    model.script(call("bash", command="touch ran"))
    async with app("Go", mode="approve") as seat:
        await seat.until("Allow once")
        seat.press("enter", "1")
        await seat.until(lambda: seat.draft == "1")
        seat.press("escape")
        await seat.idle("Stopped.")
    assert not (workspace.path / "ran").exists() and len(model.requests) == 1


async def test_a_long_command_is_shown_from_its_start_and_can_be_read_to_its_end(app, model):
    model.script(call("bash", command="\n".join(f"touch line-{number}." for number in range(60))))
    async with app("Go", mode="approve") as seat:
        await seat.asked("Allow once")
        await seat.until("○ $ touch line-0.")
        seat.press(*["pagedown"] * 20)
        await seat.until("line-59.")
