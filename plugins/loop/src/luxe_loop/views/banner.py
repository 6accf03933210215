"""What is in force for a run, as it is shown before the first step."""

from collections.abc import Iterator, Sequence

from luxe_core import dollars, duration, plural

from ..records.events import Setup
from .wording import phases_named


def banner_lines(setup: Setup) -> Iterator[str]:
    yield f"Luxe loop: {setup.plan}, {plural(setup.phase_count, 'phase')}, from phase {setup.first_phase}"
    if setup.ticked:
        yield from _row("Skipped", [f"{phases_named(setup.ticked)}, which the plan marks as done"])
    yield from _row("Model", [f"{setup.model}, in {setup.mode} mode"])
    if setup.escalation_model:
        yield from _row("Second try", [setup.escalation_model])
    yield from _row("Gates", setup.gates or ["none" if setup.reviewer else "none, so the agent's word is taken"])
    yield from _row("Reviewer", [setup.reviewer or "none"])
    yield from _row("Works in", [_place(setup)])
    yield from _row("Limits", [", ".join(_limits(setup))])
    yield from _row("Refused unasked" if setup.on_ask == "deny" else "Allowed unasked", setup.asks)
    yield from _row("Refused unasked", setup.refused_asks)
    yield from _row("Note", setup.notices)


def _row(label: str, values: Sequence[str]) -> Iterator[str]:
    for index, value in enumerate(values):
        yield f"  {'' if index else label + ':':<17}{value}"


def _place(setup: Setup) -> str:
    if not setup.branch:
        return "your checkout, without committing"
    if not setup.own_branch:
        return f"your checkout, committing to {setup.branch}"
    if setup.jobs > 1:
        return f"up to {setup.jobs} worktrees at once, committing to {setup.branch}"
    return f"a worktree of its own, committing to {setup.branch}"


def _limits(setup: Setup) -> Iterator[str]:
    yield f"{setup.turns_used} of {setup.max_turns} turns used"
    if setup.max_cost:
        yield f"at most {dollars(setup.max_cost)}"
    if setup.max_time:
        yield f"at most {duration(setup.max_time)}"
