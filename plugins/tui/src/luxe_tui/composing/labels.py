"""A text field in which the label of a paste acts as one character. Half a label would stand for nothing."""

import re
from collections.abc import Iterator

from rich.style import Style
from rich.text import Text
from textual.document._document import Location
from textual.widgets.text_area import EditResult, Selection

from .field import Field
from .pastes import LABEL, Pastes


class LabelledField(Field):
    """The cursor steps over a label, and a deletion takes it whole."""

    def __init__(self) -> None:
        self.pastes = Pastes()
        super().__init__()
        self.label_style = Style(bold=True)

    def _label_spans(self, row: int) -> Iterator[tuple[int, int]]:
        if self.pastes and row < self.document.line_count:
            yield from (label.span() for label in re.finditer(LABEL, self.document[row]) if label[0] in self.pastes)

    def _outside_labels(self, place: Location, *, forward: bool) -> Location:
        row, column = place
        for start, end in self._label_spans(row):
            if start < column < end:
                return row, end if forward else start
        return place

    def get_line(self, line_index: int) -> Text:
        line = super().get_line(line_index)
        for start, end in self._label_spans(line_index):
            line.stylize(self.label_style, start, end)
        return line

    def validate_selection(self, wanted: Selection) -> Selection:
        if not self.pastes:
            return wanted
        end = self._outside_labels(wanted.end, forward=wanted.end > self.selection.end)
        start = end if wanted.is_empty else self._outside_labels(wanted.start, forward=wanted.start > wanted.end)
        return Selection(start, end)

    def delete(self, start: Location, end: Location, *, maintain_selection_offset: bool = True) -> EditResult:
        first, last = sorted((start, end))
        first, last = self._outside_labels(first, forward=False), self._outside_labels(last, forward=True)
        return super().delete(first, last, maintain_selection_offset=maintain_selection_offset)
