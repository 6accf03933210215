"""Finding any of a great many known lines in a text, in time that does not grow with their number."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

_SHORTEST = 8  # shorter lines turn up everywhere
_SHORTEST_CUT = 20
# A line counts from its first word, which leaves out its indentation and a diff's sign.
_TELLING_PART = re.compile(r"\w.*[^\s,;\"']")
_START_OF_A_WORD = re.compile(r"\b\w|(?<=\\n)\w")
_INSIDE_A_WORD = re.compile(r"(?<=\w)\w")


class Sighting(NamedTuple):
    """Where a known line stands in a line of other text, and the file that it is known from."""

    start: int
    text: str
    file: str


class KnownLines:
    """Lines, each with the file that it is from."""

    def __init__(self) -> None:
        self.characters = 0  # in all of them
        self._files: dict[str, str] = {}
        self._lengths_by_opening: dict[str, set[int]] = {}
        self._in_order: list[str] = []
        self._is_sorted = True

    def add_text(self, text: str, file: str) -> None:
        for line in _TELLING_PART.findall(text):
            self.add(line, file)

    def add(self, line: str, file: str) -> None:
        if len(line) >= _SHORTEST and line not in self._files:
            self._files[line] = file
            self.characters += len(line)
            self._lengths_by_opening.setdefault(line[:_SHORTEST], set()).add(len(line))
            self._in_order.append(line)
            self._is_sorted = False

    def sightings(self, line: str) -> Iterator[Sighting]:
        """Each known line that is there whole, or that the end of `line` cuts short. They may overlap."""
        line = line.rstrip()
        for word in _START_OF_A_WORD.finditer(line):
            start = word.start()
            lengths = self._lengths_by_opening.get(line[start : start + _SHORTEST], ())
            for end in (start + length for length in lengths if start + length <= len(line)):
                if (file := self._files.get(line[start:end])) and not _INSIDE_A_WORD.match(line, end):
                    yield Sighting(start, line[start:end], file)
            may_be_cut = lengths and _SHORTEST_CUT <= len(line) - start < max(lengths)
            if may_be_cut and (file := self._file_of_line_starting(line[start:])):
                yield Sighting(start, line[start:], file)

    def _file_of_line_starting(self, opening: str) -> str | None:
        if opening.isidentifier():  # a setting's name gives nothing away
            return None
        if not self._is_sorted:
            self._in_order.sort()
            self._is_sorted = True
        at = bisect_left(self._in_order, opening)
        return next((self._files[line] for line in self._in_order[at : at + 1] if line.startswith(opening)), None)
