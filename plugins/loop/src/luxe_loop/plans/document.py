"""A plan's lines and headings, with what code fences and comments hide.

This is more forgiving than CommonMark, under which a heading just after `<details>` or without its space is no
heading, and a line above `---` is one. Each of those would lose a phase, or cut one short.
"""

import re
from bisect import bisect_right
from itertools import accumulate

from attrs import frozen

_FENCE = re.compile(r"\s*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?!.*`)|~{3,})")
_HASHES = re.compile(r" {0,3}(#{1,6})(?:\s+|(?=(?i:phase|step|stage|task|milestone)))(.*)")
_UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})\s*")
_MAY_BE_UNDERLINED = re.compile(r"(?i)phase|\w+ \d+\b")
# A letter but x is a tag, as in spec-kit's "- [P] tasks can run in parallel".
_BOX = re.compile(
    r"\s*(?:>\s*)*(?:(?:[-*+]|\d+[.)]|#+)\s+[*_]*|(?=\[[ xX]\] ))"
    r"(?:\[(?P<mark>[xX]|\W?)\](?![(\[:])|(?P<sign>[☐⬜☑]))"
)
_OPTIONAL_BOX = re.compile(r"\s*[-*+] \[ \]\\?\*\s")  # Kiro's "- [ ]* 2.3", which a finished task may leave open


@frozen
class Heading:
    line: int  # counted from 0
    level: int
    text: str


@frozen
class Hidden:
    """A heading inside a code fence or a comment, which begins on line `opened`."""

    heading: Heading
    opened: int
    is_closed: bool


class Document:
    """`visible` and `headings` are by the index of their line, and leave out what is `hidden`."""

    def __init__(self, text: str) -> None:
        self.lines = [line.rstrip() for line in text.split("\n")]
        self.visible: dict[int, str] = {}
        self.headings: dict[int, Heading] = {}
        self.hidden: list[Hidden] = []
        self._scan()
        self._offsets = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self._heading_lines = list(self.headings)
        self._parents: dict[int, Heading | None] = {}
        self._ends: dict[int, int] = {}
        self._nest()

    def _scan(self) -> None:
        closing, opened = "", 0
        inside: list[Heading] = []
        for index, line in enumerate(self.lines):
            heading = self._heading_at(index)
            if closing:
                inside += [heading] if heading else []
                if re.search(closing, line):
                    self.hidden += (Hidden(one, opened, is_closed=True) for one in inside)
                    closing, inside = "", []
            elif fence := _FENCE.match(line):
                closing, opened = rf"^\s{{0,{fence.start(1) + 3}}}{fence[1]}+\s*$", index
            elif line.lstrip().startswith("<!--") and "-->" not in line:
                closing, opened = "-->", index
            else:
                self.visible[index] = line
                if heading:
                    self.headings[index] = heading
        self.hidden += (Hidden(one, opened, is_closed=False) for one in inside)

    def _heading_at(self, index: int) -> Heading | None:
        line = self.lines[index]
        if hashes := _HASHES.match(line):
            bare = hashes[2].rstrip("#")
            return Heading(index, len(hashes[1]), bare.rstrip() if bare.endswith(" ") else hashes[2])
        starts_a_paragraph = index == 0 or not self.lines[index - 1]
        if starts_a_paragraph and _MAY_BE_UNDERLINED.match(line) and index + 1 < len(self.lines):
            rule = _UNDERLINE.fullmatch(self.lines[index + 1])
            return Heading(index, 1 if "=" in rule[1] else 2, line) if rule else None
        return None

    def _nest(self) -> None:
        enclosing: list[Heading] = []
        for heading in self.headings.values():
            while enclosing and enclosing[-1].level >= heading.level:
                self._ends[enclosing.pop().line] = heading.line
            self._parents[heading.line] = enclosing[-1] if enclosing else None
            enclosing.append(heading)

    def parent(self, line: int) -> Heading | None:
        """The heading that a line, or another heading, stands under."""
        if line in self.headings:
            return self._parents[line]
        before = bisect_right(self._heading_lines, line)
        return self.headings[self._heading_lines[before - 1]] if before else None

    def section_over(self, line: int) -> str:
        """The text of the heading that a line stands under. It is empty if that is only the document's title."""
        parent = self.parent(line)
        is_the_title = parent and parent.level == 1 and parent.line == self._heading_lines[0]
        return parent.text if parent and not is_the_title else ""

    def end_of_section(self, line: int) -> int:
        """Where a heading's section ends. For any other line, where the section that holds it does."""
        heading = self.headings.get(line) or self.parent(line)
        if heading and heading.line == line:
            return self._ends.get(line, len(self.lines))
        after = bisect_right(self._heading_lines, line)
        for following in (self._heading_lines[index] for index in range(after, len(self._heading_lines))):
            if not heading or self.headings[following].level <= max(heading.level, 2):
                return following
        return len(self.lines)

    def boxes(self, lines: range) -> list[bool]:
        """For each check box on these lines, whether it is ticked. An open one that is optional does not count."""
        texts = (self.visible.get(index, "") for index in lines)
        matches = (_BOX.match(text) for text in texts if not _OPTIONAL_BOX.match(text))
        return [(match["mark"] or match["sign"] or " ") in "xX✓✔✅☑" for match in matches if match]

    def size(self, lines: range) -> int:
        """How many characters these lines hold."""
        return self._offsets[lines.stop] - self._offsets[lines.start]

    def text(self, lines: range) -> str:
        return "\n".join(self.lines[lines.start : lines.stop]).strip("\n")
