"""Reading a patch in OpenAI's format: `*** Begin Patch`, a section for each file, and `*** End Patch`."""

import re
from typing import NamedTuple

from attrs import Factory, define

from luxe_core import ToolError, one_line

_BEGIN, _END, _END_OF_FILE = "*** Begin Patch", "*** End Patch", "*** End of File"
_HEADER = re.compile(r"\*\*\* (Add|Update|Delete) File: *(\S.*?)\s*")
_MOVE = re.compile(r"\*\*\* Move to: *(\S.*?)\s*")
_LINE_NUMBERS = re.compile(r"-\d+(,\d+)? \+\d+(,\d+)? @@.*")  # as in a unified diff. Models miscount them.
_EXAMPLE = f"{_BEGIN}\n*** Update File: app.py\n@@ def greet():\n context\n-old line\n+new line\n{_END}"


class Line(NamedTuple):
    """A line of a hunk. Its mark is a space for context, `-` if it goes, and `+` if it comes."""

    mark: str
    text: str


@define
class Hunk:
    """One place where a file changes."""

    # What follows each `@@`: lines of the file, such as a class and then its method, that the hunk comes after.
    anchors: list[str] = Factory(list)
    lines: list[Line] = Factory(list)
    ends_file: bool = False

    @property
    def old(self) -> str:
        return "".join(f"{text}\n" for mark, text in self.lines if mark != "+")

    @property
    def new(self) -> str:
        return "".join(f"{text}\n" for mark, text in self.lines if mark != "-")


@define
class Section:
    """What a patch does to one file. The lines of an added file are its one hunk."""

    action: str  # Add, Update or Delete
    name: str
    new_name: str = ""
    hunks: list[Hunk] = Factory(list)


def parse_patch(patch: str) -> list[Section]:
    bodies: list[tuple[Section, list[str]]] = []
    for line in _inside_envelope(patch):
        # Within a file's section, a line that starts with a space is context, whatever it looks like.
        if header := _HEADER.fullmatch(line if bodies else line.strip()):
            bodies.append((Section(action=header[1], name=header[2]), []))
        elif bodies:
            bodies[-1][1].append(line)
        elif line.strip():
            raise _malformed(f'"{one_line(line, 80)}" stands where a file\'s header should')
    if not bodies:
        raise _malformed("It names no file")
    for section, lines in bodies:
        _read_body(section, lines)
    return [section for section, _ in bodies]


def _inside_envelope(patch: str) -> list[str]:
    """The lines between the two markers. Models put code fences or a shell's here-document around those."""
    lines = patch.replace("\r\n", "\n").split("\n")
    stripped = [line.strip() for line in lines]
    if _BEGIN not in stripped:
        raise _malformed(f"It has no line {_BEGIN}")
    if _END not in stripped:
        raise _malformed(f"It has no line {_END}, so it may have been cut off")
    first = stripped.index(_BEGIN)
    last = max(index for index, line in enumerate(stripped) if line == _END)
    if any(_HEADER.fullmatch(line) for line in lines[:first] + lines[last:]):
        raise _malformed(f"A file's section is outside {_BEGIN} and {_END}")
    return [line for line in lines[first + 1 : last] if line.rstrip() not in (_BEGIN, _END)]


def _read_body(section: Section, lines: list[str]) -> None:
    while lines and not lines[-1]:
        lines.pop()
    if section.action == "Update":
        _read_hunks(section, lines)
    elif section.action == "Add":
        if stray := next((line for line in lines if line and not line.startswith("+")), None):
            raise _malformed(f'Each line of the new {section.name} must start with +, unlike "{one_line(stray, 80)}"')
        section.hunks = [Hunk(lines=[Line("+", line[1:]) for line in lines])]
    elif any(line.strip() and not line.startswith(("-", "@@")) for line in lines):
        raise _malformed(f"Nothing follows the header that deletes {section.name}")


def _read_hunks(section: Section, lines: list[str]) -> None:
    if lines and (move := _MOVE.fullmatch(lines[0])):
        section.new_name, lines = move[1], lines[1:]
    hunks = [Hunk()]
    for line in lines:
        if line.startswith("@@"):
            if hunks[-1].lines:
                hunks.append(Hunk())
            anchor = line.removeprefix("@@").strip()
            if anchor.strip("@") and not _LINE_NUMBERS.fullmatch(anchor):
                hunks[-1].anchors.append(anchor.removesuffix(" @@"))
        elif line.rstrip() == _END_OF_FILE:
            hunks[-1].ends_file = True
        elif line.startswith((" ", "-", "+")):
            hunks[-1].lines.append(Line(line[0], line[1:]))
        elif not line:  # an empty line of context that lost its space, or a gap before a hunk
            if hunks[-1].lines:
                hunks[-1].lines.append(Line(" ", ""))
        elif not line.startswith("\\ No newline"):
            raise _malformed(f'In {section.name}, "{one_line(line, 80)}" must start with a space, - or +')
    section.hunks = [hunk for hunk in hunks if hunk.lines]
    if not section.new_name and all(hunk.old == hunk.new for hunk in section.hunks):
        raise _malformed(f"It changes nothing in {section.name}")


def _malformed(problem: str) -> ToolError:
    return ToolError(f"The patch was not applied. {problem}. A patch looks like this:\n{_EXAMPLE}")
