"""Cutting a plan into the sections that are its phases."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from attrs import Factory, define, evolve

from luxe_core import ConfigError

from . import words
from .choosing import choose
from .document import Document, Heading
from .markers import Marker, extents, whole_part


@define
class Section:
    """A phase's lines. `remarks` are sections elsewhere that say more about the same phase."""

    marker: Marker
    lines: range
    remarks: list[range] = Factory(list)


def split(document: Document, markers: Sequence[Marker], name: str) -> list[Section]:
    """The phases in the order of the text. There are none if the plan is to be worked on as a whole."""
    starts = choose(document, markers)
    if not starts:
        return []
    starts = _told_apart(_with_siblings(document, starts, markers))
    starts = _named_after_their_groups(document, starts, markers)
    sections = [Section(marker, lines) for marker, lines in zip(starts, extents(document, starts), strict=True)]
    return _without_group_headings(document, _without_repeats(document, sections, name))


def _with_siblings(document: Document, starts: list[Marker], markers: Sequence[Marker]) -> list[Marker]:
    """Add the headings of the same rank that go on where the others end: "Final Phase", or "Step 3" after Phase 2."""
    first = starts[0]
    if first.form != "heading":
        return starts
    taken = {line for lines in extents(document, starts) for line in lines}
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
    """Where there are a "Phase 2-1" and a "Phase 2-2", what follows the dash moves from the title to the label."""
    counts = Counter(marker.label for marker in starts)
    distinct = []
    for marker in starts:
        if marker.suffix and counts[marker.label] > 1 and not words.REMARK.match(marker.title):
            title = marker.title.removeprefix(marker.suffix.lstrip("-")).lstrip(" :.-—–")
            marker = evolve(marker, label=marker.label + marker.suffix, title=title)
        distinct.append(marker)
    return distinct


def _named_after_their_groups(document: Document, starts: list[Marker], markers: Sequence[Marker]) -> list[Marker]:
    """Where each milestone counts its phases anew, the first phase of the second one becomes 2.1."""
    group_labels = {marker.line: marker.label for marker in markers if marker.word and marker.is_numbered}
    parents = [document.parent(marker.line) for marker in starts]
    groups = [group_labels.get(parent.line) if parent else None for parent in parents]
    if None in groups or len(set(groups)) == 1 or len({marker.label for marker in starts}) == len(starts):
        return starts
    return [evolve(marker, label=f"{group}.{marker.label}") for marker, group in zip(starts, groups, strict=True)]


def _without_repeats(document: Document, sections: list[Section], name: str) -> list[Section]:
    """A second section with a phase's label says more about it, or is a step of another list, or is a mistake."""
    kept: list[Section] = []
    by_label: dict[str, Section] = {}
    recaps = _second_listings(document, [section.marker for section in sections])
    for section in sections:
        marker = section.marker
        earlier = by_label.get(marker.label.lower())
        is_in_a_recap = document.parent(marker.line) in recaps
        if earlier and (is_in_a_recap or _is_about_the_same_phase(document, earlier.marker, marker)):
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


def _second_listings(document: Document, markers: Sequence[Marker]) -> set[Heading | None]:
    """The headings under which most phases are earlier ones again. So are the rest, however they are reworded."""
    first_of: dict[str, Marker] = {}
    repeats: dict[Heading | None, list[bool]] = defaultdict(list)
    for marker in markers:
        first, parent = first_of.setdefault(marker.label.lower(), marker), document.parent(marker.line)
        is_elsewhere = document.parent(first.line) != parent
        repeats[parent].append(is_elsewhere and _is_about_the_same_phase(document, first, marker))
    return {parent for parent, found in repeats.items() if sum(found) * 3 > len(found) * 2}


def _is_about_the_same_phase(document: Document, one: Marker, other: Marker) -> bool:
    if words.REMARK.match(one.title) or words.REMARK.match(other.title):
        return True
    parents = [document.parent(marker.line) for marker in (one, other)]
    if parents[0] == parents[1]:
        return one.form == "box" and one.title == other.title  # Kiro can write a task twice as it ticks it
    if any(parent and parent.level > 1 and words.RECAP.search(parent.text) for parent in parents):
        return True
    return have_like_titles(one, other)


def have_like_titles(one: Marker, other: Marker) -> bool:
    return SequenceMatcher(None, one.title.lower()[:80], other.title.lower()[:80]).ratio() >= 0.5


def _without_group_headings(document: Document, sections: list[Section]) -> list[Section]:
    """An empty "Phase 2" just above "Phase 2a" is only the name of a group, and "Phase 2 goals" its background."""
    kept = []
    for section, following in zip(sections, [*sections[1:], None], strict=True):
        label = section.marker.label
        heads_the_next = following and label != following.marker.label and label == whole_part(following.marker.label)
        is_an_overview = words.OVERVIEW.fullmatch(section.marker.title) and not document.boxes(section.lines)
        if not heads_the_next or (document.text(section.lines[1:]) and not is_an_overview):
            kept.append(section)
    return kept
