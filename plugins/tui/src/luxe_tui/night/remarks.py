"""The lines above the field on the run's screen."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from luxe_core import one_line

from ..paint import Line, Painted, Painter, styled

if TYPE_CHECKING:
    from .following import Night

_MOST_UNREAD_SHOWN, _MOST_NOTICE_LINES = 2, 5


class Remarks(Painted):
    """The messages that no agent has taken yet, and Luxe's last word."""

    DEFAULT_CSS = "Remarks { padding: 0 2; }"

    def __init__(self, console: Console, night: Night) -> None:
        super().__init__(console)
        self._night, self._notice = night, ""
        self.is_asking = False  # a question is on the screen, so nothing is starting yet

    def say(self, text: str) -> None:
        if text != self._notice:
            self._notice = text
            self.repaint()

    def paint(self, painter: Painter) -> list[Line]:
        run = self._night.run
        when = Text("at the next step" if run.is_running else "at the next start", "muted")
        is_starting = self._night.is_starting and not (run.is_running or self.is_asking)
        notice = self._notice or ("Starting…" if is_starting else "")
        lines = [painter.row(Text(f"↳ {one_line(text, 300)}"), when) for text in run.unread[-_MOST_UNREAD_SHOWN:]]
        return lines + (painter.prose(styled(notice, "literal"))[:_MOST_NOTICE_LINES] if notice else [])
