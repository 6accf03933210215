"""Telling an edited plan from a new one, and what an edit leaves of the progress."""

import re
from hashlib import sha256

from luxe_core.checks import Phase

from ..plans import Plan
from .state import Progress, State


def digest_of(phase: Phase) -> str:
    """The same for as long as the phase asks for the same work, however it is numbered, ticked or spaced."""
    heading, _, body = phase.text.partition("\n")
    asked = f"{phase.title or heading}\n{body}" if phase.title in heading else phase.text
    if not body.strip():
        asked = phase.text  # a step of one line may say more than its title
    asked = re.sub(r"\[[xX]\]", "[ ]", asked)
    return sha256(" ".join(asked.split()).encode(errors="replace")).hexdigest()


def fit_to_plan(state: State, plan: Plan, saved_at: float) -> State:
    """`state` brought up to date if `plan` is the same one, perhaps edited; otherwise a new state.

    `saved_at` is when the plan's file last changed.
    """
    unchanged = _unchanged_phases(state, plan, saved_at)
    known = unchanged | _reworded_phases(state, plan, unchanged)
    if not _is_the_same_plan(state, plan, known, unchanged):
        # The old plan's snapshots are released by the next run. Work on a branch of its own stays where it is.
        state, known, unchanged = State(pins=[] if state.own_branch else state.pins), {}, {}
    elif len(unchanged) != len(plan.phases) or len(unchanged) != len(state.phases):
        state.stopped, state.next = "The plan was edited.", ""

    kept = [old.number for old in known.values()]
    dropped = {old.number for old in state.phases if old.number not in kept}
    phases = []
    for phase in plan.phases:
        progress = known.get(phase.number) or Progress(phase.number, phase.title, "")
        # Such as "Docs" in a plan for the next feature: the words are the same, and the work is not.
        follows_other_work = bool(dropped.intersection(progress.after)) and not known.keys() >= set(phase.after)
        # A phase under way keeps its work and its start, so that an edit to its text hides none of that work.
        if progress.done and (phase.number not in unchanged or follows_other_work):
            progress = progress.reopened()
            progress.ticked = False
        _update(progress, phase)
        phases.append(progress)
    state.title, state.phases, state.migrated_at = plan.title, phases, 0.0
    return state


def _unchanged_phases(state: State, plan: Plan, saved_at: float) -> dict[int, Progress]:
    """The progress of each phase that asks what it asked before, by its number in `plan`."""
    by_digest: dict[str, list[Progress]] = {}
    for old in state.phases:
        by_digest.setdefault(old.digest, []).append(old)
    # Version 1 took a digest of the exact text, and may have ended a phase on another line.
    untouched_since_version_1 = saved_at < state.migrated_at
    by_heading = {(old.number, old.title): old for old in state.phases} if untouched_since_version_1 else {}
    found = {}
    for phase in plan.phases:
        exact = sha256(phase.text.encode(errors="replace")).hexdigest()
        if old_one := by_heading.get((phase.number, phase.title)):
            found[phase.number] = old_one
        elif candidates := by_digest.get(digest_of(phase)) or by_digest.get(exact):
            found[phase.number] = candidates.pop(0)
    return found


def _reworded_phases(state: State, plan: Plan, unchanged: dict[int, Progress]) -> dict[int, Progress]:
    """The progress of each other phase that has an old one's title or, while that is under way, its place."""
    taken = {old.number for old in unchanged.values()}
    free = [old for old in state.phases if old.number not in taken]
    found = {}
    for phase in plan.phases:
        if phase.number in unchanged:
            continue
        titled = [old for old in free if old.title == phase.title and (old.title or old.number == phase.number)]
        under_way = [old for old in free if old.number == phase.number and old.status in ("working", "parked")]
        if candidates := titled or under_way:
            found[phase.number] = candidates[0]
            free.remove(candidates[0])
    return found


def _is_the_same_plan(state: State, plan: Plan, known: dict[int, Progress], unchanged: dict[int, Progress]) -> bool:
    if plan.title != state.title:
        # Plans tend to end alike, with tests or docs, so only the beginning tells.
        return any(old is state.phases[0] for old in unchanged.values())
    titles = [phase.title for phase in plan.phases]
    same_outline = titles == [old.title for old in state.phases]
    return bool(unchanged) or (same_outline and bool(known) and not state.finished)


def _update(progress: Progress, phase: Phase) -> None:
    if phase.ticked and not progress.ticked and not progress.done:
        progress.status, progress.attention = "skipped", []
    elif progress.ticked and not phase.ticked and progress.status == "skipped":
        progress.status = "waiting"
    if progress.digest != digest_of(phase):
        progress.unreviewed_claim = None  # it was made for another task
    progress.number, progress.title, progress.label = phase.number, phase.title, phase.label
    progress.digest, progress.after, progress.ticked = digest_of(phase), list(phase.after), phase.ticked
