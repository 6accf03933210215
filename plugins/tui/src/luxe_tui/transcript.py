"""The conversation on the screen. Only the cards in view are painted, so its length costs nothing."""

from bisect import bisect
from collections.abc import Callable, Iterator
from itertools import accumulate, islice, takewhile
from typing import NamedTuple

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Offset, Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.timer import Timer
from textual.widget import Widget

from .cards import Card, Folding
from .keys import SCROLLING_KEYS
from .paint import BLANK, Line, Painter, restyled
from .words import word_at

_WHEEL_LINES = 3
_EDGE_SCROLL_SECS = 0.05  # for each line, while a drag is held at the top or the bottom
_GAP = -1
_PAGER_LINE_KEYS = {"up": -1, "k": -1, "down": 1, "j": 1}
_PAGER_ALIASES = {
    "space": "pagedown",
    "b": "pageup",
    "home": "ctrl+home",
    "g": "ctrl+home",
    "end": "ctrl+end",
    "G": "ctrl+end",
}


class Place(NamedTuple):
    """A line of a card, or the `_GAP` above it. There are no absolute line numbers to keep up to date."""

    card: int
    line: int


class _Bookmark(NamedTuple):
    """The place that was scrolled to, and the width at which its lines were counted."""

    place: Place
    width: int


class _Click(NamedTuple):
    """What was clicked, and where the view was then."""

    place: Place
    x: int
    top: Place | None
    bookmark: _Bookmark | None


class Transcript(Widget):
    """The cards. It follows their end until the user scrolls up. A click opens or folds one, and a drag selects.

    A double click selects a word. The last column is the scrollbar. With `is_document`, a view that reaches the end
    still keeps its place when the window shrinks, since there is nothing to follow.
    """

    class Selected(Message):
        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    def __init__(self, console: Console, *, is_document: bool = False) -> None:
        super().__init__()
        self._inks, self._is_document = console, is_document
        self._cards: list[Card] = []
        self._top: Place | None = None  # None while the end is in view
        self._bookmark: _Bookmark | None = None  # where the view returns to when the size changes
        self._last_size = Size()
        self._view: list[Place] = []
        self._drag: list[tuple[Place, int]] = []  # where it began, and where it is now
        self._pointer = self._pressed_at = Offset()
        self._click: _Click | None = None  # the one that has just been released
        self._first_click: _Click | None = None  # the one before it
        self._edge_timer: Timer | None = None
        self._thumb = range(0)  # the scrollbar's rows that stand for the view
        self._holds_thumb = False
        self.decorate: Callable[[Place, Strip], Strip] | None = None  # such as a search, which marks its matches

    def show(self, cards: list[Card]) -> None:
        if cards is not self._cards:
            self._cards, self._drag, self._click = cards, [], None
            self.follow()
        self.refresh()

    def follow(self) -> None:
        self._top = self._bookmark = None
        self.refresh()

    def _put_on_top(self, top: Place) -> None:
        self._top, self._bookmark = top, _Bookmark(top, self.painter.width)
        self.refresh()

    def reveal(self, index: int) -> None:
        """Show a card from its first line, if it is too long to be seen whole at the end."""
        if self._cards:
            self._put_on_top(Place(index % len(self._cards), 0))

    def bring_into_view(self, place: Place) -> None:
        """Scroll, unless this line is in plain view already."""
        in_view = self._places()
        if place not in (in_view[:-1] if self._top else in_view):
            self._put_on_top([place, *islice(self._before(place), self.size.height // 3)][-1])
        self.refresh()

    @property
    def top_card(self) -> int:
        """The index of the first card in view."""
        return next((place.card for place in self._places()), 0)

    @property
    def is_at_end(self) -> bool:
        self._places()
        return self._top is None

    def move(self, lines: int) -> None:
        """Scroll down, or up by a negative number."""
        if view := self._places():
            top = view[0]
            passed = islice(self._after(top), lines + 1) if lines > 0 else islice(self._before(top), -lines)
            self._put_on_top([top, *passed][-1])
            if self._is_document and self.is_at_end:  # it has gone less far than it was asked to
                self._put_on_top(self._places()[0])

    def scroll_by_key(self, key: str) -> bool:
        """False if the key is none of the `SCROLLING_KEYS`."""
        page = max(1, self.size.height - 2)
        match key:
            case "pageup":
                self.move(-page)
            case "pagedown":
                self.move(page)
            case "ctrl+home":
                self.reveal(0)
            case "ctrl+end":
                self.follow()
        return key in SCROLLING_KEYS

    def scroll_as_a_pager(self, key: str) -> bool:
        """For a screen that is not typed into, where the keys of `less` can scroll too. False for any other key."""
        if key in _PAGER_LINE_KEYS:
            self.move(_PAGER_LINE_KEYS[key])
            return True
        return self.scroll_by_key(_PAGER_ALIASES.get(key, key))

    @property
    def painter(self) -> Painter:
        return Painter(self._inks, self.size.width).inset(1)

    def _span(self, index: int) -> range:
        """The numbers of a card's lines, with the gap above it if it has one."""
        painter, card = self.painter, self._cards[index]
        above = self._cards[index - 1] if index else None
        stacked = not above or card.continues or (card.stacks and above.stacks and len(above.lines(painter)) == 1)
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
        if self._bookmark and self.size != self._last_size:
            self._top = self._rewrapped(self._bookmark)
        self._last_size = self.size
        if self._top:
            places = list(islice(self._after(self._top), height + 1))
            if len(places) > height:
                return places[:height]
        self._top = None
        if not self._is_document:
            self._bookmark = None
        return list(islice(self._before(Place(len(self._cards), 0)), height))[::-1]

    def _rewrapped(self, bookmark: _Bookmark) -> Place:
        """The line that holds the same words at the present width. It has as many letters above it in its card."""
        place, painter = bookmark.place, self.painter
        if place.line <= 0 or place.card >= len(self._cards) or bookmark.width == painter.width:
            return place
        card = self._cards[place.card]
        letters_above = sum(map(_letters, card.lines(Painter(self._inks, bookmark.width))[: place.line]))
        line_ends = list(accumulate(map(_letters, card.lines(painter))))
        return Place(place.card, bisect(line_ends, letters_above))

    def _line(self, place: Place) -> Line:
        return BLANK if place.line == _GAP else self._cards[place.card].lines(self.painter)[place.line]

    def render_lines(self, crop: Region) -> list[Strip]:
        self._view = self._places()
        self._thumb = self._place_thumb()
        return super().render_lines(crop)

    def _card_starts(self) -> list[int]:
        """Roughly how many lines come before each card, and then how many there are in all."""
        return list(accumulate((card.height + 1 for card in self._cards), initial=0))

    def _place_thumb(self) -> range:
        rows, view = self.size.height, self._view
        is_at_start = not view or view[0] == Place(0, 0)
        if rows < 3 or (is_at_start and not self._top):
            return range(0)
        starts = self._card_starts()
        length = min(rows - 2, max(1, rows * rows // starts[-1]))
        if is_at_start or not self._top:
            first = 0 if is_at_start else rows - length
        else:  # it touches an end only when the view does
            share = (starts[view[0].card] + view[0].line) / max(1, starts[-1] - rows)
            first = max(1, min(round(share * (rows - length)), rows - length - 1))
        return range(first, first + length)

    def _drag_thumb(self, y: int) -> None:
        share = (y - len(self._thumb) // 2) / max(1, self.size.height - len(self._thumb))
        if share >= 1:
            self.follow()
            return
        starts = self._card_starts()
        line = max(0, int(share * (starts[-1] - self.size.height)))
        card = min(bisect(starts, line), len(self._cards)) - 1
        self._put_on_top(Place(card, line - starts[card]))

    def render_line(self, y: int) -> Strip:
        bar = Segment("▐", self._inks.get_style("faint")) if y in self._thumb else Segment(" ", Style())
        return self._row(y, max(0, self.size.width - 1)) + Strip([bar], 1)

    def _row(self, y: int, width: int) -> Strip:
        if self._top and y == self.size.height - 1:
            return self.painter.row(Text(""), Text("↓ more below · pgdn · ctrl+end", "accent")).padded(width)
        if y >= len(self._view):
            return BLANK.padded(width)
        line = self._line(self._view[y])
        strip, (start, end) = line.padded(width), self._selected(self._view[y], line)
        if self.decorate:
            strip = self.decorate(self._view[y], strip)
        return restyled(strip, start, end, Style(reverse=True)) if start < end else strip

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
        (first, start), (last, _) = sorted(self._drag)
        pieces = []
        for place in takewhile(lambda place: place <= last, self._after(first)):
            line = self._line(place)
            lead = line.lead if place != first or start < line.margin else ""
            pieces += [line.joint, lead + line.strip.crop(*self._selected(place, line)).text]
        return "".join(pieces[1:])

    def _point(self) -> tuple[Place, int]:
        """What is under the pointer, or nearest to it."""
        view, (x, y) = self._places(), self._pointer
        last_row = len(view) - (2 if self._top else 1)  # the very last says that there is more
        return view[max(0, min(y, last_row))], max(0, x)

    def _extend_drag(self) -> None:
        if self._drag and (point := self._point()) != self._drag[-1]:
            self._drag[1:] = [point]
            self.refresh()

    def _scroll_at_an_edge(self) -> None:
        """A drag along the row in which it began is no wish to scroll."""
        y = self._pointer.y
        if self._drag and y != self._pressed_at.y and not 0 < y < self.size.height - 1:
            self.move(-1 if y <= 0 else 1)
            self._extend_drag()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button == 1 and self._thumb and event.x == self.outer_size.width - 1:
            self._holds_thumb = True
            self._drag_thumb(event.y)
            self.capture_mouse()
        elif event.button == 1 and event.y < len(self._view):
            self._pointer = self._pressed_at = event.get_content_offset_capture(self)
            self._drag = [self._point()]
            self._edge_timer = self._edge_timer or self.set_interval(_EDGE_SCROLL_SECS, self._scroll_at_an_edge)
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._holds_thumb:
            self._drag_thumb(event.y)
        else:
            self._pointer = event.get_content_offset_capture(self)
            self._extend_drag()

    def on_mouse_up(self, event: events.MouseUp) -> None:
        self.release_mouse()
        if self._edge_timer:
            self._edge_timer.stop()
            self._edge_timer = None
        self._holds_thumb = False
        self._first_click, self._click = self._click, None
        if len(self._drag) > 1:
            self.post_message(self.Selected(self._selected_text()))
        elif self._drag and self._top and event.y == self.size.height - 1:
            self.follow()
        elif self._drag:
            self._click = _Click(*self._drag[0], self._top, self._bookmark)
        self._drag = []
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        if event.chain == 2 and (first := self._first_click) and first.place.card < len(self._cards):
            self._toggle(first.place.card)  # the first click was no wish to open or fold it, after all
            self._top, self._bookmark = first.top, first.bookmark
            self.post_message(self.Selected(self._word_at(first.place, first.x)))
        elif self._click:
            self._toggle(self._click.place.card)

    def _word_at(self, clicked: Place, x: int) -> str:
        """Whole, even if it is wrapped."""
        text, index = "", -1
        for number, line in enumerate(self._cards[clicked.card].lines(self.painter)):
            text += line.joint
            if number == clicked.line and line.margin <= x < line.strip.cell_length:
                index = len(text) + len(line.strip.crop(line.margin, x + 1).text) - 1
            text += line.strip.crop(line.margin).text
        return text[slice(*word_at(text, index))]

    def _toggle(self, index: int) -> None:
        if index < len(self._cards) and isinstance(card := self._cards[index], Folding):
            card.set_open(not card.is_open)
            self._put_on_top(min(self._view[0], Place(index, 0)))  # its title stays in view

    def turn_wheel(self, event: events.MouseScrollUp | events.MouseScrollDown) -> None:
        event.stop()
        self.move(-_WHEEL_LINES if isinstance(event, events.MouseScrollUp) else _WHEEL_LINES)
        self._extend_drag()

    on_mouse_scroll_up = on_mouse_scroll_down = turn_wheel


def _letters(line: Line) -> int:
    """Spaces and borders come and go with the width, but these do not."""
    return sum(map(str.isalnum, line.text))
