"""Turning text into lines of cells. Nothing here parses markup."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import accumulate
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from luxe_core import printable

_NARROWEST = 8
_TAB_CELLS = 4


class Line(NamedTuple):
    """One row of the screen."""

    strip: Strip
    fill: Style = Style()  # paints the rest of the row
    margin: int = 0  # the cells at its start that a copy leaves out
    joint: str = "\n"  # what a copy puts before it: a line break, or the spaces that wrapping took out
    lead: str = ""  # what a copy has for the margin: a list's mark, or the tabs that indent code

    @property
    def text(self) -> str:
        """Without its margin."""
        return self.strip.crop(self.margin).text

    def padded(self, width: int) -> Strip:
        return self.strip.adjust_cell_length(width, self.fill)


BLANK = Line(Strip([]))


def end_of(text: str, cells: int) -> str:
    """As much of its end as fits. The end of a path tells it from others, and the end of an entry has the cursor."""
    if cell_len(text) <= cells:
        return text
    return "…" + set_cell_size(text[::-1], max(1, cells - 1))[::-1]


def styled(text: str, style: str = "") -> Text:
    """Outside text, made harmless."""
    return Text(printable(text), style)


def key_hints(keys: Mapping[str, str]) -> Text:
    return Text("  ").join(Text.assemble((key, "accent"), (f" {does}", "muted")) for key, does in keys.items())


def restyled(strip: Strip, start: int, end: int, style: Style) -> Strip:
    """With a style laid over the cells from `start` to `end`."""
    inside = Strip(Segment.apply_style(strip.crop(start, end), post_style=style))
    return Strip.join([strip.crop(0, start), inside, strip.crop(end)])


class Painter(NamedTuple):
    """Lays text out at one width."""

    console: Console
    width: int

    def inset(self, cells: int) -> Painter:
        return Painter(self.console, max(_NARROWEST, self.width - cells))

    def strip(self, text: Text) -> Strip:
        return Strip(Segment.apply_style(text.render(self.console), self.console.get_style(text.style or "none")))

    def row(self, left: Text, right: Text | None = None) -> Line:
        """One line, with `right` at its end. What does not fit is cut from `left`."""
        right = Text.assemble(" ", right) if right else Text()
        left = Text.assemble(left)
        left.truncate(max(1, self.width - right.cell_len), overflow="ellipsis", pad=bool(right))
        return Line(self.strip(left + right))

    def prose(self, text: Text) -> list[Line]:
        """Wrapped between words."""
        lines = []
        for source in _source_lines(text):
            joint, end, plain = "\n", 0, source.plain
            for row in source.wrap(self.console, self.width):
                lines.append(Line(self.strip(row), joint=joint))
                start = end = end + len(row)
                while plain[end : end + 1].isspace():
                    end += 1
                joint = plain[start:end]
        return lines

    def verbatim(self, text: Text) -> list[Line]:
        """Folded at the edge, with every space kept."""
        lines = []
        for source, plain in zip(_source_lines(text), text.plain.split("\n"), strict=True):
            rows: Iterable[Text] = [source]
            if source.cell_len > self.width:
                rows = source.divide(accumulate(map(len, chop_cells(source.plain, self.width)[:-1])))
            first, *rest = map(self.strip, rows)
            tabs = len(plain) - len(plain.lstrip("\t"))
            lines.append(Line(first, margin=min(tabs * _TAB_CELLS, first.cell_length), lead="\t" * tabs))
            lines += [Line(strip, joint="") for strip in rest]
        return lines

    def indent(self, lines: Iterable[Line], first: Text | str, rest: Text | str | None = None) -> list[Line]:
        """Put `first` before the first line, and `rest`, or as many spaces, before the others."""
        head = self.strip(Text.assemble(first))
        tail = self.strip(Text.assemble(" " * head.cell_length if rest is None else rest))
        return [
            line._replace(strip=(tail if number else head) + line.strip, margin=line.margin + head.cell_length)
            for number, line in enumerate(lines)
        ]

    def marked(self, mark: Text | str, text: Text) -> list[Line]:
        """Prose that hangs from a mark."""
        return self.indent(self.inset(Text.assemble(mark).cell_len).prose(text), mark)

    def tint(self, lines: Iterable[Line], name: str) -> list[Line]:
        style = self.console.get_style(name)
        return [line._replace(strip=line.strip.apply_style(style), fill=style) for line in lines]

    def quoted(self, lines: Iterable[Line], ink: str) -> list[Line]:
        """On a panel, behind a thick bar, as the user's own words are."""
        bar = Text("▌ ", ink)
        return self.tint(self.indent(lines, bar, bar), "panel")

    def list_row(self, left: Text, right: Text | None = None, *, is_current: bool) -> Line:
        """One row of a list. The current one has a pointer and a tint."""
        row = self.row(Text.assemble(("❯ " if is_current else "  ", "accent"), left), right)
        return self.tint([row], "chosen" if is_current else "none")[0]


def _source_lines(text: Text) -> Iterable[Text]:
    for line in text.split(allow_blank=True):
        line.expand_tabs(_TAB_CELLS)
        yield line


class Painted(Widget):
    """A widget that is as tall as the lines that it paints."""

    DEFAULT_CSS = "Painted { height: auto; }"

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._inks = console  # the palette's, which knows each ink by name
        self._painted: list[Line] = []
        self._painted_width: int | None = None

    def paint(self, painter: Painter) -> list[Line]:
        raise NotImplementedError

    def _lines(self, width: int) -> list[Line]:
        if self._painted_width != width:
            self._painted, self._painted_width = self.paint(Painter(self._inks, max(_NARROWEST, width))), width
        return self._painted

    def repaint(self) -> None:
        """Paint again. The screen is laid out again only if the height has changed."""
        width, before = self._painted_width, self._painted
        self._painted_width = None
        if width is None:
            self.refresh(layout=True)
        elif (after := self._lines(width)) != before:
            self.refresh(layout=len(after) != len(before))

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self._lines(width))

    def render_line(self, y: int) -> Strip:
        lines = self._lines(self.size.width)
        return (lines[y] if y < len(lines) else BLANK).padded(self.size.width)
