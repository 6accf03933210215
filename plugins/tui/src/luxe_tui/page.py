"""A screen that takes the place of the conversation for a while."""

from typing import ClassVar, TypeVar

from textual.binding import Binding, BindingType
from textual.screen import Screen

T = TypeVar("T")


class Page(Screen[T | None]):
    """Show it with `await ui.visit(page)`, which returns what it gives to `dismiss`, or None after esc.

    It has every key but ctrl+z and ctrl+q, and ctrl+c does what esc does. The agent works on behind it.
    """

    DEFAULT_CSS = "Page { layout: vertical; background: ansi_default; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "leave")]

    def action_leave(self) -> None:
        self.dismiss(None)
