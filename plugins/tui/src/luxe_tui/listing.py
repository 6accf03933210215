"""The parts that pages with a list are made of."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from rich.console import Console
from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from .paint import BLANK, Line, Painted, Painter

T = TypeVar("T")


class Listing(Widget, Generic[T]):
    """A list with a current item, of which only the rows in view are painted.

    `describe` gives the left and the right of an item's row, for a width. `on_move` hears of each new current item.
    """

    def __init__(
        self, console: Console, describe: Callable[[T, int], tuple[Text, Text]], on_move: Callable[[], None]
    ) -> None:
        super().__init__()
        self._inks, self._describe, self._on_move = console, describe, on_move
        self.items: Sequence[T] = ()
        self.index = 0
        self._first = 0  # the item in the top row

    @property
    def current(self) -> T | None:
        return self.items[self.index] if self.items else None

    def offer(self, items: Sequence[T], index: int = 0) -> None:
        self.items, self.index = items, max(0, min(index, len(items) - 1))
        self.refresh()
        self._on_move()

    def step(self, by: int) -> None:
        if max(0, min(self.index + by, len(self.items) - 1)) != self.index:
            self.offer(self.items, self.index + by)

    def move_by_key(self, key: str) -> bool:
        """False if the key is not one that moves in a list."""
        page, whole = max(1, self.size.height - 1), len(self.items)
        steps = {"up": -1, "down": 1, "ctrl+p": -1, "ctrl+n": 1, "pageup": -page, "pagedown": page}
        steps |= {"home": -whole, "end": whole}
        self.step(steps.get(key, 0))
        return key in steps

    def render_lines(self, crop: Region) -> list[Strip]:
        rows = self.size.height
        self._first = max(0, min(self.index - rows // 2, len(self.items) - rows))
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        index, width = self._first + y, self.size.width
        if index >= len(self.items):
            return BLANK.padded(width)
        left, right = self._describe(self.items[index], width - 3)
        return Painter(self._inks, width).list_row(left, right + " ", is_current=index == self.index).padded(width)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None and self._first + offset.y < len(self.items):
            self.step(self._first + offset.y - self.index)

    def on_mouse_scroll_up(self) -> None:
        self.step(-1)

    def on_mouse_scroll_down(self) -> None:
        self.step(1)


class Bar(Painted):
    """One line, such as a page's title or its keys."""

    DEFAULT_CSS = "Bar { padding: 0 1; }"

    def __init__(self, console: Console, left: Text | None = None, right: Text | None = None) -> None:
        super().__init__(console)
        self._left, self._right = left or Text(), right

    def say(self, left: Text, right: Text | None = None) -> None:
        self._left, self._right = left, right
        self.repaint()

    def paint(self, painter: Painter) -> list[Line]:
        return [painter.row(self._left, self._right)]
