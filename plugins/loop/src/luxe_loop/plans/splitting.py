"""Choosing which markers begin the plan's phases, and where each phase ends.

Headings that say "Phase" decide wherever there are several. Otherwise each series of like markers is a candidate,
and the one that accounts for the most of the plan wins.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from attrs import Factory, define, evolve

from luxe_core import ConfigError

from . import words
from .document import Document
from .markers import Marker, is_code, whole_part

_LEAST_SHARE = 0.1  # of a plan's lines: a few steps in a corner of it are a recipe or a flow, and not its phases


@define
class Section:
    """A phase's lines. `remarks` are sections elsewhere that say more about the same phase."""

    marker: Marker
    lines: range
    remarks: list[range] = Factory(list)


def split(document: Document, markers: Sequence[Marker], name: str) -> list[Section]:
    """The phases in the order of the text. There are none if the plan is to be worked on as a whole."""
    starts = _choose(document, markers)
    if not starts:
        return []
    starts = _told_apart(_with_siblings(document, starts, markers))
    return _without_group_headings(document, _without_repeats(document, _sections(document, starts), name))


def _choose(document: Document, markers: Sequence[Marker]) -> list[Marker]:
    series: dict[tuple[str, str, int], list[Marker]] = defaultdict(list)
    for marker in markers:
        if marker.is_numbered:
            is_named_heading = marker.form == "heading" and marker.word
            series[marker.form, marker.word, 0 if is_named_heading else marker.level].append(marker)
    candidates = [_at_one_level(document, one) if one[0].form == "heading" else one for one in series.values()]
    candidates = [_outermost(one) if one[0].form == "box" else one for one in candidates]
    phases = [one for one in candidates if one[0].form == "heading" and one[0].word in words.PHASE]
    if several := [one for one in phases if len(one) > 1]:
        return max(several, key=lambda one: (one[0].word == "phase", len(one)))
    scored = [(_weight(document, one) * _share(document, one), one) for one in candidates if len(one) > 1]
    score, best = max(scored, key=lambda pair: pair[0], default=(0.0, []))
    # A lone phase is the whole plan unless it is the document's title, or a small part beside the steps.
    if phases and (not score or (phases[0][0].level > 1 and _share(document, phases[0]) >= score)):
        return phases[0]
    if score:
        return best
    unnumbered = [marker for marker in markers if not marker.is_numbered and marker.word in words.PHASE]
    return unnumbered if len(unnumbered) > 1 else []


def _at_one_level(document: Document, named: list[Marker]) -> list[Marker]:
    """At another level a heading is the document's title, or a part of a phase, unless its number is new."""
    counts = Counter(marker.level for marker in named)
    main = max(counts, key=lambda level: (level == 2 and counts[2] >= counts[1], counts[level], -level))
    numbers = {whole_part(marker.label) for marker in named if marker.level == main}
    chosen: list[Marker] = []
    for marker in named:
        is_new = marker.level > 1 and marker.label.isdecimal() and marker.label not in numbers
        is_inside = bool(chosen) and marker.line < document.end_of_section(chosen[-1].line)
        is_part_of_its_own = marker.level > 1 and not is_inside and whole_part(marker.label) not in numbers
        if marker.level == main or is_new or is_part_of_its_own:
            chosen.append(marker)
            numbers.add(marker.label)
    return chosen


def _outermost(boxes: list[Marker]) -> list[Marker]:
    """Item 2.1 is a part of item 2, indented or not."""
    labels = {marker.label for marker in boxes}
    return [one for one in boxes if "." not in one.label or one.label.partition(".")[0] not in labels]


def _share(document: Document, series: Sequence[Marker]) -> float:
    return sum(len(section.lines) for section in _sections(document, series)) / len(document.lines)


def _weight(document: Document, series: Sequence[Marker]) -> float:
    """How surely a series is the plan's steps, as a factor on its share of the lines."""
    first = series[0]
    if len({marker.label for marker in series}) < 2 or _most(series, words.REMARK):
        return 0
    is_strong_word = first.word in words.PHASE or first.word in ("stage", "milestone", "sprint")
    if _share(document, series) < _LEAST_SHARE and not (is_strong_word or _is_under_work(document, first)):
        return 0
    if first.form == "row":
        return 0.5
    if first.form != "heading" or first.word in words.STEP:
        return 3 if is_strong_word and first.form == "heading" else 1
    if first.word:
        counts_up = re.search(r"(?<!\d)0*[01]\b", first.label) and not _most(series, words.CHAPTER)
        return 0.7 if counts_up or is_code(first) else 0
    return 0.4 if _numbered_headings_are_steps(document, series) else 0


def _numbered_headings_are_steps(document: Document, series: Sequence[Marker]) -> bool:
    """The heading "1. Overview" begins a chapter, and "1. Add the parser" a step."""
    with_boxes = sum(bool(document.boxes(section.lines)) for section in _sections(document, series))
    if with_boxes * 2 > len(series):
        return True
    chapters = sum(bool(words.CHAPTER.match(marker.title)) for marker in series)
    if chapters * 5 > len(series) or len({marker.label for marker in series}) < len(series):
        return False
    parent = document.parent(series[0].line)
    return not parent or parent.level == 1 or _is_under_work(document, series[0])


def _is_under_work(document: Document, marker: Marker) -> bool:
    parent = document.parent(marker.line)
    return bool(parent and parent.level > 1 and words.WORK.search(parent.text))


def _most(series: Sequence[Marker], title: re.Pattern[str]) -> bool:
    return sum(bool(title.match(marker.title)) for marker in series) * 2 > len(series)


def _with_siblings(document: Document, starts: list[Marker], markers: Sequence[Marker]) -> list[Marker]:
    """Add the headings of the same rank that go on where the others end: "Final Phase", or "Step 3" after Phase 2."""
    first = starts[0]
    if first.form != "heading":
        return starts
    taken = {line for section in _sections(document, starts) for line in section.lines}
    parents = {document.parent(marker.line) for marker in starts}
    last = max((int(marker.label) for marker in starts if marker.label.isdecimal()), default=-2)
    added = []
    for marker in markers:
        if marker.form != "heading" or marker.line in taken or marker.line < first.line:
            continue
        if marker.level != first.level or document.parent(marker.line) not in parents:
            continue
        if marker.is_numbered and marker.word in words.STEP and marker.label == str(last + 1):
            added.append(marker)
            last += 1
        elif not marker.is_numbered and (marker.word == first.word or marker.word in words.PHASE):
            added.append(marker)
    return sorted(starts + added, key=lambda marker: marker.line)


def _told_apart(starts: list[Marker]) -> list[Marker]:
    counts = Counter(marker.label for marker in starts)
    return [
        evolve(
            marker, label=marker.label + marker.suffix, title=marker.title[len(marker.suffix) - 1 :].lstrip(" :.-—–")
        )
        if marker.suffix and counts[marker.label] > 1 and not words.REMARK.match(marker.title)
        else marker
        for marker in starts
    ]


def _sections(document: Document, starts: Sequence[Marker]) -> list[Section]:
    following = [marker.line for marker in starts[1:]] + [len(document.lines)]
    sections = []
    for marker, next_start in zip(starts, following, strict=True):
        end = marker.line + 1 if marker.form == "row" else min(document.end_of_section(marker.line), next_start)
        sections.append(Section(marker, range(marker.line, end)))
    return sections


def _without_repeats(document: Document, sections: list[Section], name: str) -> list[Section]:
    """A second section with a phase's label says more about it, or is a step of another list, or is a mistake."""
    kept: list[Section] = []
    by_label: dict[str, Section] = {}
    for section in sections:
        marker = section.marker
        earlier = by_label.get(marker.label.lower())
        if earlier and _is_about_the_same_phase(document, earlier.marker, marker):
            if len(section.lines) > len(earlier.lines) and not words.REMARK.match(marker.title):
                earlier.marker, earlier.lines, section.lines = marker, section.lines, earlier.lines
            earlier.remarks.append(section.lines)
            continue
        if earlier and words.LATER.match(marker.title):
            continue
        is_in_one_list = earlier and document.parent(earlier.marker.line) == document.parent(marker.line)
        if earlier and is_in_one_list and (marker.form, marker.word) == ("heading", "phase"):
            raise ConfigError(
                f"{name}: phase {marker.label} appears twice, on line {earlier.marker.line + 1} and line "
                f"{marker.line + 1}. Give each phase its own number."
            )
        kept.append(section)
        by_label[marker.label.lower()] = section
    return kept


def _is_about_the_same_phase(document: Document, one: Marker, other: Marker) -> bool:
    if words.REMARK.match(one.title) or words.REMARK.match(other.title):
        return True
    parents = [document.parent(marker.line) for marker in (one, other)]
    if parents[0] == parents[1]:
        return False
    if any(parent and parent.level > 1 and words.RECAP.search(parent.text) for parent in parents):
        return True
    return SequenceMatcher(None, one.title.lower()[:80], other.title.lower()[:80]).ratio() >= 0.5


def _without_group_headings(document: Document, sections: list[Section]) -> list[Section]:
    """An empty "Phase 2" just above "Phase 2a" is only the name of a group."""
    kept = []
    for section, following in zip(sections, [*sections[1:], None], strict=True):
        label = section.marker.label
        heads_the_next = following and label != following.marker.label and label == whole_part(following.marker.label)
        if not heads_the_next or document.text(section.lines[1:]):
            kept.append(section)
    return kept
