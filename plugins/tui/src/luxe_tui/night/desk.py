"""Where the user types on the run's screen, and the questions that take its place."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Input

from luxe_core import Question, printable

from .. import asking, luxe_question_widget
from ..composing.field import Field
from ..keys import EDITING_KEYS, NEW_LINE_KEYS, typed_by
from ..numbered import NumberedChoices
from ..panel import Answer, Panel, Pending

if TYPE_CHECKING:
    from ..app import LuxeApp


class MessageField(Field):
    """A message for the loop. `take_key` sees each key first, and returns whether it has used it."""

    def __init__(self, take_key: Callable[[str], bool]) -> None:
        super().__init__()
        self._take_key = take_key

    def put(self, text: str) -> None:
        self.select_all()
        self.type_in(text)

    async def _on_key(self, event: events.Key) -> None:
        event.stop()
        event.prevent_default()
        previous_action, self.last_action = self.last_action, ""
        if self._take_key(event.key):
            return
        if character := typed_by(event):
            self.type_in(character)
        elif event.key in NEW_LINE_KEYS:
            self.type_in("\n")
        elif event.key in EDITING_KEYS:
            await self.press_editing_key(event.key, previous_action)

    async def _on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.prevent_default()
        self.type_in(printable("\n".join(event.text.splitlines())))


class Desk(Vertical):
    """The field, and above it one question at a time."""

    DEFAULT_CSS = """
    Desk { height: auto; }
    Desk > Field, Desk > Field:focus {
        height: auto;
        max-height: 35vh;
        padding: 0 1;
        border: round $accent !important;
        border-title-style: bold;
        scrollbar-size-vertical: 1;
    }
    Desk > Field:disabled { display: none; }
    Desk > Field .text-area--placeholder { color: $text-muted; }
    """

    def __init__(self, ui: LuxeApp, take_key: Callable[[str], bool], on_asking: Callable[[bool], None]) -> None:
        super().__init__()
        self._ui, self._on_asking = ui, on_asking
        self.field = MessageField(take_key)
        self.panel = Panel(self.field)
        self.panel.styles.max_height = "70vh"  # the usual share of its parent would be one of itself
        self.typed_answer: NumberedChoices | None = None  # without a picker, a question is answered in the field
        self._still_holds: Callable[[], bool] | None = None  # of the question that is on the screen

    def compose(self) -> ComposeResult:
        yield self.panel
        yield self.field

    async def ask(
        self, question: Question, title: str = "Question", still_holds: Callable[[], bool] | None = None
    ) -> Answer:
        """`still_holds` says whether the question is true of the run, which may change while it waits."""
        pending, asked_at = Pending[Answer](), time.monotonic()
        usual = (question.recommended or question.options[0].label,)

        def give(answer: Answer) -> None:
            """An enter that was pressed twice must not choose what nobody has had time to read."""
            if answer != usual or time.monotonic() - asked_at >= asking.REACTION_SECS:
                pending.give(answer)

        offered = self._ui.luxe.plugins.call(luxe_question_widget, question=question, answer=give)
        if not offered:
            self.typed_answer = NumberedChoices(self._ui.palette.console, question, pending)
        self._on_asking(True)
        try:
            async with self.panel.showing(title, self.typed_answer or offered[0], pending):
                self.panel.arm()
                self.call_after_refresh(self._point_to_the_rest)
                self._still_holds = still_holds
                self.withdraw_if_outdated()
                return await pending.result or ()
        finally:
            self.typed_answer = self._still_holds = None
            self._on_asking(False)

    def _point_to_the_rest(self) -> None:
        if self.panel.max_scroll_y:
            self.panel.border_subtitle = "pgdn shows the rest, and the choices"

    def scroll_question(self, key: str) -> bool:
        """False unless the key turns a page of a question that is too long for its frame, as settings can be."""
        panel = self.panel
        if not (key in ("pageup", "pagedown") and panel.pending and panel.max_scroll_y):
            return False
        page = max(1, panel.size.height - 1)
        panel.scroll_relative(y=page if key == "pagedown" else -page, animate=False)
        return True

    def withdraw_if_outdated(self) -> None:
        """Close a question that no longer holds. An answer that was being typed moves to the field."""
        if not (self.panel.pending and self._still_holds) or self._still_holds():
            return
        self._still_holds = None
        for typed in self.panel.query(Input):
            if not typed.value.isdecimal():
                self.field.type_in(typed.value)
        self.panel.pending.give(None)
