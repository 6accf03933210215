"""The line below the composer: where the session stands."""

from rich.console import Console
from rich.text import Text

from luxe_core import dollars, one_line, plural

from .checklist import progress
from .conversation import Conversation
from .extensions import Extensions
from .figures import context_share, total_spent
from .paint import Line, Painted, Painter, styled

_FLASH_SECS = 3
_READ_CHARS_PER_SEC = 20


class StatusLine(Painted):
    """Plugins' status items, and the dock's gist when there is no dock. A `flash` takes its place for a moment."""

    def __init__(self, console: Console, conversation: Conversation, extensions: Extensions) -> None:
        super().__init__(console)
        self._conversation, self._extensions = conversation, extensions
        self.docked = False
        self._flash = ""

    def flash(self, text: str) -> None:
        def end() -> None:
            if self._flash is text:
                self._flash = ""
                self.repaint()

        self._flash = text
        self.repaint()
        self.set_timer(max(_FLASH_SECS, len(text) / _READ_CHARS_PER_SEC), end)

    def paint(self, painter: Painter) -> list[Line]:
        if self._flash:
            return painter.prose(styled(self._flash, "accent"))
        session = self._conversation.session
        if self.docked:
            left, figures = ["ctrl+j new line", "ctrl+o details", "/help"], []
        else:
            left = [one_line(session.selection.name or "no model chosen"), session.thinking or ""]
            figures = self._figures()
        plugins_words = one_line(" · ".join(self._extensions.status_words), painter.width // 2)
        jobs = self._conversation.running_jobs
        return [painter.row(_dotted(left), _dotted([plugins_words, plural(jobs, "job") if jobs else "", *figures]))]

    def _figures(self) -> list[str]:
        session, feed = self._conversation.session, self._conversation.feed
        figures = []
        if feed.checklist:
            figures.append(progress(feed.checklist))
        if feed.files:
            figures.append(plural(len(feed.files), "file"))
        if session.ledger:
            figures.append(f"{context_share(session):.0%} context")
        if cost := total_spent(session).cost:
            figures.append(dollars(cost))
        return figures

    async def on_click(self) -> None:
        if not self.docked:
            await self.run_action("screen.menu('model')")


def _dotted(words: list[str]) -> Text:
    return Text(" · ".join(word for word in words if word), "muted")
