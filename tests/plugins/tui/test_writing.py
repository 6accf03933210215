"""Writing a message: editing keys, pastes, attached lines, the history, and messages that wait."""

import base64
import os

import pytest

from luxe_core import Image, LuxeError
from luxe_testkit import call
from luxe_tui.composing.clipboard import read_clipboard

PNG = b"\x89PNG\r\n\x1a\n" + b"pixels"


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Puts a script on the path, to stand in for one of the desktop's programs."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "picture").write_bytes(PNG)

    def install(name, script):
        (tmp_path / name).write_text(f'#!/bin/sh\ncd "{tmp_path}"\n{script}\n')
        (tmp_path / name).chmod(0o755)

    return install


async def test_readline_keys_move_cut_and_put_back(app):
    steps = [
        ([*"run src/a.py now", "ctrl+w", "ctrl+w"], "run "),
        (["ctrl+a", "ctrl+y"], "src/a.py nowrun "),
        (["ctrl+b", "ctrl+b", "ctrl+b", "ctrl+f", "ctrl+k"], "src/a.py n"),
        (["ctrl+a", "ctrl+y", "|"], "owrun |src/a.py n"),
        (["ctrl+y", "alt+y"], "owrun |src/a.py nowsrc/a.py n"),
        (["ctrl+e", "ctrl+u", *"a", "ctrl+j", "b", "ctrl+p", "1", "ctrl+n", "2"], "a1\nb2"),
        (["escape", "escape"], ""),
    ]
    async with app() as seat:
        for keys, draft in steps:
            seat.press(*keys)
            await seat.until(lambda: seat.draft == draft)  # noqa: B023


async def test_a_long_paste_is_one_line_and_is_sent_whole(app, model, workspace):
    text = "!touch ran @gone.py#1-2\n" + "".join(f"\trow {number} \n" for number in range(5000))
    model.script("Got it.")
    async with app() as seat:
        seat.paste(text)
        await seat.until("[Paste 1: 5,001 lines]")
        seat.press("left", "<", "right", ">")
        await seat.until(lambda: seat.draft == "<[Paste 1: 5,001 lines]>")
        seat.press("backspace", "ctrl+w", "backspace")
        await seat.until(lambda: not seat.draft)
        seat.paste(text)
        seat.send("Why?")
        await seat.idle("Got it.")
        assert seat.session.history.messages[0].text == f" {text}Why?" and not (workspace.path / "ran").exists()
        seat.press("up")
        await seat.until(lambda: seat.draft == " [Paste 1: 5,001 lines]Why?")
        seat.ui.composer.put("")
        seat.paste("x\n" * 20)
        seat.paste("x\n" * 20)
        await seat.until(lambda: seat.draft == "x\n" * 20)


async def test_an_image_is_pasted_from_the_clipboard_and_goes_only_while_its_label_stays(
    app, model, program, monkeypatch
):
    model.script("A picture.")
    async with app() as seat:
        seat.press("ctrl+v")
        await seat.until("There is no clipboard")
        monkeypatch.setenv("DISPLAY", ":none")
        program("xclip", "exit 1")
        seat.press("ctrl+v")
        await seat.until("There is no image on the clipboard.")
        program("xclip", 'case "$*" in *TARGETS) echo image/png;; *image/png) cat picture;; esac')
        seat.press("ctrl+v", "ctrl+v", "backspace", "enter")
        await seat.idle("A picture.")
        assert "[Image 1]" in seat.text and "1 image attached" in seat.text
    assert model.requests[0].raw.count(base64.b64encode(PNG)) == 1


def test_each_desktops_clipboard_is_read(program, monkeypatch):
    picture = Image("image/png", base64.b64encode(PNG).decode())
    program("osascript", f'case "$2" in *PNGf*) echo "«data PNGf{PNG.hex().upper()}»";; esac')
    assert read_clipboard() == picture
    monkeypatch.setenv("WAYLAND_DISPLAY", "none")
    program("wl-paste", 'case "$*" in --list-types) echo text/html image/png;; *image/png) cat picture;; esac')
    assert read_clipboard() == picture
    program("wl-paste", 'case "$*" in --list-types) echo text/plain;; *text) printf words;; esac')
    assert read_clipboard() == "words"
    program("wl-paste", "echo image/bmp")
    with pytest.raises(LuxeError, match="image/bmp"):
        read_clipboard()


async def test_lines_are_attached_under_the_rules_and_masking_of_read(app, model, workspace):
    workspace.config(permissions={"read": {"private/*": "deny"}})
    rows = "".join(f"row {number}.\n" for number in range(1, 30))
    workspace.commit({"my rows.txt": rows, "private/a.txt": "hidden words\n"})
    workspace.write(".env", "API_TOKEN=kq83hd72js91mz04\n")
    workspace.write("notes.txt", "Its API_TOKEN is kq83hd72js91mz04\n")
    model.script("Seen.")
    async with app() as seat:
        for mention, error in (("@private/a.txt#1-2", "Refused"), ("@nothing.py#1-2", "There is no file nothing.py")):
            seat.send(mention)
            await seat.idle(error)
            assert seat.draft == mention and not model.requests
            seat.ui.composer.put("")
        seat.press(*"Ask @someone#12 about @notes.txt#1 and @rows")
        await seat.until("❯ my rows.txt")
        seat.press("tab", *"#L10-L12,", "enter")
        await seat.idle("Seen.")
        assert "my rows.txt#10-12 attached" in seat.text and "row 10" not in seat.text
    sent = model.requests[0].raw.decode()
    assert [number for number in range(1, 30) if f"row {number}." in sent] == [10, 11, 12]
    assert "API_TOKEN" in sent and "kq83hd72js91mz04" not in sent


async def test_lines_that_need_approval_are_asked_about(app, model, workspace):
    workspace.config(permissions={"read": {"*.txt": "ask"}})
    workspace.write("a.txt", "the words\n")
    model.script("Seen.")
    async with app("@a.txt#1") as seat:
        await seat.asked("Allow once")
        seat.press("escape")
        await seat.idle("nothing was sent")
        assert seat.draft == "@a.txt#1" and not model.requests
        seat.press("enter")
        await seat.asked("Allow once")
        seat.send("y")
        await seat.idle("Seen.")
    assert b"the words" in model.requests[0].raw


async def test_the_history_is_searched(app, model):
    model.script("One.", "Two.")
    async with app() as seat:
        for message, answer in (("Fix the Parser", "One."), ("parser tests", "Two.")):
            seat.send(message)
            await seat.idle(answer)
        seat.press(*"zz", "ctrl+r", "z")
        await seat.until("none has these words")
        seat.press("escape")
        await seat.until(lambda: seat.draft == "zz" and "Earlier messages" not in seat.text)
        seat.press("ctrl+u", "ctrl+r", *"pars", "ctrl+r", "enter")
        await seat.until(lambda: seat.draft == "Fix the Parser" and "Earlier messages" not in seat.text)
    assert len(model.requests) == 2


async def test_messages_are_queued_for_after_the_turn_and_edited_or_dropped_while_they_wait(app, model, held):
    model.script(held(call("bash", command="true")), "First done.", "Second done.")
    async with app("Go") as seat:
        await seat.until(lambda: model.requests)
        seat.send("wrong turn")
        await seat.until("at the next step")
        seat.press(*"unwanted", "tab", *"then dcos", "tab")
        await seat.until("↳ then dcos")
        seat.press("up")
        await seat.until(lambda: seat.draft == "then dcos")
        seat.press("ctrl+w", *"docs", "tab")
        for message in ("unwanted", "wrong turn"):
            seat.send("/queue")
            await seat.asked("Waiting")
            seat.send(message)
            await seat.asked("Drop it")
            seat.send("drop")
            await seat.until(lambda: message not in seat.text)  # noqa: B023
        held.release()
        await seat.idle("Second done.")
    assert b"then docs" not in model.requests[1].raw and b"then docs" in model.requests[2].raw
    assert not any(word in model.requests[2].raw for word in (b"wrong turn", b"unwanted", b"dcos"))


async def test_a_cleared_draft_is_recalled_but_only_one_left_at_the_end_is_stored(app):
    async with app() as seat:
        seat.press(*"hunter2")
        await seat.until("hunter2")
        seat.press("ctrl+c")
        await seat.until(lambda: not seat.draft)
        seat.press("up")
        await seat.until(lambda: seat.draft == "hunter2")
        seat.press("ctrl+u", *"half a thought")
        await seat.until(lambda: seat.draft == "half a thought")
    async with app() as seat:
        seat.press("up", "up", "!")
        await seat.until(lambda: seat.draft == "half a thought!")


async def test_a_stop_never_joins_a_waiting_message_to_a_waiting_command(app, model, held):
    model.script(held("Late."))
    async with app("Go") as seat:
        await seat.until(lambda: model.requests)
        seat.send("!true")
        seat.press(*"touch up the docs", "tab")
        await seat.until("↳ touch up the docs")
        seat.press("escape")
        await seat.idle("Not run: !true")
        assert seat.draft == "touch up the docs"


async def test_a_message_that_comes_back_while_the_editor_is_open_is_kept(app):
    async with app() as seat:

        async def editor(draft):
            seat.ui.give_back("Was queued")  # as a turn that fails does
            return f"{draft}, edited"

        seat.ui.in_editor = editor
        seat.press(*"Draft")
        await seat.until("Draft")
        seat.press("ctrl+g")
        await seat.until(lambda: seat.draft == "Was queued\nDraft, edited")
