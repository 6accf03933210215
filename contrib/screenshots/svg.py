"""A terminal's screen as an SVG picture that needs no particular font."""

from collections.abc import Iterator
from html import escape
from itertools import groupby
from typing import NamedTuple

from pyte.screens import Char, Screen

_WIDTH, _HEIGHT, _MARGIN = 9, 19, 16
_FONTS = "ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace"
# Fonts lack these or leave gaps between them, so they are drawn: each a path from the cell's top left corner.
_LINES = {
    "─": "m0 9.5h9",
    "━": "m0 8.5h9m-9 1h9m-9 1h9",
    "🧭": "m2 9.5a7 7 0 1 0 14 0a7 7 0 1 0-14 0m10.5-3.5l-2 5l-5 2l2-5z",
    "│": "m4.5 0v19",
    "╭": "m9 9.5q-4.5 0-4.5 4.5v5",
    "╮": "m0 9.5q4.5 0 4.5 4.5v5",
    "╰": "m9 9.5q-4.5 0-4.5-4.5v-5",
    "╯": "m0 9.5q4.5 0 4.5-4.5v-5",
}
_BLOCKS = {"▌": "h4v19h-4", "▐": "m5 0h4v19h-4", "█": "h9v19h-9", "▀": "h9v9.5h-9", "▄": "m0 9.5h9v9.5h-9"}


class Scheme(NamedTuple):
    paper: str
    ink: str


DARK, LIGHT = Scheme("#16181d", "#dfe2e7"), Scheme("#fbfbfa", "#1f2328")


def _look(cell: Char, scheme: Scheme) -> tuple[str, str, str]:
    """Ink, paper and font attributes."""
    ink = scheme.ink if cell.fg == "default" else f"#{cell.fg}"
    paper = scheme.paper if cell.bg == "default" else f"#{cell.bg}"
    font = ' font-weight="bold"' * cell.bold + ' font-style="italic"' * cell.italics
    return (paper, ink, font) if cell.reverse else (ink, paper, font)


def _row(cells: list[Char], top: int, scheme: Scheme) -> Iterator[str]:
    for (ink, paper, font), group in groupby(enumerate(cells), lambda item: _look(item[1], scheme)):
        run = [(column * _WIDTH, cell.data) for column, cell in group]
        if paper != scheme.paper:
            size = f'width="{len(run) * _WIDTH}" height="{_HEIGHT}" shape-rendering="crispEdges"'
            yield f'<rect x="{run[0][0]}" y="{top}" {size} fill="{paper}"/>'
        if path := "".join(f"M{x} {top}{_LINES[glyph]}" for x, glyph in run if glyph in _LINES):
            yield f'<path d="{path}" stroke="{ink}" fill="none"/>'
        if path := "".join(f"M{x} {top}{_BLOCKS[glyph]}" for x, glyph in run if glyph in _BLOCKS):
            yield f'<path d="{path}" fill="{ink}"/>'
        for is_word, letters in groupby(run, lambda item: bool(item[1].strip()) and item[1] not in _LINES | _BLOCKS):
            if is_word:
                places, glyphs = zip(*letters, strict=True)
                yield f'<text x="{places[0]}" y="{top + 14}" fill="{ink}"{font}>{escape("".join(glyphs))}</text>'


def draw(screen: Screen, scheme: Scheme) -> str:
    width, height = screen.columns * _WIDTH + 2 * _MARGIN, screen.lines * _HEIGHT + 2 * _MARGIN
    rows = ([screen.buffer[y][x] for x in range(screen.columns)] for y in range(screen.lines))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}">',
            f'<rect width="{width}" height="{height}" rx="10" fill="{scheme.paper}" stroke="#8886"/>',
            f'<g transform="translate({_MARGIN} {_MARGIN})" font-family="{_FONTS}" font-size="15">',
            *("".join(_row(cells, y * _HEIGHT, scheme)) for y, cells in enumerate(rows)),
            "</g></svg>\n",
        ]
    )
