"""The conversation on the screen. Only the cards in view are painted, so its length costs nothing."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from .cards import Card, Folding
from .paint import BLANK, Line, Painter

_WHEEL_LINES = 3
_GAP = -1


class Place(NamedTuple):
    """A line of a card, or the `_GAP` above it. There are no absolute line numbers to keep up to date."""

    card: int
    line: int


class Transcript(Widget):
    """The cards. It follows their end until the user scrolls up. A click opens or folds one, and a drag selects."""

    class Selected(Message):
        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._inks = console
        self._cards: list[Card] = []
        self._top: Place | None = None  # None while following the end
        self._view: list[Place] = []
        self._drag: list[tuple[Place, int]] = []  # where it began, and where it is now

    def show(self, cards: list[Card]) -> None:
        if cards is not self._cards:
            self._cards, self._top, self._drag = cards, None, []
        self.refresh()

    def follow(self) -> None:
        self._top = None
        self.refresh()

    def reveal(self, index: int) -> None:
        """Show a card from its first line, if it is too long to be seen whole at the end."""
        self._top = Place(index % len(self._cards), 0)
        self.refresh()

    def move(self, lines: int) -> None:
        """Scroll down, or up by a negative number."""
        if view := self._places():
            top = view[0]
            passed = islice(self._after(top), lines + 1) if lines > 0 else islice(self._before(top), -lines)
            self._top = [top, *passed][-1]
            self.refresh()

    @property
    def _painter(self) -> Painter:
        return Painter(self._inks, self.size.width).inset(0)

    def _span(self, index: int) -> range:
        """The numbers of a card's lines, with the gap above it if it has one."""
        painter, card = self._painter, self._cards[index]
        above = self._cards[index - 1] if index else None
        stacked = not above or (card.stacks and above.stacks and len(above.lines(painter)) == 1)
        return range(0 if stacked else _GAP, len(card.lines(painter)))

    def _after(self, start: Place) -> Iterator[Place]:
        """From `start` on, itself included."""
        for index in range(start.card, len(self._cards)):
            span = self._span(index)
            first = max(span.start, min(start.line, span.stop - 1)) if index == start.card else span.start
            yield from (Place(index, line) for line in range(first, span.stop))

    def _before(self, end: Place) -> Iterator[Place]:
        for index in range(min(end.card, len(self._cards) - 1), -1, -1):
            span = self._span(index)
            stop = min(end.line, span.stop) if index == end.card else span.stop
            yield from (Place(index, line) for line in reversed(range(span.start, stop)))

    def _places(self) -> list[Place]:
        """What is in view. A view that reaches the end starts to follow it."""
        height = self.size.height
        if self._top:
            places = list(islice(self._after(self._top), height + 1))
            if len(places) > height:
                return places[:height]
        self._top = None
        return list(islice(self._before(Place(len(self._cards), 0)), height))[::-1]

    def _line(self, place: Place) -> Line:
        return BLANK if place.line == _GAP else self._cards[place.card].lines(self._painter)[place.line]

    def render_lines(self, crop: Region) -> list[Strip]:
        self._view = self._places()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        if self._top and y == self.size.height - 1:
            return self._painter.row(Text(""), Text("↓ more below · pgdn · ctrl+end", "accent")).padded(width)
        if y >= len(self._view):
            return BLANK.padded(width)
        line = self._line(self._view[y])
        strip, (start, end) = line.padded(width), self._selected(self._view[y], line)
        if start >= end:
            return strip
        inside = Strip(Segment.apply_style(strip.crop(start, end), post_style=Style(reverse=True)))
        return Strip.join([strip.crop(0, start), inside, strip.crop(end)])

    def _selected(self, place: Place, line: Line) -> tuple[int, int]:
        """The cells of a line that the drag covers."""
        if len(self._drag) < 2:
            return 0, 0
        (first, start), (last, end) = sorted(self._drag)
        if not first <= place <= last:
            return 0, 0
        length = line.strip.cell_length
        left = max(line.margin, start) if place == first else line.margin
        right = min(end + 1, length) if place == last else length
        return left, right

    def _selected_text(self) -> str:
        """Without the margins, and with wrapped lines whole again."""
        (first, _), (last, _) = sorted(self._drag)
        pieces = []
        for place in takewhile(lambda place: place <= last, self._after(first)):
            line = self._line(place)
            pieces += [line.joint, line.strip.crop(*self._selected(place, line)).text]
        return "".join(pieces[1:])

    def _point(self, event: events.MouseEvent) -> tuple[Place, int]:
        x, y = event.get_content_offset_capture(self)
        return self._view[max(0, min(y, len(self._view) - 1))], max(0, x)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button == 1 and event.y < len(self._view):
            self._drag = [self._point(event)]
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._drag and (point := self._point(event)) != self._drag[-1]:
            self._drag[1:] = [point]
            if event.y <= 0:
                self.move(-1)
            elif event.y >= self.size.height - 1:
                self.move(1)
            self.refresh()

    def on_mouse_up(self, event: events.MouseUp) -> None:
        self.release_mouse()
        if len(self._drag) > 1:
            self.post_message(self.Selected(self._selected_text()))
        elif self._drag and self._top and event.y == self.size.height - 1:
            self.follow()
        elif self._drag:
            self._toggle(self._drag[0][0].card)
        self._drag = []
        self.refresh()

    def _toggle(self, index: int) -> None:
        if index < len(self._cards) and isinstance(card := self._cards[index], Folding):
            card.set_open(not card.is_open)
            self._top = min(self._view[0], Place(index, 0))  # its title stays in view

    def on_mouse_scroll_up(self) -> None:
        self.move(-_WHEEL_LINES)

    def on_mouse_scroll_down(self) -> None:
        self.move(_WHEEL_LINES)
