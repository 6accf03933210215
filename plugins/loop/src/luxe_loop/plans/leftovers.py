"""Making sure that no step is lost in silence: naming whatever looks like work and is in no phase."""

import re
from collections.abc import Iterator, Mapping, Sequence

from luxe_core import ConfigError, some_of

from . import words
from .document import Document, Heading
from .markers import Marker, is_code, of_heading, whole_part
from .splitting import Section, have_like_titles

_MOST_NAMED = 12
_LONGEST_CODE = 2  # letters: T001 and US-3 are steps, and OAuth2 is not
_ITEM_OF_WORK = re.compile(r"(?i)[\W\d]*(?:add|create|implement|write) ")  # under "Testing": "- [ ] Write unit tests"


def hidden_phases(document: Document, sections: Sequence[Section], name: str) -> Iterator[str]:
    """Raises `ConfigError` for a phase behind a fence that never closes. One that closes late gets a notice."""
    kinds = {"phase", *(section.marker.word for section in sections if section.marker.form == "heading")} - {""}
    labels = {section.marker.label for section in sections}
    for hidden in document.hidden:
        marker = of_heading(hidden.heading)
        if not marker or marker.word not in kinds or not marker.is_numbered:
            continue
        if not hidden.is_closed:
            raise ConfigError(
                f"{name}, line {hidden.opened + 1}: this code fence or comment is never closed, "
                f"and hides the phase on line {marker.line + 1}. Close it."
            )
        follows_a_phase = marker.label.isdecimal() and str(int(marker.label) - 1) in labels
        if follows_a_phase and marker.label not in labels:
            yield (
                f'"{hidden.heading.text}" on line {marker.line + 1} is no phase, as it is inside the code fence or '
                f"comment that begins on line {hidden.opened + 1}."
            )


def work_outside_phases(
    document: Document, sections: Sequence[Section], markers: Sequence[Marker], outside: Sequence[int]
) -> Iterator[str]:
    """Name the sections of the background that hold open boxes or other steps, or stand among the phases."""
    starts = [section.marker for section in sections]
    labels = {label: start for start in starts for label in (whole_part(start.label), start.label)}
    first = min(sections, key=lambda section: section.lines.start).marker
    steps = {marker.line for marker in markers if _is_another_step(document, marker, first, labels)}
    parents = {document.parent(section.marker.line) for section in sections}
    steps -= {parent.line for parent in parents if parent}  # such as the milestone that some phases make up

    def is_an_unnamed_phase(line: int) -> bool:
        """A heading of the phases' own rank that follows the first of them, such as "Cleanup"."""
        heading = document.headings.get(line)
        if not heading or heading in parents or _is_plainly_background(heading):
            return False
        return line > first.line and document.parent(line) in parents

    def is_an_open_box(line: int) -> bool:
        return not all(document.boxes(range(line, line + 1)))

    def looks_like_work(line: int, section: Heading | None) -> bool:
        if section and _says_how_to_check(section):
            return bool(_ITEM_OF_WORK.match(document.lines[line]))
        return is_an_unnamed_phase(line) or is_an_open_box(line)

    # Each section is named once, however many such lines it holds.
    places: dict[Heading | None, int] = {}
    for line in outside:
        section = _outermost_without_phases(document, line, parents)
        if line in steps or looks_like_work(line, section):
            places.setdefault(section, line)
    names = [
        f'"{heading.text}" (line {heading.line + 1})' if heading else f"line {line + 1}"
        for heading, line in places.items()
    ]
    if names:
        yield (
            f"In no phase, and so read as background but not worked on: {some_of(names, _MOST_NAMED)}. "
            "To have it done, give it a phase's heading."
        )


def _is_plainly_background(heading: Heading) -> bool:
    return bool(words.BACKGROUND.search(heading.text)) and not words.COMMAND.match(heading.text)


def _says_how_to_check(heading: Heading) -> bool:
    return bool(words.CHECKING.search(heading.text)) and not words.COMMAND.match(heading.text)


def _is_another_step(document: Document, marker: Marker, first: Marker, labels: Mapping[str, Marker]) -> bool:
    """Whether a marker outside the phases names a step, and does not only mention a phase again."""
    if marker.form == "heading" and marker.level == 1 and marker.line < first.line:
        return False  # the document's title
    if marker.word == first.word and marker.label in labels:
        return _is_a_namesake(document, marker, labels[marker.label])
    if not marker.word:
        parent = document.parent(marker.line)
        is_under_work = bool(parent and parent.level > 1 and words.WORK.search(parent.text))
        is_a_sibling = (marker.level, parent) == (first.level, document.parent(first.line))
        return marker.form == "heading" and (is_under_work or (is_a_sibling and not words.CHAPTER.match(marker.title)))
    return marker.word in words.STEP or (is_code(marker) and len(marker.word) <= _LONGEST_CODE)


def _is_a_namesake(document: Document, marker: Marker, phase: Marker) -> bool:
    """Whether a heading, or a line all in bold, has a phase's number and is about something else."""
    if marker.form == "heading" and words.LATER.match(marker.title):
        return True
    is_a_title = marker.form == "heading" or re.fullmatch(r"\*\*[^*]+\*\*", document.lines[marker.line])
    is_a_recap = words.REMARK.match(marker.title) or words.RECAP.search(document.section_over(marker.line))
    return bool(is_a_title and marker.title and not is_a_recap) and not have_like_titles(marker, phase)


def _outermost_without_phases(document: Document, line: int, parents: set[Heading | None]) -> Heading | None:
    """The heading to name for a line: that of the largest section around it which holds no phase."""
    heading = document.headings.get(line) or document.parent(line)
    if heading in parents:
        return None  # the line stands just above the first phase
    while heading and (parent := document.parent(heading.line)) and parent.level > 1 and parent not in parents:
        heading = parent
    return heading
