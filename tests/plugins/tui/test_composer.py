import base64

import pytest

from luxe_core import App, LuxeError
from luxe_tui.images import images_in

PNG = b"\x89PNG\r\n\x1a\n" + b"pixels"


async def test_several_lines_are_typed_or_pasted_and_stay_editable(app, model):
    model.script("Got it.")
    async with app() as seat:
        seat.press(*"ax", "backspace", "b", "ctrl+j", "c", "shift+enter", "d", "\\", "enter")
        seat.paste("one\r\ntwo\rthree\x1b[31m")
        seat.press("backspace", "!")
        await seat.until("thre!")
        assert not model.requests
        seat.press("enter")
        await seat.idle("Got it.")
        assert seat.session.history.messages[0].text == "ab\nc\nd\none\ntwo\nthre!"


async def test_earlier_messages_come_back_after_a_restart_and_the_draft_is_kept(app, model):
    model.script("One.")
    async with app() as seat:
        seat.send("first")
        await seat.idle("One.")
    async with app() as seat:
        seat.press(*"draft", "up")
        await seat.until(lambda: seat.draft == "first")
        seat.press("down")
        await seat.until(lambda: seat.draft == "draft")


async def test_files_commands_and_arguments_complete(app, workspace):
    workspace.commit({"src/parser.py": "", "my notes.md": "", ".gitignore": "*.log"})
    workspace.write("parser.log", "")
    async with app() as seat:
        seat.press(*"see @pars")
        await seat.until("src/parser.py")
        assert "parser.log" not in seat.text
        seat.press("enter", *"@mnts", "tab")
        await seat.until(lambda: seat.draft == 'see @src/parser.py @"my notes.md" ')
        seat.press("ctrl+c")
        await seat.until(lambda: not seat.draft)
        seat.press(*"/mod", "tab", *"app")
        await seat.until("❯ approve")
        seat.press("enter")
        await seat.until("─ approve ─")


async def test_a_mistyped_command_is_not_sent_but_a_path_is(app, model):
    model.script("A file.")
    async with app("/hlep") as seat:
        await seat.until('Did you mean "help"?')
        assert seat.draft == "/hlep"
        seat.ui.composer.put("")
        seat.send("/etc/hosts is what?")
        await seat.idle("A file.")


async def test_a_dropped_image_is_attached(app, model, workspace):
    model.script("A picture.")
    path = workspace.write("a shot.png", PNG)
    async with app() as seat:
        seat.paste(f"'{path}' ")
        seat.press("enter")
        await seat.idle("1 image attached")
    assert base64.b64encode(PNG) in model.requests[0].raw


@pytest.mark.parametrize(("name", "pasted"), [("a (2).png", "{}/a (2).png"), ("it's.png", r"'{}/it'\''s.png'")])
async def test_a_dropped_picture_is_attached_between_words(app, model, workspace, name, pasted):
    model.script("A picture.")
    workspace.write(name, PNG)
    async with app() as seat:
        seat.press(*"Is")
        seat.paste(pasted.format(workspace.path))
        await seat.until(lambda: ".png" in seat.draft)
        seat.send("right?")
        await seat.idle("1 image attached")


@pytest.mark.parametrize(
    ("message", "attached"),
    [
        (r"what's in a\ b.PNG?", 1),
        ('@"a b.PNG" and @c.png, c.png', 2),
        ("file://{}/a%20b.PNG", 1),
        ("see {}/Screenshot\\ at\\ 9.41.07\u202fAM.png ", 1),
        ("{}/Screenshot at 9.41.07\u202fAM.png", 1),
        ("file://{}/Screenshot%20at%209.41.07%E2%80%AFAM.png", 1),
        ("`c.png`, missing.png and text.png", 0),
    ],
)
def test_an_image_is_found_however_its_path_is_written(workspace, message, attached):
    for name, content in {"a b.PNG": PNG, "c.png": PNG, "text.png": "words"}.items():
        workspace.write(name, content)
    workspace.write("Screenshot at 9.41.07\u202fAM.png", PNG)
    assert len(images_in(App(discover=False), message.format(workspace.path))) == attached


def test_too_large_an_image_is_refused(workspace):
    workspace.write("big.png", PNG + bytes(51_000_000))
    with pytest.raises(LuxeError, match="Scale it down"):
        images_in(App(discover=False), "big.png")
