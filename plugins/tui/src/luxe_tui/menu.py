"""Lists to choose from: the composer's suggestions, and the app's menus."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.text import Text
from textual import events

from luxe_core import one_line, printable

from .entry import after_typing, entry_line
from .paint import Line, Painted, Painter

_ROWS = 8


class Item(NamedTuple):
    """One row of a list."""

    label: str
    detail: str = ""
    value: str | None = None  # what choosing it gives, if that is not its label
    keywords: str = ""  # other words that it is found by

    @property
    def chosen(self) -> str:
        return self.label if self.value is None else self.value

    def matches(self, words: Sequence[str]) -> bool:
        searched = f"{self.label} {self.detail} {self.keywords}".lower()
        return all(word in searched for word in words)


class Choices(Painted):
    """A window of rows around the current item."""

    def __init__(self, console: Console) -> None:
        super().__init__(console)
        self.items: Sequence[Item] = ()
        self.index = 0
        self.caption = ""  # a line above the items

    def offer(self, items: Sequence[Item], index: int = 0) -> None:
        self.items, self.index = items, index
        self.repaint()

    def step(self, by: int) -> None:
        self.offer(self.items, (self.index + by) % max(1, len(self.items)))

    @property
    def _window(self) -> range:
        first = max(0, min(self.index - _ROWS // 2, len(self.items) - _ROWS))
        return range(first, min(first + _ROWS, len(self.items)))

    def paint(self, painter: Painter) -> list[Line]:
        labels = {index: Text(one_line(self.items[index].label, 300)) for index in self._window}
        column = min(painter.width // 2, max((label.cell_len for label in labels.values()), default=0))
        lines = [painter.row(Text(f"  {self.caption}", "muted"))] if self.caption else []
        for index, label in labels.items():
            current = index == self.index
            label.pad_right(column - label.cell_len)
            if current:
                label.stylize("bold")
            detail = Text(one_line(self.items[index].detail, 300), "muted")
            place = Text(f"{index + 1}/{len(self.items)} ", "muted") if current and len(self.items) > _ROWS else None
            lines.append(painter.list_row(Text.assemble(label, "  ", detail), place, is_current=current))
        return lines


class Menu(Choices, can_focus=True):
    """A list to pick one item from, which typing narrows.

    `typed_item` may make an item of the typed text itself, and `secret` hides that text.
    """

    def __init__(
        self,
        console: Console,
        answer: Callable[[str], None],
        items: Sequence[Item],
        *,
        current: str | None = None,
        hint: str = "Type to filter",
        typed_item: Callable[[str], Item | None] = lambda text: None,
        secret: bool = False,
    ) -> None:
        super().__init__(console)
        self._answer, self._hint, self._typed_item, self._secret = answer, hint, typed_item, secret
        self._typed, self._current = "", current
        self.fill(items)

    def fill(self, items: Sequence[Item], hint: str | None = None) -> None:
        """Replace the list. An item that the user has moved to stays the current one."""
        moved_to = self.items[self.index].chosen if self.index else None
        self._all, self._hint = items, hint or self._hint
        self._narrow(self._typed, moved_to)

    def _narrow(self, typed: str, wanted: str | None = None) -> None:
        self._typed, words = typed, typed.lower().split()
        items = [item for item in self._all if item.matches(words)]
        items.sort(key=lambda item: (item.label != typed.strip(), not item.label.lower().startswith(typed.lower())))
        typed_item = self._typed_item(typed.strip())
        if typed_item and all(item.chosen != typed_item.chosen for item in items):
            items.append(typed_item)
        values = [item.chosen for item in items]
        if not wanted and not typed:
            wanted = self._current
        self.offer(items, values.index(wanted) if wanted in values else 0)

    def paint(self, painter: Painter) -> list[Line]:
        shown = "•" * len(self._typed) if self._secret else self._typed
        return [painter.row(entry_line(shown, self._hint, painter.width)), *super().paint(painter)]

    def on_key(self, event: events.Key) -> None:
        event.stop()
        match event.key:
            case "up" | "ctrl+p":
                self.step(-1)
            case "down" | "ctrl+n":
                self.step(1)
            case "enter" if self.items:
                self._answer(self.items[self.index].chosen)
            case _ if (typed := after_typing(self._typed, event)) != self._typed:
                self._narrow(typed)

    def on_paste(self, event: events.Paste) -> None:
        """It is taken whole, since it may be a long key."""
        event.stop()
        self._narrow(self._typed + printable(" ".join(event.text.split())))

    def on_click(self, event: events.Click) -> None:
        if 0 < event.y <= len(self._window):
            self._answer(self.items[self._window[event.y - 1]].chosen)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.step(-1)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.step(1)
