"""From a plan's text to its phases."""

import re
from collections.abc import Sequence

from attrs import frozen

from luxe_core import ConfigError
from luxe_core.checks import Phase

from .directives import Dependencies, globs_of_tests, is_ticked
from .document import Document
from .leftovers import hidden_phases, work_outside_phases
from .markers import find_markers
from .splitting import Section, split

_MOST_PHASES = 1000


@frozen
class Plan:
    title: str  # the first heading, unless that is a phase's
    background: str  # the text outside every phase
    phases: tuple[Phase, ...]  # in the order of their numbers
    notices: tuple[str, ...] = ()  # what a person should know about how it was read

    def phase(self, number: int) -> Phase:
        return next(phase for phase in self.phases if phase.number == number)

    def find(self, name: str) -> Phase:
        """The phase that a person means by a label, or else by a number."""
        wanted = name.strip().lower()
        labelled = [phase for phase in self.phases if phase.label.lower() == wanted]
        numbered = [phase for phase in self.phases if str(phase.number) == wanted]
        if len(labelled) == 1:
            return labelled[0]
        if numbered:
            return numbered[0]
        raise ConfigError(f"The plan has no phase {name}. It has {', '.join(phase.label for phase in self.phases)}.")


def goal_plan(text: str) -> Plan:
    """A plan of one phase, whatever headings the text has."""
    if not text.strip():
        raise ConfigError("The goal is empty. Say what to build.")
    title = text.strip().partition("\n")[0].lstrip("# ")[:80].rstrip()
    return Plan(title, "", (_whole(Document(text), title),))


def parse_plan(text: str, name: str) -> Plan:
    """Read a plan, which `name` names in errors. One without phases is a single phase, number 0."""
    if not text.strip():
        raise ConfigError(f"{name} is empty. Say what to build, with a `## Phase N` heading for each step.")
    document = Document(text)
    markers = find_markers(document)
    sections = split(document, markers, name)
    if len(sections) > _MOST_PHASES:
        raise ConfigError(f"{name} has {len(sections):,} phases, and the most is {_MOST_PHASES:,}. Split it.")
    notices = list(hidden_phases(document, sections, name))
    in_phases = {line for section in sections for lines in (section.lines, *section.remarks) for line in lines}
    first_heading = next(iter(document.headings.values()), None)
    title = first_heading.text if first_heading and first_heading.line not in in_phases else ""
    if not sections:
        return Plan(title, "", (_whole(document, title),), tuple(notices))

    outside = [line for line in range(len(document.lines)) if line not in in_phases]
    notices += work_outside_phases(document, sections, markers, outside)
    sections = _in_running_order(sections)
    phases = [_phase(document, section, number) for section, number in zip(sections, _numbers(sections), strict=True)]
    dependencies = Dependencies(document, phases, name)
    phases = dependencies.resolve(sections)
    background = "\n".join(document.lines[line] for line in outside).strip("\n")
    return Plan(title, background, tuple(phases), (*notices, *dependencies.notices))


def _whole(document: Document, title: str) -> Phase:
    lines = range(len(document.lines))
    return Phase(
        0,
        title,
        document.text(lines),
        label="0",
        removes_tests=globs_of_tests(document, lines, "removes tests"),
        changes_tests=globs_of_tests(document, lines, "changes tests"),
    )


def _phase(document: Document, section: Section, number: int) -> Phase:
    return Phase(
        number,
        section.marker.title.replace("**", ""),
        "\n\n".join(map(document.text, (section.lines, *section.remarks))),
        label=section.marker.label,
        ticked=is_ticked(document, section),
        removes_tests=globs_of_tests(document, section.lines, "removes tests"),
        changes_tests=globs_of_tests(document, section.lines, "changes tests"),
    )


def _in_running_order(sections: Sequence[Section]) -> list[Section]:
    """By label, where the labels are numbers and none is repeated. A phase without one follows the one above it."""
    labels = [section.marker.label for section in sections]
    if len(set(labels)) < len(labels) or _are_rising_decimals(labels):
        return list(sections)
    places, place = {}, _place("")
    for label in labels:
        if label[:1].isdecimal():
            place = _place(label)
        places[label] = place  # "Final" shares the place of the phase above it, and so stays behind it
    return sorted(sections, key=lambda section: places[section.marker.label])


def _place(label: str) -> list[tuple[int, str]]:
    """A key by which 2 comes before 2a, 2a before 2b, and 4.9 before 4.10."""
    pieces = re.findall(r"\d+|[a-z]+", label.lower())
    return [(int(piece), "") if piece.isdecimal() else (-1, piece) for piece in pieces]


def _are_rising_decimals(labels: Sequence[str]) -> bool:
    """True for 4, 4.25, 4.5, which are in order as fractions, though not as the numbers of sections."""
    if not all(re.fullmatch(r"\d+(\.\d{1,3})?", label) for label in labels):
        return False
    as_numbers = [float(label) for label in labels]
    return as_numbers == sorted(as_numbers)


def _numbers(sections: Sequence[Section]) -> list[int]:
    """The labels, if they are whole numbers, with any phases after the last counted on. Otherwise the positions."""
    labels = [section.marker.label for section in sections]
    whole = [int(label) for label in labels if label.isdecimal()]
    rest = labels[len(whole) :]
    if whole and len(set(whole)) == len(whole) and not any(label[:1].isdecimal() for label in rest):
        return whole + [whole[-1] + count for count in range(1, len(rest) + 1)]
    first = 0 if labels[0] == "0" else 1
    return list(range(first, first + len(labels)))
