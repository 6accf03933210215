"""The lines that could begin a phase: "## Phase 2a: Parser", "**Step 3**", "- [ ] 4. Add tests", "| M5 | … |"."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from attrs import frozen

from . import words
from .document import Document, Heading

# "## Step 1", "**Step 1**", "- [ ] 1.", a plain list's "1.", and a table's "| 1 |"
Form = Literal["heading", "line", "box", "item", "row"]

_LONGEST_NAME = 400  # of a line, only so much is read for a name
_SEPARATORS = " \t\u00a0*_:.)]-‐‑‒–—―−：、·|"
_DECORATION = re.compile(r"(?:\[.\]|:\w+:|\d\ufe0f?\u20e3|\[(?i:done|todo|wip|completed?)\]|[\W_])*")
_SECTION_NUMBER = re.compile(r"(?:\d+(?:\.\d+)*[.)]?|[A-Z][.)])\s+[\W_]*")
_NUMERIC = r"\d{1,9}(?!\d)(?:\.\d{1,9})*(?:\.?[a-z]{1,3}\d?(?![a-z]))?"
_SPELLED = "|".join(sorted(words.NUMBERS, key=len, reverse=True))
_LETTERED = r"(?-i:[IVX]{2,5}|[A-Z](?:\.?\d{1,3})*)(?![\w/'])"
_WORD = r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0e31-\u0e4e])+"  # with the marks of accents, Hindi and Thai
_UNSPACED_WORDS = "|".join(sorted((word for word in words.STEP if word[0] > "\u2e80"), key=len, reverse=True))
# Tried in order. Each gives the word, the label and the title.
_NAMES = [
    re.compile(f"(?i){pattern}(?P<title>.*)")
    for pattern in (
        rf"(?P<word>{_UNSPACED_WORDS})\s*(?P<label>{_NUMERIC}|{_SPELLED}|{_LETTERED})",  # 阶段一
        rf"[第제]?\s*(?P<label>\d{{1,9}}|{_SPELLED})\s*(?P<word>{_UNSPACED_WORDS})",  # 第一阶段, 1단계
        rf"(?:user |giai )?(?P<word>{_WORD})[\s#№-]*(?P<label>{_NUMERIC})",  # Phase 2a, T001
        rf"(?P<word>[^\W\d_]+)\s+(?P<label>(?:{_SPELLED})\b|{_LETTERED})",  # Phase Two, Stage B
        rf"(?P<label>{_SPELLED}|\d{{1,9}})(?:\.|st|nd|rd|th)?\s+(?P<word>[^\W\d_]+)(?=\s*(?:[:(—–-]|$))",  # First step
    )
]
_NUMBERED = re.compile(r"(?P<label>\d{1,3}(?:\.\d{1,3})*[a-z]?|[A-Z](?=[.)] ))(?P<title>(?:[.):]|\s|、).*)")
_UNNUMBERED = [
    re.compile(rf"(?i){pattern}(?P<title>[*_]*\s*(?:[:：(—–].*|- .*|\W*))$")
    for pattern in (
        r"(?P<label>[^\W\d_]+)[ -](?P<word>[^\W\d_]+)",  # Final Phase: Tidy
        r"(?P<word>[^\W\d_]+) (?P<label>[^\W\d_]+)",  # Phase Final: Tidy
        r"(?P<word>[^\W\d_]+)(?P<label>)(?=\s*[:：—–])",  # Phase: Tidy
    )
]
_ITEM = re.compile(r" ?(?:[-*+]|(?P<number>\d{1,9})[.)])\s+(?P<box>\[.?\]\\?\*?\s+)?(?P<text>.*)")
_INDENTED_PHASE = re.compile(r"(?i) {1,3}phase \d")  # as in a plan that was pasted from a terminal
_STATUS = re.compile(r"(?i)\W*(?:done|completed?|pending|todo|planned|in progress|not started)\W*")


@frozen
class Marker:
    """A line that could begin a phase."""

    line: int
    form: Form
    level: int  # a heading's; for the other forms 0, or 1 in a list
    word: str  # "phase" or "step", in lower case. It is empty for a bare number.
    label: str  # as the plan writes it, such as "2a"
    title: str
    is_numbered: bool = True
    # The 1 of "Phase 2-1", which is a part of the label only if "Phase 2" alone would not tell it from another.
    suffix: str = ""


def find_markers(document: Document) -> list[Marker]:
    found: list[Marker] = []
    for index, line in document.visible.items():
        heading = document.headings.get(index)
        marker = of_heading(heading) if heading else _of_line(index, line[:_LONGEST_NAME])
        found += [marker] if marker else []
    return found + list(_of_tables(document))


def unnumbered_boxes(document: Document) -> list[Marker]:
    """The outermost check boxes, counted from 1. Each is named by its bold beginning, if it has one."""
    found: list[Marker] = []
    for index, line in document.visible.items():
        if (item := _ITEM.match(line[:_LONGEST_NAME])) and item["box"]:
            bold = re.match(r"\*\*(.+?):?\*\*", item["text"])
            found.append(Marker(index, "box", 1, "", str(len(found) + 1), bold[1] if bold else item["text"]))
    return found


def of_heading(heading: Heading) -> Marker | None:
    line, level, text = heading.line, heading.level, _undecorated(heading.text)
    section = _SECTION_NUMBER.match(text)
    after_section = _named(line, "heading", level, text[section.end() :]) if section else None
    if after_section and after_section.word in words.STEP:
        return after_section  # "3.1 Phase 1: Foundation"
    named, numbered = _named(line, "heading", level, text), _NUMBERED.match(text)
    if named and (not numbered or named.word in words.STAGE):  # "2. Feature: Orders" is the plain number 2
        return named
    if numbered:
        return Marker(line, "heading", level, "", _plain(numbered["label"]), _title(numbered["title"]))
    for pattern in _UNNUMBERED:
        match = pattern.match(text[:_LONGEST_NAME])
        if match and match["word"].lower() in words.STEP and match["label"].lower() not in words.ABOUT_PHASES:
            title = _title(match["title"])
            label = match["label"] or title
            return Marker(line, "heading", level, match["word"].lower(), label, title, is_numbered=False)
    return None


def _of_line(index: int, line: str) -> Marker | None:
    item = _ITEM.match(line)
    if not item and (not line or line[0] in " \t|>") and not _INDENTED_PHASE.match(line):
        return None
    text = _undecorated(item["text"] if item else line)
    named = _named(index, "box" if item and item["box"] else "line", 1 if item else 0, text)
    if item and item["box"]:
        if numbered := _NUMBERED.match(text):
            return Marker(index, "box", 1, "", _plain(numbered["label"]), _title(numbered["title"]))
        if named and (named.word in words.STEP or is_code(named)):
            return named
        return Marker(index, "box", 1, "", _plain(item["number"]), _title(text)) if item["number"] else None
    if not named or not (named.word in words.STEP or is_code(named)):
        return Marker(index, "item", 1, "", _plain(item["number"]), _title(text)) if item and item["number"] else None
    # A name is set off from its title, as a sentence such as "Step 2 needs the parser" is not.
    between = text.removesuffix(named.title) if text.endswith(named.title) else text
    return named if not named.title or re.search(r"[:：—–*.(-]", between) else None


def _of_tables(document: Document) -> Iterator[Marker]:
    """The rows of a table that has a column such as "Milestone", and a number or a name in its first."""
    word = ""
    for index, line in document.visible.items():
        if not line.startswith("|"):
            word = ""
            continue
        cells = [cell.strip(" *_`") for cell in line.strip().strip("|").split("|")]
        if not document.lines[index - 1].startswith("|"):
            word = next((cell.lower() for cell in cells[:3] if cell.lower() in words.COLUMN), "")
        elif word:
            first = _undecorated(cells[0])
            named = _named(index, "row", 0, first) or _named(index, "row", 0, f"{word} {first}")
            if named:
                titles = (cell for cell in cells[1:] if re.search(r"\w{3}", cell) and not _STATUS.fullmatch(cell))
                yield Marker(index, "row", 0, word, named.label, named.title or next(titles, ""))


def _named(line: int, form: Form, level: int, text: str) -> Marker | None:
    for pattern in _NAMES:
        if not (match := pattern.match(text)):
            continue
        word, label, title = match["word"].lower(), match["label"], match["title"]
        has_digits_after_word = label[0].isdecimal() and match.start("word") < match.start("label")
        if word not in words.STEP and (word in words.NOT_A_STEP or not has_digits_after_word):
            continue
        if word not in words.STEP and " " not in text[: match.end("label")]:
            label = text[: match.end("label")]  # a code, such as T001
        suffix = re.match(r"-(?:\d{1,3}|[A-Za-z])\b", title)
        return Marker(line, form, level, word, _plain(label), _title(title), suffix=suffix[0] if suffix else "")
    return None


def extents(document: Document, series: Sequence[Marker]) -> list[range]:
    """The lines that each marker of a series would give its phase."""
    following = [marker.line for marker in series[1:]] + [len(document.lines)]
    found = []
    for marker, next_start in zip(series, following, strict=True):
        end = marker.line + 1 if marker.form == "row" else min(document.end_of_section(marker.line), next_start)
        found.append(range(marker.line, end))
    return found


def is_code(marker: Marker) -> bool:
    """True for a name such as M1, T001 or US-003."""
    return bool(marker.word) and marker.label.lower().startswith(marker.word) and marker.label[0].isupper()


def whole_part(label: str) -> str:
    """The 2 of 2a or 2.5."""
    digits = re.match(r"\d+", label)
    return str(int(digits[0])) if digits else label


def _undecorated(text: str) -> str:
    decoration = _DECORATION.match(text)
    return text[decoration.end() :] if decoration else text


def _plain(label: str) -> str:
    """A whole number is written one way, whether the plan says 01, "One" or 一."""
    return str(int(label)) if label.isdecimal() else str(words.NUMBERS.get(label.lower(), label))


def _title(text: str) -> str:
    title = text.lstrip(_SEPARATORS).rstrip()
    bare = title.rstrip("*_")
    # Those marks close an emphasis that began before the title, unless it opens one itself, as `__init__` does.
    return title if title[len(bare) :] in bare else bare.rstrip()
