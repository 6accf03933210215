"""What `luxe loop check` prints: the phases as they were read, the gates' first results, and what stands in the way."""

from collections.abc import Iterator

from luxe_core import Json, one_line, unstructure

from ..engine.preflight import Outlook
from ..records.state import Progress
from .banner import banner_lines
from .report import check_result
from .steps import finding_lines

_STANDING = {"working": "under way", "accepted": "accepted", "parked": "parked", "skipped": "skipped"}


def outlook_lines(outlook: Outlook) -> Iterator[str]:
    if outlook.setup:
        yield from (*banner_lines(outlook.setup), "")
    phases = outlook.state.phases
    width = max((len(phase.name) for phase in phases), default=0)
    yield "Phases:"
    for phase in phases:
        remarks = "; ".join(_remarks(outlook, phase))
        title = one_line(phase.title, 80) or "(no title)"
        yield f"  {phase.name:>{width}}  {title}" + (f"  [{remarks}]" if remarks else "")
    if baseline := [check for check in outlook.baseline if check.result != "skip"]:
        yield "\nThe gates, before any work:"
    for check in baseline:
        yield f"  {check_result(check)}"
        yield from (f"    {one_line(line.text, 200)}" for line in finding_lines([*check.findings, *check.notes]))
    notices = () if outlook.setup else outlook.plan.notices  # otherwise the banner has them
    if warnings := [*notices, *outlook.warnings]:
        yield from ("\nWorth a look:", *(f"  - {warning}" for warning in warnings))
    if outlook.problems:
        yield from ("\nThe run would not start:", *(f"  - {problem}" for problem in outlook.problems))
    elif outlook.state.finished:
        yield "\nEvery phase is done already."
    else:
        yield f"\nNothing stands in the way of `{outlook.command}`."


def _remarks(outlook: Outlook, phase: Progress) -> Iterator[str]:
    if phase.status == "skipped" and phase.ticked:
        yield "skipped: marked as done"
    elif phase.status in _STANDING:
        yield _STANDING[phase.status]
    earlier = [other.number for other in outlook.state.phases if other.number < phase.number]
    if phase.after != earlier:
        yield f"after: {', '.join(outlook.state.phase(number).name for number in phase.after) or 'none'}"
    planned = outlook.plan.phase(phase.number)
    if planned.removes_tests:
        yield f"may remove {', '.join(planned.removes_tests)}"
    if planned.changes_tests:
        yield f"may change {', '.join(planned.changes_tests)}"


def outlook_as_json(outlook: Outlook) -> Json:
    phases = [
        {
            "number": phase.number,
            "label": phase.name,
            "title": phase.title,
            "after": phase.after,
            "status": phase.status,
        }
        for phase in outlook.state.phases
    ]
    return {
        "title": outlook.plan.title,
        "phases": phases,
        "notices": list(outlook.plan.notices),
        "setup": unstructure(outlook.setup) if outlook.setup else None,
        "baseline": [unstructure(check) for check in outlook.baseline],
        "warnings": outlook.warnings,
        "problems": outlook.problems,
    }
