"""The screen on which the user picks a message to go back to, and then what goes back."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.console import Console
from rich.text import Text
from textual import events
from textual.app import ComposeResult

from luxe_core import RewindScope, one_line, plural, some_of

from ..listing import Bar, Listing
from ..page import Page
from ..paint import BLANK, Line, Painted, Painter, key_hints, styled

_MESSAGE_LINES, _FILE_LINES, _MOST_NAMED = 4, 2, 8
_PICKING_KEYS = {"↑↓": "message", "enter": "go back to before it", "esc": "cancel"}
_CONFIRMING_KEYS = {"↑↓": "choose", "enter": "rewind", "esc": "another message"}


class Point(NamedTuple):
    """A message that the user can go back to."""

    number: int
    text: str
    changed: Sequence[str]  # the files that its turn changed


_EXPLANATIONS = {
    RewindScope.BOTH: "The message returns to the composer",
    RewindScope.CONVERSATION: "The files stay as they are",
    RewindScope.FILES: "The conversation stays, and the agent is told",
}


def _describe_point(point: Point, width: int) -> tuple[Text, Text]:
    files = plural(len(point.changed), "file") if point.changed else ""
    return Text(one_line(point.text, width)), Text(files, "muted")


def _describe_scope(scope: RewindScope, width: int) -> tuple[Text, Text]:
    return Text.assemble(f"{scope.value:<24}", (_EXPLANATIONS[scope], "muted")), Text()


class _Consequences(Painted):
    """The current message, and all that going back to it would take away."""

    since: Sequence[Point] = ()
    knows_files = True

    def paint(self, painter: Painter) -> list[Line]:
        if not self.since:
            return []
        bar, inner = Text("▌ ", "accent"), painter.inset(2)
        message = inner.prose(styled(self.since[0].text[: inner.width * (_MESSAGE_LINES + 1)]))
        if len(message) > _MESSAGE_LINES:
            message[_MESSAGE_LINES - 1 :] = [inner.row(Text("…", "muted"))]
        later = f" and {plural(len(self.since) - 1, 'later one')}" if self.since[1:] else ""
        files = sorted({one_line(name, 60) for point in self.since for name in point.changed})
        if files:
            changed = f"{plural(len(files), 'file')} changed since: {some_of(files, _MOST_NAMED)}"
        else:
            changed = "No file changed since." if self.knows_files else "No plugin keeps checkpoints of the files."
        lines = [
            *painter.tint(painter.indent(message, bar, bar), "panel"),
            painter.row(Text(f"Takes back this message{later}.", "muted")),
            *painter.prose(Text(changed, "muted"))[:_FILE_LINES],
        ]
        return lines + [BLANK] * (_MESSAGE_LINES + 1 + _FILE_LINES - len(lines))  # so that the list does not jump


class RewindPage(Page[tuple[Point, RewindScope]]):
    """The latest message is selected at first, and so is taking back both."""

    DEFAULT_CSS = """
    RewindPage > .points { height: 1fr; border-top: solid $border-blurred; border-bottom: solid $border-blurred; }
    RewindPage > _Consequences { padding: 0 1; }
    RewindPage > .keys { dock: bottom; }
    RewindPage > .scopes { display: none; height: 5; border: round $accent; border-title-style: bold; }
    """

    def __init__(self, console: Console, points: Sequence[Point], scopes: Sequence[RewindScope]) -> None:
        super().__init__()
        self._inks, self._points = console, points
        self._list = Listing(console, _describe_point, self._show_point).add_class("points")
        self._scopes = Listing(console, _describe_scope, lambda: None).add_class("scopes")
        self._consequences, self._keys = _Consequences(console), Bar(console).add_class("keys")
        self._consequences.knows_files = RewindScope.FILES in scopes
        self._possible_scopes = list(scopes)

    def compose(self) -> ComposeResult:
        count = Text(plural(len(self._points), "message"), "muted")
        yield Bar(self._inks, Text("Rewind to before a message", "bold"), count)
        yield from (self._list, self._consequences, self._scopes, self._keys)

    def on_mount(self) -> None:
        self._scopes.border_title = "What goes back"
        self._list.styles.max_height = len(self._points) + 2  # so that what it leads to is close by
        self._list.offer(self._points, len(self._points) - 1)

    def _show_point(self) -> None:
        self._consequences.since = self._points[self._list.index :]
        self._consequences.repaint()
        self._confirm(False)

    def _confirm(self, is_confirming: bool) -> None:
        self._scopes.display = is_confirming
        self._scopes.offer(self._possible_scopes)
        self._keys.say(key_hints(_CONFIRMING_KEYS if is_confirming else _PICKING_KEYS))

    def on_key(self, event: events.Key) -> None:
        if event.key != "enter":
            (self._scopes if self._scopes.display else self._list).move_by_key(event.key)
        elif not self._scopes.display:
            self._confirm(True)
        elif self.is_current and (scope := self._scopes.current):
            self.dismiss((self._points[self._list.index], scope))

    def action_leave(self) -> None:
        if self._scopes.display:
            self._confirm(False)
        else:
            super().action_leave()
