"""A question about a document, such as a plan. The document stands above it, and can be read in full or edited."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text
from textual import events
from textual.containers import Vertical
from textual.widget import Widget

from luxe_core import Question

from ..cards import Card
from ..markdown import paint_markdown
from ..paint import Line, Painter
from . import FULL_SCREEN_KEY
from .document import Document
from .page import PlanPage

if TYPE_CHECKING:
    from ..app import LuxeApp


class DocumentCard(Card):
    """The document in the conversation. It follows the user's edits."""

    def __init__(self, ui: LuxeApp, question: Question) -> None:
        self.document = Document(
            ui, question.document, Path(question.document_file) if question.document_file else None
        )

    def paint(self, painter: Painter) -> list[Line]:
        bar = Text("▎", "plan")
        return painter.indent(paint_markdown(painter.inset(1), self.document.source), bar, bar)


class DocumentKeys(Vertical):
    """Goes round the question's own widget, and takes the keys that this has no use for."""

    DEFAULT_CSS = "DocumentKeys { height: auto; }"

    def __init__(self, ui: LuxeApp, card: DocumentCard, question_widget: Widget) -> None:
        super().__init__(question_widget)
        self._ui, self._card = ui, card

    def on_descendant_focus(self) -> None:
        editing = " · ctrl+g edits it" if self._card.document.path else ""
        self._ui.panel.border_subtitle = f"pgup pgdn scroll the plan · {FULL_SCREEN_KEY} full screen{editing}"

    def on_key(self, event: events.Key) -> None:
        if event.key in ("ctrl+g", FULL_SCREEN_KEY):
            event.stop()
            self._ui.start(self._open(in_editor=event.key == "ctrl+g"))

    async def _open(self, *, in_editor: bool) -> None:
        ui, card = self._ui, self._card
        await (card.document.edit() if in_editor else ui.visit(PlanPage(ui, card.document)))
        card.changed()
        ui.transcript.refresh()
