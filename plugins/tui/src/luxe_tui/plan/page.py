"""The plan on a screen of its own, with its headings beside it where there is room."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal

from luxe_core import LuxeError, PlanFiles, explain, one_line, plural

from ..cards import Card, NoticeCard
from ..listing import Bar, Listing
from ..markdown import MarkdownCard, Section, split_at_headings
from ..page import Page
from ..paint import key_hints
from ..transcript import Transcript
from . import FULL_SCREEN_KEY
from .document import Document

if TYPE_CHECKING:
    from ..app import LuxeApp

_OUTLINE_FROM_COLUMNS = 110


async def show_plan(ui: LuxeApp, name: str) -> None:
    places = ui.luxe.service(PlanFiles)
    usual = places.plan if places else None
    if not (path := ui.luxe.resolve(name.removeprefix("@")) if name else usual):
        raise LuxeError("No file is set as the plan. Name one, as in /show-plan docs/plan.md")
    document = Document(ui, "", path)
    document.read()
    await ui.visit(PlanPage(ui, document))


def _describe(section: Section, _width: int) -> tuple[Text, Text]:
    return Text("  " * max(0, section.level - 2) + one_line(section.title or "(start)")), Text()


class PlanPage(Page[None]):
    """A document to read and to edit. The outline follows the scrolling, and choosing a heading goes there."""

    DEFAULT_CSS = """
    PlanPage > Horizontal { height: 1fr; border-top: solid $border-blurred; border-bottom: solid $border-blurred; }
    PlanPage Listing { width: 28%; height: 100%; border-right: solid $border-blurred; }
    PlanPage Transcript { width: 1fr; }
    """

    def __init__(self, ui: LuxeApp, document: Document) -> None:
        super().__init__()
        self._ui, self._document, console = ui, document, ui.palette.console
        self._heading, self._hints = Bar(console), Bar(console)
        self._text = Transcript(console, is_document=True)
        self._outline = Listing(console, _describe, self._go_to_the_heading)

    def compose(self) -> ComposeResult:
        yield self._heading
        yield Horizontal(self._outline, self._text)
        yield self._hints

    def on_mount(self) -> None:
        self._outline.display = self.app.size.width >= _OUTLINE_FROM_COLUMNS
        self._fill()

    def on_resize(self, event: events.Resize) -> None:
        self._outline.display = event.size.width >= _OUTLINE_FROM_COLUMNS

    def _fill(self) -> None:
        document = self._document
        sections = split_at_headings(document.source)
        cards: list[Card] = [MarkdownCard(section.source) for section in sections]
        self._text.show(cards or [NoticeCard("It is empty.")])
        self._outline.offer(sections, self._outline.index)
        length = Text(plural(len(document.source.splitlines()), "line"), "muted")
        self._heading.say(Text(one_line(document.name), "bold"), length)
        editing = {"ctrl+g": "edit"} if document.path else {}
        self._hints.say(key_hints({"↑↓": "scroll", "←→": "heading", "space": "read on", **editing, "esc": "back"}))

    def _go_to_the_heading(self) -> None:
        self._text.reveal(self._outline.index)

    async def _edit(self) -> None:
        try:
            await self._document.edit()
        except (LuxeError, OSError) as error:
            self._hints.say(Text(one_line(explain(error), 300), "literal"))
        else:
            self._fill()

    def on_key(self, event: events.Key) -> None:
        match key := event.key:
            case "right" | "tab":
                self._outline.step(1)
            case "left" | "shift+tab":
                self._outline.step(-1)
            case "home" | "ctrl+home" | "g":
                self._outline.offer(self._outline.items, 0)
            case "end" | "ctrl+end" | "G":
                self._outline.offer(self._outline.items, len(self._outline.items))
                self._text.follow()
            case "ctrl+g" | "e":
                self._ui.start(self._edit())
            case _ if key in ("q", FULL_SCREEN_KEY):
                self.action_leave()
            case _ if self._text.scroll_as_a_pager(key):
                self._outline.index = self._text.top_card
                self._outline.refresh()
