"""A screen that takes the place of the conversation for a while."""

from typing import ClassVar, TypeVar

from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Static

T = TypeVar("T")


class Page(Screen[T | None]):
    """Show it with `await ui.visit(page)`, which returns what it gives to `dismiss`, or None after esc.

    It has every key but ctrl+z and ctrl+q, and ctrl+c does what esc does. The agent works on behind it.
    """

    DEFAULT_CSS = """
    Page { layout: vertical; background: ansi_default; }
    Page > .question-waits { dock: top; padding: 0 1; color: $accent; text-style: bold reverse; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "leave")]

    def point_to_question(self, is_waiting: bool) -> None:
        """Say on the top line whether a question waits in the conversation, behind this page."""
        self.remove_children(".question-waits")
        if is_waiting:
            self.mount(Static("A question is waiting in the conversation · esc goes back", classes="question-waits"))

    def action_leave(self) -> None:
        self.dismiss(None)
