"""What a phase says of itself: what it comes after, which tests it may touch, and whether it is done."""

import re
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from attrs import evolve

from luxe_core import ConfigError
from luxe_core.checks import Phase

from . import words
from .document import Document
from .markers import whole_part
from .splitting import Section

_NOTHING = re.compile(r"(?i)(?:none|nothing|n/a|[-—–])(?:\s*[(,;—–-].*)?")
_REFERENCE = re.compile(r"(?i)[a-z]{0,4}-?\d[\w.-]*|[a-z]|[ivx]+")
_STEP_WORD = re.compile(rf"(?i)\b(?:{'|'.join(sorted(words.STEP))})s?(?![^\W\d])|#")
_DONE = r"(?:done|completed?|finished|shipped|implemented|merged)"
_DONE_IN_TITLE = re.compile(
    rf"(?i)[(\[]\W*{_DONE}\s*(?:[)\]—–-]|,? ?\d)"  # Parser (done), Parser [COMPLETED 2026-01-05]
    rf"|[—–|-] \W*{_DONE}\W*(?:\(.*\))?$"  # Parser — done
    r"|\[x\]`?$"  # Parser [x]
    r"|^#+ ~~.*~~$"  # struck through
)
_TICK = re.compile(rf"✅(?! *[a-z])|✅ *{_DONE}")  # but not in "Add ✅ reactions"
_DONE_AS_STATUS = re.compile(rf"(?i)\W*{_DONE}\W*(?:\(.*|\d.*)?")
_UNFINISHED = re.compile(r"(?i)partial|in progress|mostly|\bwip\b|\bnot\b|pending|remaining|⚠|🚧")


def values(document: Document, lines: range, key: str) -> Iterator[tuple[int, str]]:
    """What follows `KEY:` at the start of a line, in a list or in bold too, with the line's index."""
    pattern = re.compile(rf"(?i)[\s>*+_-]*(?:\d+\. *[*_]*)?{key}[*_]*\s*[:：](?:(?:\*\*|__|\*|_)(?=\s))?(.*)")
    for index in lines:
        if match := pattern.fullmatch(document.visible.get(index, "")):
            yield index, match[1].strip()


def globs_of_tests(document: Document, lines: range, key: str) -> tuple[str, ...]:
    """The globs of `Removes tests:` or `Changes tests:`, on its line or in a list below it."""
    globs: list[str] = []
    for index, value in values(document, lines, key):
        for text in [value] if value else _items_below(document, index):
            # A test's name may hold spaces, so each part counts both whole and word by word.
            globs += re.findall(r"`([^`]+)`", text) or [*text.split(","), *re.split(r"[,;\s]+", text)]
    cleaned = (glob.strip().removeprefix("./").rstrip("./") for glob in globs)
    return tuple(dict.fromkeys(glob for glob in cleaned if glob and glob.lower() != "none"))


def _items_below(document: Document, index: int) -> Iterator[str]:
    line = document.lines[index]
    is_an_item = re.match(r"(\s*)[-*+]\s", line)
    indent = len(is_an_item[1]) + 1 if is_an_item else 0
    while item := re.match(rf"\s{{{indent},}}[-*+]\s+(.*)", document.visible.get(index := index + 1, "")):
        yield item[1]


def is_ticked(document: Document, section: Section) -> bool:
    """True if every box is ticked. A phase without boxes may say that it is done in its heading or its status."""
    if boxes := [box for lines in (section.lines, *section.remarks) for box in document.boxes(lines)]:
        return all(boxes)
    first = document.lines[section.lines.start]
    if statuses := [value for _, value in values(document, section.lines, "status")]:
        return all(_DONE_AS_STATUS.fullmatch(status) and not _UNFINISHED.search(status) for status in statuses)
    if section.marker.form == "row":
        return any(_DONE_AS_STATUS.fullmatch(cell.strip()) or cell.strip() == "✅" for cell in first.split("|"))
    # Before the title, a tick may only be a picture for a phase about testing.
    says_done = _TICK.search(section.marker.title) or _DONE_IN_TITLE.search(first)
    return bool(says_done) and not _UNFINISHED.search(first)


class Dependencies:
    """Reads the `After:` lines of a plan's phases."""

    def __init__(self, document: Document, phases: Sequence[Phase], name: str) -> None:
        self._document, self._phases, self._name = document, phases, name
        self.notices: list[str] = []

    def resolve(self, sections: Sequence[Section]) -> list[Phase]:
        """The phases with `after` filled in. Raises `ConfigError` for an unknown phase or a circle."""
        resolved: list[Phase] = []
        unstated = set()
        for phase, section in zip(self._phases, sections, strict=True):
            after = self._stated(section)
            if after is None:
                after = [earlier.number for earlier in resolved]
                unstated.add(phase.number)
            resolved.append(evolve(phase, after=tuple(sorted(set(after)))))
        self._refuse_circles(resolved, unstated)
        return resolved

    def _stated(self, section: Section) -> list[int] | None:
        befores = [index for index, _ in values(self._document, section.lines, "before")]
        stated: list[int] | None = None
        for index, value in values(self._document, section.lines, "after"):
            if befores and befores[0] < index:
                befores.pop(0)  # the pair describes a change
                continue
            text = value or ", ".join(_items_below(self._document, index))
            if text and (numbers := self._numbers_in(text, index)) is not None:
                stated = (stated or []) + numbers
        return stated

    def _numbers_in(self, text: str, index: int) -> list[int] | None:
        plain = re.sub(r"[*_`\[\]]|\(.*?\)|<!--.*", "", text).strip(" .")
        if _NOTHING.fullmatch(plain):
            return []
        parts = [part.strip() for part in re.split(r"[,;&+、，]|\band\b", plain) if part.strip()]
        names = [name for part in parts for name in self._names_in(part)]
        is_prose = any(" " in name and not self._named(name) for name in names)
        if not names or is_prose:
            self.notices.append(
                f"Line {index + 1} begins with After: but is not a list of phases, so it is read as plain text."
            )
            return None
        for name in names:
            if not self._named(name):
                known = ", ".join(phase.label for phase in self._phases[:30])
                raise ConfigError(
                    f"{self._name}, line {index + 1}: After: names phase {name}, but there is no such phase. "
                    f"The plan has {known}."
                )
        return [number for name in names for number in self._named(name)]

    def _names_in(self, part: str) -> list[str]:
        if self._named(part):
            return [part]
        bare = re.sub(r"\s*(?:\bto\b|\bthrough\b|\.\.+|[–—-])\s*(?=\d)", "-", _STEP_WORD.sub("", part)).strip()
        bare = re.sub(r"(?::|\s[—–-]\s).*", "", bare).strip()  # "Phase 2: Parser"
        return bare.split() if all(map(_REFERENCE.fullmatch, bare.split())) else [bare]

    def _named(self, name: str) -> list[int]:
        """The phases that a label, a title or a range means. "2" means 2a and 2b, if there is no phase 2."""
        wanted = str(int(name)) if name.isdecimal() and len(name) < 10 else name.lower()
        labelled = [phase for phase in self._phases if phase.label.lower() == wanted]
        parts = [phase for phase in self._phases if whole_part(phase.label) == wanted]
        titled = [phase for phase in self._phases if phase.title.lower() == wanted]
        if found := labelled or parts or titled:
            return [phase.number for phase in found]
        first, dash, last = name.partition("-")
        if dash and first and last and (low := self._named(first)) and (high := self._named(last)):
            return [phase.number for phase in self._phases if low[0] <= phase.number <= high[-1]]
        return []

    def _refuse_circles(self, phases: Sequence[Phase], unstated: set[int]) -> None:
        try:
            TopologicalSorter({phase.number: phase.after for phase in phases}).prepare()
        except CycleError as error:
            circle = error.args[1][::-1]
            labels = {phase.number: phase.label for phase in phases}
            chain = ", which comes after ".join(f"phase {labels[number]}" for number in circle[1:])
            hint = "Change one of their After: lines."
            if silent := [number for number in circle if number in unstated]:
                hint = f"Phase {labels[silent[0]]} has no After: line, so it comes after every phase before it."
            raise ConfigError(
                f"{self._name}: the phases wait for each other in a circle: phase {labels[circle[0]]} comes after "
                f"{chain}. {hint}"
            ) from None
