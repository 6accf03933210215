"""Double clicks, copies from the composer, and pastes that the terminal does not mark."""

from base64 import b64decode

from textual import events

from luxe_testkit import call
from luxe_tui.driver import LiveParser

PNG = b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==")


def double_click(seat, text):
    x, y = seat.where(text)
    for kind in (events.MouseDown, events.MouseUp) * 2:
        seat.ui.post_message(kind(None, x, y, 0, 0, 1, False, False, False))


async def test_a_double_click_copies_a_whole_word_and_leaves_its_card_as_it_was(app, model):
    address = f"https://example.com/{'long/' * 20}end?x=1"
    model.script(call("bash", command="seq -f 'src/file%g.py' 40"), f"See {address}.")
    async with app("Go") as seat:
        await seat.idle("end?x=1")
        above_the_composer = seat.text.partition("╭")[0]
        double_click(seat, "end?x=1")
        await seat.until(lambda: seat.ui.clipboard == address)
        double_click(seat, "file40")
        await seat.until(lambda: seat.ui.clipboard == "src/file40.py")
        assert seat.text.partition("╭")[0] == above_the_composer


async def test_ctrl_c_copies_what_is_selected_in_the_draft_and_keeps_the_draft(app):
    async with app() as seat:
        seat.paste("rename old_name, please")
        await seat.until("old_name")
        double_click(seat, "_name")
        await seat.until(lambda: seat.ui.composer.selected_text)
        seat.press("ctrl+c")
        await seat.until(lambda: seat.ui.clipboard == "old_name")
        assert seat.draft == "rename old_name, please"
        seat.press("ctrl+c")
        await seat.until(lambda: not seat.draft)


async def test_a_picture_that_is_dropped_as_an_address_stands_apart_from_the_words(app, workspace):
    picture = workspace.write("my shot.png", PNG)
    async with app() as seat:
        seat.paste(picture.as_uri())
        seat.press(*"why")
        await seat.until(lambda: seat.draft == f'"{picture}" why')


def test_an_unmarked_paste_is_one_paste_and_a_typed_line_is_keys(monkeypatch):
    parser, now = LiveParser(), [1.0]
    monkeypatch.setattr("luxe_tui.driver.time", type("Clock", (), {"monotonic": lambda: now[0]}))
    assert [event.key for event in parser.feed("hi\r")] == ["h", "i", "enter"]
    assert not [*parser.feed("one\r\t!two\rthr"), *parser.tick(), *parser.feed("ee\r")]
    now[0] += 1
    assert [event.text for event in parser.tick()] == ["one\r\t!two\rthree\r"]
    assert [event.key for event in parser.feed("\r")] == ["enter"]
