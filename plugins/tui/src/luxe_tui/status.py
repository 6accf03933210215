"""The two lines around the composer: what is going on above it, and where the session stands below it."""

import time

from rich.console import Console
from rich.text import Text

from luxe_core import dollars, duration, one_line, plural

from .checklist import progress
from .conversation import Conversation
from .extensions import Extensions
from .figures import context_share, short, total_spent
from .paint import BLANK, Line, Painted, Painter, styled
from .palette import tone

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_TICK_SECS = 0.1
_FLASH_SECS = 3
_READ_CHARS_PER_SEC = 20
_SLOW_COMMAND_SECS = 2
_MOST_WAITING_SHOWN = 3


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
            await self.run_action("app.menu('model')")


def _dotted(words: list[str]) -> Text:
    return Text(" · ".join(word for word in words if word), "muted")


class Activity(Painted):
    """What is going on, and the messages that wait. Its timer runs only during work."""

    def __init__(self, console: Console, conversation: Conversation) -> None:
        super().__init__(console)
        self._conversation = conversation
        self.asking = False  # a question is waiting for the user
        self._command_seen_at: float | None = None  # when the command that holds up the work was first seen

    def on_mount(self) -> None:
        self._timer = self.set_interval(_TICK_SECS, self.repaint, pause=True)

    def repaint(self) -> None:
        super().repaint()
        if self._conversation.busy and not self.asking:
            self._timer.resume()
        else:
            self._timer.pause()

    def paint(self, painter: Painter) -> list[Line]:
        if self.asking:
            return self._waiting(painter)
        if not self._conversation.busy:
            return [BLANK]
        now = time.monotonic()
        elapsed = duration(now - self._conversation.started)
        frame = _SPINNER[int(now / _TICK_SECS) % len(_SPINNER)]
        spinner = Text(f"{frame} ", tone(self._conversation.session.mode))
        work = Text.assemble(spinner, self._doing(now), (f"  {elapsed} · {self._keys(now)}", "muted"))
        return [BLANK, painter.row(work), *self._waiting(painter)]

    def _keys(self, now: float) -> str:
        self._command_seen_at = (self._command_seen_at or now) if self._conversation.awaits_command else None
        is_slow = self._command_seen_at and now - self._command_seen_at >= _SLOW_COMMAND_SECS
        return "esc stops · ctrl+b backgrounds it" if is_slow else "esc stops"

    def _waiting(self, painter: Painter) -> list[Line]:
        waiting = [(message.text, message.when) for message in self._conversation.waiting]
        if waiting and not self.asking:
            text, when = waiting.pop()
            waiting.append((text, f"↑ edits · {when}"))
        shown = waiting[-_MOST_WAITING_SHOWN:]
        lines = [painter.row(Text(f"↳ {one_line(text)}"), Text(when, "muted")) for text, when in shown]
        if len(waiting) > len(shown):
            lines.insert(0, painter.row(Text(f"↳ {plural(len(waiting) - len(shown), 'earlier message')}", "muted")))
        return lines

    def _doing(self, now: float) -> str:
        session, feed = self._conversation.session, self._conversation.feed
        if feed.retry_at > now:
            return f"Trying again in {feed.retry_at - now:.0f} s"
        if session.doing:
            return one_line(session.doing, 50)
        if call := feed.arriving:
            return f"Preparing {one_line(session.app.mask(call.title), 32)} · {short(call.size)} characters"
        return one_line(feed.current_step, 50) or "Working"
