"""The lines that a phase has added."""

import re
from collections import Counter
from collections.abc import Iterator

from attrs import frozen

from luxe_core import one_line

from .work import Work

CODE = re.compile(r"\.(pyi?|[cm]?[jt]sx?|vue|svelte|rs|go|java|kt|scala|rb|php|p[lm]|t|cs|swift|c|cc|cpp|h|hpp|sh)$")
_LONGEST_LINE = 400  # a longer one is generated
_WINDOW = 4


@frozen
class Line:
    """An added line, without its indentation, and what stands around it."""

    path: str
    number: int
    text: str
    previous: str  # the line before it that is not blank
    onward: str  # this line and the next few, without blank ones

    @property
    def is_comment(self) -> bool:
        return bool(re.match(r"#(?!\[)|//|/\*|\* ", self.text))

    def __str__(self) -> str:
        return f"{self.path}:{self.number} (`{one_line(self.text, 100)}`)"


def added_lines(work: Work, paths: list[str]) -> Iterator[Line]:
    """A line that the phase took out of any of these files has only moved."""
    gone: Counter[str] = Counter()
    for path in paths:
        gone += _counted(work.old.text(path)) - _counted(work.new.text(path))
    for path in paths:
        old = _counted(work.old.text(path))
        lines = [(number, line.strip()) for number, line in enumerate(work.new.text(path).splitlines(), 1)]
        lines = [(number, text) for number, text in lines if text]
        for index, (number, text) in enumerate(lines):
            if old[text] > 0:  # it was in this file already
                old[text] -= 1
            elif gone[text] > 0:  # it has moved here
                gone[text] -= 1
            elif len(text) <= _LONGEST_LINE:
                onward = "\n".join(text[:_LONGEST_LINE] for _, text in lines[index : index + _WINDOW])
                yield Line(path, number, text, lines[index - 1][1] if index else "", onward)


def _counted(text: str) -> Counter[str]:
    return Counter(line.strip() for line in text.splitlines())
