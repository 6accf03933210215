"""The lines above the composer: what is going on, and the messages that wait."""

import time

from rich.console import Console
from rich.text import Text

from luxe_core import duration, one_line, plural

from .conversation import Conversation
from .figures import short
from .paint import BLANK, Line, Painted, Painter
from .palette import tone

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_TICK_SECS = 0.1
_SLOW_COMMAND_SECS = 2
_MOST_WAITING_SHOWN = 3


class Activity(Painted):
    """A spinner with the work in hand. Its timer runs only during work."""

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
        """ctrl+b is offered only once a command has held the work up for a while."""
        if not self._conversation.awaits_command:
            self._command_seen_at = None
        elif self._command_seen_at is None:
            self._command_seen_at = now
        elif now - self._command_seen_at >= _SLOW_COMMAND_SECS:
            return "esc stops · ctrl+b backgrounds it"
        return "esc stops"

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
