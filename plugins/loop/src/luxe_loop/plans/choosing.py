"""Choosing which series of markers is the plan's steps.

Headings that say "Phase" decide wherever there are several. Otherwise each series of like markers is a candidate,
and scores by its share of the plan's text and by how surely its kind names steps.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from . import words
from .document import Document
from .markers import Marker, extents, is_code, unnumbered_boxes, whole_part

Series = list[Marker]

# Of a plan's text. A few steps in a corner of it are a recipe or a flow, and not its phases.
_LEAST_SHARE = 0.1
_SHARE_THAT_FILLS = 0.3
_LONGEST_SINGLE_JOB = 5000  # characters
# How surely each kind of series is the plan's steps.
_STAGE_HEADINGS = 3.0  # ## Milestone 1
_STEPS = 1.0  # ## Step 1, **Task 1**, - [ ] 1.
_OTHER_NAMED_HEADINGS = 0.7  # ## Workshop 1
_TABLE_ROWS = 0.5
_NUMBERED_HEADINGS = 0.4  # ## 1. Add the parser
_PLAIN_LIST = 0.3  # 1. Add the parser


def choose(document: Document, markers: Sequence[Marker]) -> Series:
    """The markers that begin phases. There are none if the plan is to be worked on as a whole."""
    candidates = _candidates(document, markers)
    candidates = [series for series in candidates if not _is_all_under(document, series, words.FUTURE)]
    candidates = _without_the_design(document, candidates)
    phase_headings = [series for series in candidates if series[0].form == "heading" and series[0].word in words.PHASE]
    if several := [series for series in phase_headings if len(series) > 1]:
        return max(several, key=lambda series: (series[0].word == "phase", len(series)))

    scored = [(_score(document, series, candidates), series) for series in candidates if len(series) > 1]
    score, best = max(scored, key=lambda pair: pair[0], default=(0.0, []))
    if phase_headings:
        # A lone phase is the whole plan unless it is the document's title, or a small part beside the steps.
        lone = phase_headings[0]
        if not score or (lone[0].level > 1 and _share(document, lone) >= score):
            return lone
    if score:
        return best
    return _headings_without_a_series(document, markers) or _check_list(document)


def _without_the_design(document: Document, candidates: list[Series]) -> list[Series]:
    """Phases under "Architecture" are the program's own, if the plan has other phases."""
    others = [series for series in candidates if not _is_all_under(document, series, words.DESIGN)]
    has_phases = any(series[0].word in words.PHASE and len(series) > 1 for series in others)
    return others if has_phases else candidates


def _check_list(document: Document) -> Series:
    """Boxes without numbers, if each has a name or details and together they fill the plan."""
    boxes = unnumbered_boxes(document)
    are_work = not any(words.NOT_TASKS.search(document.section_over(box.line)) for box in boxes)
    return boxes if len(boxes) > 1 and are_work and _are_substantial(document, boxes) else []


def _headings_without_a_series(document: Document, markers: Sequence[Marker]) -> Series:
    """Such as "Step 1" and "Final step", or "Design phase" and "Build phase"."""
    headings = [marker for marker in markers if marker.form == "heading" and marker.word in words.STEP]
    phases = [marker for marker in headings if marker.word in words.PHASE and not marker.is_numbered]
    if len(phases) > 1:
        return phases
    siblings = [marker for marker in headings if marker.level == headings[0].level]
    counts_from_one = len(siblings) > 1 and siblings[0].label == "1"
    return siblings if counts_from_one and _share(document, siblings) > _SHARE_THAT_FILLS else []


def _candidates(document: Document, markers: Sequence[Marker]) -> list[Series]:
    alike: dict[object, Series] = defaultdict(list)
    for marker in markers:
        if not marker.is_numbered:
            continue
        if marker.form == "item":
            alike["item", document.parent(marker.line)].append(marker)
        elif marker.form == "heading" and marker.word:
            alike["heading", marker.word].append(marker)
        elif marker.form == "heading" and _is_a_subsection(document, marker):
            alike["subsection", document.parent(marker.line)].append(marker)
        else:
            alike[marker.form, marker.word, marker.level].append(marker)
    candidates = []
    for series in alike.values():
        if series[0].form == "heading":
            series = _at_one_level(document, series)
        elif series[0].form == "box":
            series = _outermost(series)
        candidates.append(series)
    return candidates


def _is_a_subsection(document: Document, marker: Marker) -> bool:
    """As "5.2" is under "5. Design". Those of different chapters are not one series."""
    parent = document.parent(marker.line)
    return bool(parent and "." in marker.label and parent.text.startswith(f"{whole_part(marker.label)}."))


def _at_one_level(document: Document, named: Series) -> Series:
    """At another level a heading is the document's title, or a part of a phase, unless its number is new."""
    counts = Counter(marker.level for marker in named)
    main = max(counts, key=lambda level: (level == 2 and counts[2] >= counts[1], counts[level], -level))
    numbers = {whole_part(marker.label) for marker in named if marker.level == main}
    chosen: Series = []
    for marker in named:
        is_new = marker.level > 1 and marker.label.isdecimal() and marker.label not in numbers
        is_inside = bool(chosen) and marker.line < document.end_of_section(chosen[-1].line)
        is_part_of_its_own = marker.level > 1 and not is_inside and whole_part(marker.label) not in numbers
        if marker.level == main or is_new or is_part_of_its_own:
            chosen.append(marker)
            numbers.add(marker.label)
    return chosen


def _outermost(boxes: Series) -> Series:
    """Item 2.1 is a part of item 2, indented or not. If item 2 is the only one, its parts are the steps."""
    labels = {marker.label for marker in boxes}
    parts = [marker for marker in boxes if "." in marker.label and marker.label.partition(".")[0] in labels]
    lines = {marker.line for marker in parts}
    outermost = [marker for marker in boxes if marker.line not in lines]
    return parts if len(outermost) == 1 and parts else outermost


def _score(document: Document, series: Series, candidates: Sequence[Series]) -> float:
    labels = {marker.label for marker in series}
    if len(labels) < 2 or _most_titles_match(series, words.REMARK):
        return 0
    if len(labels) < len(series) and not _counts_up(series):
        return 0
    first, share = series[0], _share(document, series)
    is_announced = (first.form == "heading" and first.word in words.STAGE) or _is_under_work(document, first)
    if share < _LEAST_SHARE and not is_announced and first.form != "item":
        return 0
    if is_code(first) and _is_all_under(document, series, words.NOT_WORK):
        return 0
    if first.form == "heading" and _cuts_a_task_list(document, series, candidates):
        return 0
    # Numbers that start again and again belong to the parts of something larger.
    return _weight(document, series, candidates) * share * len(labels) / len(series)


def _counts_up(series: Series) -> bool:
    """Steps do, though they may start again. Priorities and scores do not."""
    numbers = [int(marker.label) for marker in series if marker.label.isdecimal()]
    rises = [earlier < later for earlier, later in pairwise(numbers)]
    return sum(rises) * 2 >= len(rises)


def _share(document: Document, series: Series) -> float:
    return sum(map(document.size, extents(document, series))) / document.size(range(len(document.lines)))


def _weight(document: Document, series: Series, candidates: Sequence[Series]) -> float:
    first = series[0]
    match first.form:
        case "row":
            return _TABLE_ROWS
        case "item":
            return _PLAIN_LIST if _plain_list_is_steps(document, series) else 0
        case "box" if _are_parts_of_numbered_headings(document, series):
            return 0
        case "box" | "line":
            return _STEPS
    if first.word in words.STEP:
        return _STAGE_HEADINGS if first.word in words.STAGE else _STEPS
    if first.word:
        counts_from_the_start = re.search(r"(?<!\d)0*[01]\b", first.label)
        are_steps = is_code(first) or (counts_from_the_start and not _most_titles_match(series, words.CHAPTER))
        return _OTHER_NAMED_HEADINGS if are_steps else 0
    return _NUMBERED_HEADINGS if _numbered_headings_are_steps(document, series, candidates) else 0


def _cuts_a_task_list(document: Document, headings: Series, candidates: Sequence[Series]) -> bool:
    """Whether the headings hold only some of the tasks 1 to N, as "Sprint 1" and "Sprint 2" do after "Quick wins"."""
    lines = {line for extent in extents(document, headings) for line in extent}
    for tasks in candidates:
        labels = {task.label for task in tasks}
        if tasks[0].form == "box" and len(labels) == len(tasks) and all(map(str.isdecimal, labels)):
            return 0 < sum(task.line in lines for task in tasks) < len(tasks)
    return False


def _are_parts_of_numbered_headings(document: Document, boxes: Series) -> bool:
    """As "- [ ] 2.1" is under "## 2. Storage". With only one such heading, the boxes are the steps."""
    parents = {document.parent(box.line) for box in boxes}
    return len(parents) > 1 and all(_is_a_subsection(document, box) for box in boxes)


def _numbered_headings_are_steps(document: Document, series: Series, candidates: Sequence[Series]) -> bool:
    """The heading "1. Overview" begins a chapter, and "1. Add the parser" a step."""
    sections = extents(document, series)
    if sum(bool(document.boxes(lines)) for lines in sections) * 2 > len(series):
        return True
    chapters = sum(bool(words.CHAPTER.match(marker.title)) for marker in series)
    if chapters * 5 > len(series) or len({marker.label for marker in series}) < len(series):
        return False
    named = [other for other in candidates if other[0].word and len(other) > 1]
    for marker, lines in zip(series, sections, strict=True):
        if words.LIST_OF_STEPS.search(marker.title) and any(other[0].line in lines for other in named):
            return False  # "3. Stages" holds the steps, so it and its siblings are chapters
    parent = document.parent(series[0].line)
    if not parent or parent.level == 1 or _is_under_work(document, series[0]):
        return True
    return _share(document, series) > _SHARE_THAT_FILLS and not words.CHAPTER.match(parent.text)


def _plain_list_is_steps(document: Document, items: Series) -> bool:
    """A short list of wishes is one job. It is steps if its items have names or details, or a long plan says so."""
    parent = document.parent(items[0].line)
    if len({item.label for item in items}) < len(items):
        return False
    if parent and words.LIST_OF_STEPS.search(parent.text) and not words.OTHER_STEPS.search(parent.text):
        is_long = document.size(range(len(document.lines))) > _LONGEST_SINGLE_JOB
        are_stages = words.LIST_OF_STAGES.search(document.section_over(items[0].line))
        if is_long or are_stages or _most_are_named(document, items):
            return True
    elif parent and parent.level > 1 and not words.WORK.search(parent.text):
        return False
    return _are_substantial(document, items)


def _are_substantial(document: Document, items: Series) -> bool:
    if _share(document, items) < _SHARE_THAT_FILLS:
        return False
    has_details = [document.text(range(item.line + 1, item.line + 3)).startswith((" ", "\t")) for item in items]
    return _most_are_named(document, items) or sum(has_details) * 2 > len(items)


def _most_are_named(document: Document, items: Series) -> bool:
    return sum(document.lines[item.line].count("**") >= 2 for item in items) * 2 > len(items)


def _is_under_work(document: Document, marker: Marker) -> bool:
    return _is_all_under(document, [marker], words.WORK)


def _is_all_under(document: Document, series: Series, heading: re.Pattern[str]) -> bool:
    """Whether each marker stands under such a heading, other than the document's title."""
    return all(heading.search(document.section_over(marker.line)) for marker in series)


def _most_titles_match(series: Series, title: re.Pattern[str]) -> bool:
    return sum(bool(title.match(marker.title)) for marker in series) * 2 > len(series)
