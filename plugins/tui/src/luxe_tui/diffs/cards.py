"""One file's diff as cards, so that only the part in view is highlighted and painted."""

from itertools import groupby

from rich.text import Text

from luxe_core import one_line, plural

from ..cards import Card
from ..diff_rows import DiffRow, diff_rows, gap_between_hunks, number_width, paint_diff
from ..paint import Line, Painter, styled
from .files import FileDiff

_ROWS_IN_A_CARD = 25
_LONGEST_ROW = 2000  # a minified file's one line would fill hundreds of screens


class Heading(Card):
    """The file's name, and what happened to it that its lines do not show."""

    def __init__(self, file: FileDiff) -> None:
        self._file = file

    def paint(self, painter: Painter) -> list[Line]:
        file = self._file
        status = file.status
        if status in ("renamed", "copied"):
            status = f"{status} from {one_line(file.old_name, 300)}"
        lines = painter.prose(Text.assemble((one_line(file.name, 300), "bold"), (f"  {status}", "muted")))
        remarks = list(file.remarks)
        if file.is_binary:
            remarks.append("It is a binary file, so it has no lines to show.")
        elif not file.hunks:
            remarks.append("It is empty." if status in ("added", "deleted") else "Its content is the same.")
        return lines + [line for remark in remarks for line in painter.prose(styled(remark, "muted"))]


class Rows(Card):
    """A few rows of one hunk."""

    continues = True

    def __init__(self, rows: list[DiffRow], digits: int, *, follows_a_gap: bool) -> None:
        self._rows, self._digits, self._follows_a_gap = rows, digits, follows_a_gap
        self.height = len(rows)

    def paint(self, painter: Painter) -> list[Line]:
        gap = [gap_between_hunks(painter, self._digits)] if self._follows_a_gap else []
        # A remark, such as "No newline at end of file", is no gap in the hunk, so each run is painted alone.
        runs = (list(run) for _, run in groupby(map(_shortened, self._rows), lambda row: bool(row.sign)))
        return gap + [line for run in runs for line in paint_diff(painter, run, digits=self._digits)]


def _shortened(row: DiffRow) -> DiffRow:
    if len(row.text) <= _LONGEST_ROW:
        return row
    return row._replace(text=f"{row.text[:_LONGEST_ROW]}… {plural(len(row.text) - _LONGEST_ROW, 'more character')}")


def cards_of(file: FileDiff) -> list[Card]:
    rows = list(diff_rows("\n".join([f"+++ b/{one_line(file.name, 300)}", *file.hunks, ""])))
    digits = number_width(rows)
    hunks = [list(hunk) for is_inside, hunk in groupby(rows, lambda row: bool(row.sign or row.text)) if is_inside]
    cards: list[Card] = [Heading(file)]
    for number, hunk in enumerate(hunks):
        for start in range(0, len(hunk), _ROWS_IN_A_CARD):
            cards.append(Rows(hunk[start : start + _ROWS_IN_A_CARD], digits, follows_a_gap=number > 0 and start == 0))
    return cards
