"""A unified diff as numbered rows, and those rows in colour."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

from rich.text import Text

from luxe_core import printable

from .code import highlight
from .paint import BLANK, Line, Painter

_HUNK = r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@"
# The ink of a line's number, and the tint behind the line.
_SIGNS = {"+": ("ok", "added"), "-": ("error", "removed"), " ": ("faint", "none")}


class DiffRow(NamedTuple):
    """A line in a hunk; or, with no `sign`, a line between hunks."""

    path: str
    sign: str
    number: int
    text: str


def is_diff(text: str) -> bool:
    return bool(re.search(rf"(?m)^\+\+\+ .*\n{_HUNK}", text))


def diff_rows(diff: str) -> Iterator[DiffRow]:
    """Hunks are read by their counts, since a removed `-- comment` looks like a file's header."""
    path = ""
    old_number = new_number = 0  # of the next line, in the file before and after
    old_left = new_left = 0  # how many lines of each the hunk has still to give
    for line in printable(diff).removesuffix("\n").split("\n"):
        sign = line[:1] or " "
        if (old_left > 0 or new_left > 0) and sign in _SIGNS:
            yield DiffRow(path, sign, old_number if sign == "-" else new_number, line[1:])
            if sign != "+":
                old_number, old_left = old_number + 1, old_left - 1
            if sign != "-":
                new_number, new_left = new_number + 1, new_left - 1
        elif hunk := re.match(_HUNK, line):
            old_number, old_left, new_number, new_left = (int(number or 1) for number in hunk.groups())
            yield DiffRow(path, "", 0, "")
        elif line.startswith(("--- ", "+++ ")):
            _, _, name = line.partition(" ")
            if name != "/dev/null":
                path = re.sub("^[ab]/", "", name).rstrip("\t")
        elif not line.startswith(("diff --git ", "index ", "new file mode", "deleted file mode")):
            yield DiffRow(path, "", 0, line)


def count_changes(rows: Iterable[DiffRow]) -> dict[str, Counter[str]]:
    """For each file, how many of its lines have each sign."""
    files: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        if row.sign:
            files[row.path][row.sign] += 1
    return dict(files)


def tally(added: int, removed: int) -> Text:
    counts = []
    if added:
        counts.append(Text(f"+{added}", "ok"))
    if removed:
        counts.append(Text(f"-{removed}", "error"))
    return Text(" ").join(counts)


def gap_between_hunks(painter: Painter, digits: int) -> Line:
    return painter.row(Text(f"{'⋮':>{digits + 1}}", "faint"))


def number_width(rows: Iterable[DiffRow]) -> int:
    """How many digits the highest line number has."""
    return len(str(max((row.number for row in rows), default=0)))


def paint_diff(painter: Painter, rows: list[DiffRow], *, name_files: bool = False, digits: int = 0) -> list[Line]:
    """`digits` is the width of the lines' numbers, where these rows must line up with others."""
    digits = digits or number_width(rows)
    lines: list[Line] = []
    last_path = None
    for (path, in_hunk), group in groupby(rows, lambda row: (row.path, bool(row.sign))):
        if not in_hunk:
            for row in group:
                if row.text:
                    lines += painter.prose(Text(row.text, "muted"))
            continue
        if path == last_path:
            lines.append(gap_between_hunks(painter, digits))
        elif name_files:
            if lines:
                lines.append(BLANK)
            lines.append(painter.row(Text(path, "bold")))
        last_path, hunk = path, list(group)
        code = highlight("\n".join(row.text for row in hunk), PurePath(path).suffix[1:])
        for row, text in zip(hunk, code.split(allow_blank=True), strict=True):
            ink, tint = _SIGNS[row.sign]
            if row.sign != " ":
                text.stylize(f"{tint}.code")
            gutter = Text(f" {row.number:>{digits}} {row.sign} ", ink)
            lines += painter.tint(painter.indent(painter.inset(len(gutter)).verbatim(text), gutter), tint)
    return lines
