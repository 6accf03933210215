"""Finding a text in the cards, and showing where it is. Only the card of the current match is painted for it."""

import re
from bisect import bisect
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.style import Style
from textual.strip import Strip

from ..cards import Card, Folding
from ..paint import Line, restyled
from ..transcript import Place, Transcript


class _Mark(NamedTuple):
    """The cells of one line that a match covers. A match that is wrapped has several marks."""

    match: int  # its number among its card's
    start: int
    end: int


class _Matches:
    """Where a text is in a card's lines, which are read as a copy would give them."""

    def __init__(self, lines: list[Line], wanted: str) -> None:
        self.lines = lines
        self._texts = [line.text for line in lines]
        pieces = [line.joint + text for line, text in zip(lines, self._texts, strict=True)]
        self._ends = list(accumulate(map(len, pieces)))
        self.spans = [match.span() for match in re.finditer(re.escape(wanted), "".join(pieces), re.IGNORECASE)]
        self._span_ends = [end for _, end in self.spans]

    def line_of(self, match: int) -> int:
        return bisect(self._ends, self.spans[match][0])

    def marks(self, line: int) -> list[_Mark]:
        text, margin, marks = self._texts[line], self.lines[line].margin, []
        offset = self._ends[line] - len(text)
        for match in range(bisect(self._span_ends, offset), len(self.spans)):
            start, end = (max(0, position - offset) for position in self.spans[match])
            if start >= len(text):
                break
            marks.append(_Mark(match, margin + cell_len(text[:start]), margin + cell_len(text[:end])))
        return marks


class Finder:
    """One search, through the cards that there were when it began. It ignores case."""

    def __init__(self, console: Console, transcript: Transcript, cards: list[Card]) -> None:
        self._transcript, self._live_cards, self._cards = transcript, cards, cards[:]
        self._current_style = console.get_style("accent") + Style(reverse=True, bold=True)
        self._other_style = console.get_style("accent") + console.get_style("chosen") + Style(underline=True)
        self._wanted = ""
        self._totals: Sequence[int] = ()  # of the matches up to and including each card
        self._matches: dict[Card, _Matches] = {}
        self._shown: tuple[Card, int] | None = None  # the current match, by its number in its card's lines
        self._opened: Folding | None = None  # to show that match
        self.current = 0

    @cached_property
    def _texts(self) -> list[str]:
        """Gathered at the first letter, so that the search opens at once."""
        painter = self._transcript.painter
        return [card.searchable(painter).lower() for card in self._cards]

    @property
    def total(self) -> int:
        return self._totals[-1] if self._totals else 0

    def find(self, wanted: str) -> None:
        """Start from the latest match."""
        self._wanted, self._matches = wanted.lower(), {}
        self._totals = list(accumulate(text.count(self._wanted) for text in self._texts)) if wanted else ()
        self.current = self.total - 1
        self._show()

    def step(self, by: int) -> None:
        if self.total:
            self.current = (self.current + by) % self.total
            self._show()

    def _show(self) -> None:
        index = bisect(self._totals, self.current)
        card = self._cards[index] if self.total else None
        if self._opened and self._opened is not card:
            self._opened.set_open(False)
            self._opened = None
        self._shown = None
        self._transcript.refresh()
        if card is None or card not in self._live_cards:
            return
        earlier = self._totals[index - 1] if index else 0
        hides_some = len(self._matches_in(card).spans) < self._totals[index] - earlier
        if isinstance(card, Folding) and not card.is_open and hides_some:
            card.set_open(True)
            self._opened = card
        matches = self._matches_in(card)
        match = min(self.current - earlier, len(matches.spans) - 1)  # Markdown's own signs are not painted
        self._shown = (card, match)
        line = matches.line_of(match) if matches.spans else 0
        self._transcript.bring_into_view(Place(self._live_cards.index(card), line))

    def _matches_in(self, card: Card) -> _Matches:
        lines = card.lines(self._transcript.painter)
        if card not in self._matches or self._matches[card].lines is not lines:
            self._matches[card] = _Matches(lines, self._wanted)
        return self._matches[card]

    def decorate(self, place: Place, strip: Strip) -> Strip:
        if not self.total or place.line < 0 or place.card >= len(self._live_cards):
            return strip
        card = self._live_cards[place.card]
        for match, start, end in self._matches_in(card).marks(place.line):
            style = self._current_style if (card, match) == self._shown else self._other_style
            strip = restyled(strip, start, end, style)
        return strip
