"""The screen of `/permissions`."""

from collections.abc import Callable, Sequence

from rich.console import Console
from rich.text import Text
from textual import events
from textual.app import ComposeResult

from luxe_core import LuxeError, Permission, explain, one_line

from ..listing import Bar, Listing
from ..page import Page
from ..paint import Line, Painted, Painter, end_of, key_hints

_INKS = {"allow": "ok", "ask": "accent", "deny": "error"}
_ALWAYS = "Approve mode does not ask about commands that only read. No approval lifts the floor or a deny rule."
_NOTHING = "There are no rules, and you have allowed nothing beyond single calls."


def _describe(permission: Permission, width: int) -> tuple[Text, Text]:
    decision = Text(f"{permission.decision:<7}", _INKS[permission.decision])
    source = end_of(one_line(permission.source, 500), width // 2)
    return Text.assemble(decision, one_line(permission.subject, width)), Text(source, "muted")


class _Details(Painted):
    """The current row in full, or what has just happened."""

    words = Text()

    def paint(self, painter: Painter) -> list[Line]:
        return painter.prose(self.words) + painter.prose(Text(_ALWAYS, "muted"))

    def say(self, words: Text) -> None:
        self.words = words
        self.repaint()


class PermissionsPage(Page[None]):
    """Approvals, which can be revoked here, and then the rules from files."""

    DEFAULT_CSS = """
    PermissionsPage > Listing { height: 1fr; border-top: solid $border-blurred; border-bottom: solid $border-blurred; }
    PermissionsPage > _Details { padding: 0 1; margin-bottom: 1; }
    PermissionsPage > .keys { dock: bottom; }
    """

    def __init__(self, console: Console, listed: Callable[[], Sequence[Permission]]) -> None:
        super().__init__()
        self._inks, self._listed = console, listed
        self._listed_at_first = listed()  # now, while a failure can still be told in the conversation
        self._list = Listing(console, _describe, self._show_current)
        self._details, self._keys = _Details(console), Bar(console).add_class("keys")

    def compose(self) -> ComposeResult:
        yield from (Bar(self._inks, Text("Permissions", "bold")), self._list, self._details, self._keys)

    def on_mount(self) -> None:
        self._list.offer(self._listed_at_first)
        self._list.styles.max_height = max(1, len(self._list.items)) + 2  # so that the details are close by

    def _show_current(self) -> None:
        current = self._list.current
        if current:
            how = "" if current.revoke else ". To change it, edit that file."
            self._details.say(
                Text.assemble((one_line(current.subject, 300), "bold"), f"\n{one_line(current.source, 300)}{how}")
            )
        else:
            self._details.say(Text(_NOTHING))
        revoking = {"d": "revoke"} if current and current.revoke else {}
        self._keys.say(key_hints({"↑↓": "move", **revoking, "esc": "back"}))

    def on_key(self, event: events.Key) -> None:
        current = self._list.current
        if event.key not in ("d", "delete"):
            self._list.move_by_key(event.key)
        elif current and current.revoke:
            try:
                current.revoke()
                self._list.offer(self._listed(), self._list.index)
                outcome = Text(f"Revoked: {one_line(current.subject, 300)}", "ok")
            except (LuxeError, OSError) as error:
                outcome = Text(one_line(explain(error), 300), "error")
            self._details.say(outcome)
