"""`luxe loop status`: where the plan stands, in a few lines."""

import time
from collections.abc import Iterator

from attrs import asdict, frozen

from luxe_core import App, Json, duration, one_line, plural

from ..places.repository import Repository
from ..records.control import is_requested, is_running
from ..records.standing import standing
from ..records.state import Progress, ProviderWait, State
from .wording import phases_named, spend_block, total_cost

_START = "luxe loop start"


@frozen
class Status:
    """The state as the next start would take it up, and whether a run is at work on it."""

    state: State
    running: bool
    paused: bool
    has_lost_its_branch: bool = False  # as when that has been merged and deleted

    @property
    def stopped(self) -> str:
        """Why no run is at work."""
        if self.running:
            return ""
        if self.state.stopped:
            return self.state.stopped
        return "cut off by a crash or a kill" if self.state.runs else "not started yet"

    @property
    def next(self) -> str:
        """What to type."""
        state = self.state
        if self.running:
            return "luxe loop watch"
        if state.finished:
            return "luxe loop pr" if state.own_branch and not self.has_lost_its_branch else "git status"
        if not state.phases:
            return "luxe --plan"
        command = state.next.removeprefix("luxe loop resume && ") or _START
        return f"luxe loop resume && {command}" if self.paused else command

    @property
    def provider_waits(self) -> list[tuple[Progress, ProviderWait]]:
        working = (phase for phase in self.state.phases if self.running and phase.status == "working")
        return [(phase, phase.provider_wait) for phase in working if phase.provider_wait]

    def phase_line(self) -> str:
        state = self.state
        if not state.phases:
            return "There is no plan yet."
        if not (phase := state.current):
            return f"Phase {state.phases[-1].name} was the last: the plan is finished."
        done = sum(one.done for one in state.phases)
        return f"{phase.heading} ({done} of {len(state.phases)} done)"

    def as_json(self) -> Json:
        state = self.state
        parked = [phase.number for phase in state.phases if phase.status == "parked"]
        return {
            "phase": state.number,
            "turns": state.turns,
            "running": self.running,
            "finished": state.finished,
            "paused": self.paused,
            "stopped": self.stopped,
            "next": self.next,
            "branch": state.branch or None,
            "working": [phase.number for phase in state.phases if phase.status == "working"],
            "parked": parked,
            "provider_waits": [{"phase": phase.number, **asdict(wait)} for phase, wait in self.provider_waits],
            "needs_attention": state.needs_attention or bool(parked),
            "cost": total_cost(state.spend.values()),
            "spend": {model: asdict(spend) for model, spend in state.spend.items()},
        }

    def lines(self) -> Iterator[str]:
        state = self.state
        yield f"  {self.phase_line()}"
        working = [phase.name for phase in state.phases if phase.status == "working"]
        if len(working) > 1:
            yield f"  Under way: {phases_named(working)}"
        for phase in state.phases:
            if phase.status == "parked":
                yield f"  Phase {phase.name} is parked: {one_line(phase.reason, 200)}"
        if doubted := [phase.name for phase in state.phases if phase.attention and phase.status != "parked"]:
            yield f"  Needs attention: {phases_named(doubted)}. See `luxe loop report`."
        if state.goal or state.plan_file != "PLAN.md":  # `tell` and a plain `start` go to this one
            yield f"  Goal: {one_line(state.goal, 200)}" if state.goal else f"  Plan: {one_line(state.plan_file)}"
        if state.branch:
            yield f"  Branch: {state.branch}" + (", which no longer exists" if self.has_lost_its_branch else "")
        yield f"  Iteration: {plural(state.turns, 'turn')} used"
        if self.running:
            yield "  Running, and about to pause" if self.paused else "  Running"
            for phase, wait in self.provider_waits:
                yield f"  Phase {phase.name} {_about_a_wait(wait)}"
        else:
            yield f"  Not running{', and paused' if self.paused else ''} — {self.stopped}"
            yield f"  Next: {self.next}"
        yield from spend_block(state.spend)


def _about_a_wait(wait: ProviderWait) -> str:
    now = time.time()
    since, next_try = (time.strftime("%H:%M:%S", time.localtime(at)) for at in (wait.since, wait.next_try))
    retry = f"tries again at {next_try}" if wait.next_try > now else "is trying again"
    waited = duration(max(1, now - wait.since))
    return f"has waited for the provider since {since} ({waited}), and {retry}: {one_line(wait.reason, 200)}"


async def current_status(app: App) -> Status:
    # Asked first, so that a run which ends meanwhile is not taken for one that was killed.
    running = is_running(app)
    state = await standing(app)
    has_commits = bool(state.branch) and any(phase.commit for phase in state.phases)
    is_lost = has_commits and not await Repository(app.workspace).tip(state.branch)
    return Status(state, running, is_requested(app, "pause"), is_lost)
