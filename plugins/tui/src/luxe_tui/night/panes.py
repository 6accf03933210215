"""The lower part of the run's screen: the cards of up to four phases, or the report."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from itertools import zip_longest
from typing import TYPE_CHECKING

from rich.console import Console
from textual.app import ComposeResult
from textual.containers import Container
from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from luxe_core import Runs, one_line
from luxe_core.runs import PhaseView, ReportSection

from ..cards import Card, NoticeCard, ReplyCard
from ..feed import Feed
from ..markdown import MarkdownCard
from ..paint import BLANK, Line, Painter
from ..transcript import Transcript

if TYPE_CHECKING:
    from ..app import LuxeApp

MOST_PANES = 4
_MOST_CARDS = 2000
_TWO_ABREAST_FROM_COLUMNS = 120
_CRAMPED_BELOW_ROWS, _MOST_GISTS = 32, 12


class Gist(Card):
    """One line of a card: its first, or the latest of a reply that is still arriving."""

    stacks, height = True, 0

    def __init__(self, card: Card) -> None:
        self._card = card

    def lines(self, painter: Painter) -> list[Line]:
        card = self._card
        lines = card.lines(painter) or [BLANK]
        return lines[-1:] if isinstance(card, ReplyCard) and not card.whole else lines[:1]


class Pane(Transcript):
    """Cards under a title."""

    DEFAULT_CSS = """
    Pane { border-top: solid $border-blurred; border-title-color: $accent; border-title-style: bold; }
    """

    def __init__(self, console: Console, *, is_document: bool = False) -> None:
        super().__init__(console, is_document=is_document)
        self.display = False

    def name_it(self, title: str) -> None:
        self.border_title = Content(f" {one_line(title, 200)} ")


class PhasePane(Pane):
    """One phase's cards, as they come."""

    def __init__(self, ui: LuxeApp, runs: Runs) -> None:
        super().__init__(ui.palette.console)
        self._ui, self._runs = ui, runs
        self.is_cramped = False  # it has so few rows that each card gets one
        self._drawn: list[Line] = []  # the rows that are on the screen
        self.number: int | None = None
        self.feed = self._new_feed()
        self._reading: asyncio.Task[object] | None = None

    def _new_feed(self) -> Feed:
        """The agent is in another process. The app's own session says only what kinds its tools are."""
        return Feed(self._ui.conversation.session, shows_checklist=False)

    def turn_to(self, phase: PhaseView | None) -> None:
        self.display = phase is not None
        number = phase.number if phase else None
        if number == self.number:
            return
        self.number = number
        if self._reading:
            self._reading.cancel()
        if phase:
            self.name_it(f"{phase.label} {phase.title}")
            self.feed = self._new_feed()
            self.show([])
            self._reading = self._ui.start(self._read(phase.number))

    async def _read(self, number: int) -> None:
        feed = self.feed
        async with aclosing(self._runs.activity(number)) as batches:
            async for batch in batches:
                for event in batch:
                    feed.take(event)
                if len(feed.cards) > _MOST_CARDS:  # a new list, so that the view starts afresh
                    feed.cards = feed.cards[-_MOST_CARDS // 2 :]
                self.draw()

    def draw(self) -> None:
        cards: list[Card] = self.feed.cards or [NoticeCard("Nothing to show yet.")]
        if self.is_cramped:
            cards = [Gist(card) for card in cards[-_MOST_GISTS:]]
        if self._top or self._drag or not self._drawn:
            self.show(cards)
            return
        # Most tokens change one row, and drawing four whole panes for each would make the keys lag.
        self._cards = cards
        self._view = self._places()
        rows = map(self._line, self._view)
        changed = [y for y, (new, old) in enumerate(zip_longest(rows, self._drawn)) if new != old]
        if self._place_thumb() != self._thumb:
            self.refresh()
        elif changed:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        strips = super().render_lines(crop)
        self._drawn = [self._line(place) for place in self._view]
        return strips

    def on_unmount(self) -> None:
        if self._reading:
            self._reading.cancel()


class ReportPane(Pane):
    """The report, of which only the sections in view are laid out."""

    def __init__(self, console: Console) -> None:
        super().__init__(console, is_document=True)
        self._sections: Sequence[ReportSection] = ()
        self.name_it("Report")

    def fill(self, sections: Sequence[ReportSection]) -> None:
        if sections != self._sections:
            self._sections = sections
            cards: list[Card] = [MarkdownCard(section.markdown) for section in sections]
            self.show(cards)
            self.reveal(0)

    def clear(self) -> None:
        """Reading the report takes a moment, and the last one may no longer be true."""
        self._sections = ()
        self.show([NoticeCard("Reading the report…")])

    def go_to(self, phase: PhaseView | None) -> None:
        """To a phase's own section, or to the top if it has none."""
        found = (index for index, section in enumerate(self._sections) if phase and section.phase == phase.number)
        if self._sections:
            self.reveal(next(found, 0))


class Panes(Container):
    """The report, or else a grid of phases."""

    DEFAULT_CSS = "Panes { layout: grid; height: 1fr; }"

    def __init__(self, ui: LuxeApp, runs: Runs) -> None:
        super().__init__()
        self.report = ReportPane(ui.palette.console)
        self._phases = [PhasePane(ui, runs) for _ in range(MOST_PANES)]

    def compose(self) -> ComposeResult:
        yield self.report
        yield from self._phases

    @property
    def shown(self) -> list[Pane]:
        return [pane for pane in (self.report, *self._phases) if pane.display]

    @property
    def phase_numbers(self) -> list[int]:
        return [pane.number for pane in self._phases if pane.number is not None]

    def show_phases(self, phases: Sequence[PhaseView]) -> None:
        """With none, the report. A phase that is on the screen already keeps its pane."""
        wanted = {phase.number: phase for phase in phases[:MOST_PANES]}
        new = [phase for number, phase in wanted.items() if number not in self.phase_numbers]
        for pane in self._phases:
            if pane.number not in wanted:
                pane.turn_to(new.pop(0) if new else None)
        self.report.display = not phases
        if self.phase_numbers != sorted(self.phase_numbers):
            self._phases.sort(key=lambda pane: pane.number or 0)
            order: list[Widget] = [self.report, *self._phases]
            self.sort_children(key=order.index)
        self.arrange_for(*self.app.size)

    def arrange_for(self, columns: int, rows: int) -> None:
        shown = self.shown
        count = len(shown)
        is_abreast = count > 2 or (count == 2 and columns >= _TWO_ABREAST_FROM_COLUMNS)
        self.styles.grid_size_columns = 2 if is_abreast else 1
        for index, pane in enumerate(shown):
            pane.styles.column_span = 2 if count == 3 and index == 2 else 1
        is_cramped = count > 1 and rows < _CRAMPED_BELOW_ROWS
        for pane in self._phases:
            if pane.is_cramped != is_cramped:
                pane.is_cramped = is_cramped
                pane.draw()

    def toggle_details(self) -> None:
        for pane in self._phases:
            pane.feed.toggle_all()
            pane.refresh()
