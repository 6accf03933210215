"""The line that a search is typed in."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text
from textual import events

from luxe_core import one_line

from ..entry import after_typing, entry_line
from ..paint import Line, Painted, Painter, key_hints
from ..panel import Pending
from .finder import Finder

if TYPE_CHECKING:
    from ..app import LuxeApp

_KEYS = {"↑ enter": "earlier", "↓": "later", "esc": "stay here"}
_STEPS = {"up": -1, "enter": -1, "ctrl+f": -1, "down": 1}


class SearchBar(Painted, can_focus=True):
    """Searches as the user types."""

    def __init__(self, console: Console, finder: Finder, wanted: str) -> None:
        super().__init__(console)
        self._finder, self._wanted = finder, wanted

    def on_mount(self) -> None:
        self.call_after_refresh(self._find)  # once the panel has taken its rows from the conversation

    def paint(self, painter: Painter) -> list[Line]:
        finder, count = self._finder, Text()
        if finder.total:
            count = Text(f"{finder.current + 1:,} of {finder.total:,}  ", "bold")
        elif self._wanted:
            count = Text("No match  ", "error")
        right = Text.assemble(count, key_hints(_KEYS))
        return [painter.row(entry_line(self._wanted, "Type to search", painter.width - right.cell_len), right)]

    def on_key(self, event: events.Key) -> None:
        event.stop()
        if event.key in _STEPS:
            self._finder.step(_STEPS[event.key])
            self.repaint()
        else:
            self._take(event)

    def on_paste(self, event: events.Paste) -> None:
        event.stop()
        self._take(event)

    def _take(self, event: events.Key | events.Paste) -> None:
        if (wanted := after_typing(self._wanted, event)) != self._wanted:
            self._wanted = wanted
            self._find()

    def _find(self) -> None:
        self._finder.find(self._wanted)
        self.repaint()


async def search(ui: LuxeApp, wanted: str) -> None:
    console, transcript = ui.palette.console, ui.transcript
    finder = Finder(console, transcript, ui.conversation.feed.cards)
    transcript.decorate = finder.decorate
    try:
        await ui.panel.run("Search", SearchBar(console, finder, one_line(wanted, 500)), Pending[str]())
    finally:
        transcript.decorate = None
        transcript.refresh()
