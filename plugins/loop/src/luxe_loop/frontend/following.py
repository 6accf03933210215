"""Following a run from another process, as the values that a frontend shows."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Literal

from luxe_core import App, LuxeError, in_thread, one_line, plural
from luxe_core.runs import PhaseView, ReportSection, RunView

from ..records import control, doorbell
from ..records.state import BLOCKED, Progress, State
from ..records.storage import StateReader, saved_at
from ..views.report import current_report, evidence
from ..views.status import Status, current_status
from ..views.wording import phases_named, total_cost


class Follower:
    """Reads the run's state whenever the doorbell rings, or its lock is let go."""

    def __init__(self, app: App) -> None:
        self._app, self._reader = app, StateReader(app)
        self.state = State()  # the one behind the latest view
        self._unlocking: asyncio.Future[None] | None = None

    def phase(self, number: int) -> Progress:
        if not any(phase.number == number for phase in self.state.phases):
            raise LuxeError("The plan no longer has that phase.")
        return self.state.phase(number)

    async def views(self) -> AsyncGenerator[RunView]:
        app, last = self._app, None
        with doorbell.listening(app) as rung:
            while True:
                rung.clear()
                is_locked = control.is_running(app)
                if is_locked:
                    self._ring_when_unlocked()
                status = await self._status(is_locked)
                # A run holds the lock a little before it begins and after it ends, as do commands such as `check`.
                if status.running or not is_locked or not last:
                    self.state = status.state
                    if (view := self._view(status)) != last:
                        yield (last := view)
                await rung.wait()

    def _ring_when_unlocked(self) -> None:
        """A run that is killed rings no bell."""
        if not self._unlocking or self._unlocking.done():
            self._unlocking = in_thread(lambda: control.wait_until_not_running(self._app))
            self._unlocking.add_done_callback(lambda _: doorbell.ring(self._app))

    async def _status(self, is_locked: bool) -> Status:
        app = self._app
        if not is_locked:
            return await current_status(app)
        state = await in_thread(self._reader.read)
        return Status(state, bool(state.runs) and not state.stopped, control.is_requested(app, "pause"))

    def _view(self, status: Status) -> RunView:
        state = status.state
        unsaved_secs = max(0.0, time.time() - saved_at(self._app)) if status.running else 0.0
        unread = []
        with suppress(LuxeError, OSError):  # the run may be taking one at this moment
            unread = [message.text for message in control.waiting_messages(self._app, state).values() if message.text]
        return RunView(
            title=state.title or state.plan_file,
            phases=tuple(_phase_view(state, phase, unsaved_secs) for phase in state.phases),
            state=_state_of(status),
            why=status.stopped,
            branch=state.branch,
            in_checkout=not state.own_branch,
            unread=tuple(unread),
        )


def _state_of(status: Status) -> Literal["new", "running", "pausing", "paused", "failed", "died", "finished"]:
    state = status.state
    if status.running:
        return "pausing" if status.paused else "running"
    if state.finished:
        return "finished"
    if not state.runs:
        return "new"
    if not state.stopped:
        return "died"
    return "failed" if state.has_failed else "paused"


def _phase_view(state: State, phase: Progress, unsaved_secs: float) -> PhaseView:
    """`unsaved_secs` is how long ago a run that is at work last counted its time."""
    seconds = phase.seconds + unsaved_secs if phase.status == "working" else phase.seconds
    question = phase.reason.removeprefix(BLOCKED) if phase.status == "parked" else ""
    return PhaseView(
        number=phase.number,
        label=phase.name,
        title=phase.title,
        status=phase.status,
        verified=phase.verified,
        needs_attention=bool(phase.attention) or phase.status == "parked",
        evidence=one_line(question or _in_a_few_words(state, phase), 200),
        question=question,
        seconds=seconds,
        cost=total_cost(phase.spend.values()) if phase.spend else None,
    )


def _in_a_few_words(state: State, phase: Progress) -> str:
    match phase.status:
        case "accepted":
            return phase.attention[0] if phase.attention else evidence(phase, brief=True)
        case "skipped":
            return "the plan marks it as done" if phase.ticked else "accepted by hand"
        case "working":
            claims = f", {plural(phase.record.claims, 'claim')}" if phase.record.claims else ""
            if phase.turns:
                return f"turn {phase.turns}{claims}"
            return "waiting for the model" if phase.attempt else "getting ready"
    parked = state.parked_before(phase)
    return f"for {phases_named(parked)}" if parked else ""


async def report_sections(app: App) -> list[ReportSection]:
    report = await current_report(app)
    parts = [
        (None, report.attention()),
        (None, report.branch()),
        (None, report.ending()),
        *((phase.number, report.details_of(phase)) for phase in report.status.state.phases),
    ]
    texts = ((phase, "\n".join(lines)) for phase, lines in parts)
    return [ReportSection(app.mask(text), phase) for phase, text in texts if text]
