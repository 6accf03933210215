from luxe_testkit import call
from luxe_tui.cards import UserCard


async def test_search_reaches_folded_cards_and_those_out_of_view(app, model):
    model.script(call("bash", command="seq -f 'row-%g' 200"), f"{'word ' * 14}Row-42 wraps here.")
    async with app("Go") as seat:
        await seat.idle("here.")
        for number in range(300):
            seat.ui.conversation.feed.add(UserCard(f"Filler {number}"))
        seat.press("ctrl+f")
        await seat.asked("Type to search")
        seat.press(*"ROW-42")
        await seat.until(lambda: "2 of 2" in seat.text and "Row-42" in seat.text)
        assert seat.style_of("Row-42").reverse
        seat.press("enter")
        await seat.until(lambda: "1 of 2" in seat.text and "row-43" in seat.text)
        seat.press(*" wraps here")
        await seat.until(lambda: "1 of 1" in seat.text and "row-43" not in seat.text)
        assert seat.style_of("here.").reverse
        seat.press("x")
        await seat.until("No match")
        seat.press("escape")
        await seat.until(lambda: not seat.ui.panel.pending)
        assert "Row-42" in seat.text and "reverse" not in str(seat.style_of("Row-42")) and seat.draft == ""


async def test_the_scrollbar_shows_the_place_and_can_be_clicked(app):
    def thumb():
        return [y for y, strip in enumerate(seat.strips) if strip.text.endswith("▐")]

    async with app() as seat:
        await seat.until("shift+tab")
        assert not thumb()
        for number in range(100):
            seat.ui.conversation.tell(f"Line {number}\nof two")
        await seat.until("Line 99")
        rows = seat.ui.transcript.size.height
        assert thumb()[-1] == rows - 1
        await seat.pilot.click(offset=(79, rows // 2))
        await seat.until("Line 5")
        assert 0 < thumb()[0] < thumb()[-1] + 1 < rows
        await seat.pilot.click(offset=(79, 0))
        await seat.until("Line 0")
        assert thumb()[0] == 0
