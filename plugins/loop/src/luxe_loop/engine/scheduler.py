"""Choosing which phases to work on, and how many at a time."""

import asyncio
from contextlib import suppress

from luxe_core import App, LuxeError

from ..places.place import CannotLand
from ..records.state import Progress
from .context import Run
from .limits import Halt, OutOfTurns, failure, finished, how_to_accept
from .phase import run_phase

_HOW_TO_ANSWER = 'answer first with: luxe loop tell "TEXT"'
_ANSWER_POLL_SECS = 0.5


class Scheduler:
    """The starter of phases: each as soon as those that it waits for are done, and a job is free."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._workspaces: dict[int, App] = {}  # where each phase of this run was worked on
        self._first_halt: Halt | None = None

    async def work(self) -> Halt:
        """Run phases until none can start and none is running."""
        run, tasks = self._run, set[asyncio.Task[None]]()
        try:
            while True:
                if run.parked:
                    run.take_messages()  # one may be an answer
                for phase in run.ready_phases()[: (run.options.jobs or 1) - len(tasks)]:
                    self._first_halt = self._first_halt or self._halt_before(phase)
                    if not self._first_halt:
                        run.phase_begins(phase.number)
                        tasks.add(asyncio.create_task(self._work_on(phase)))
                if not tasks:
                    return self._ending()
                patience = _ANSWER_POLL_SECS if run.parked else None
                _, tasks = await asyncio.wait(tasks, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def _halt_before(self, phase: Progress) -> Halt | None:
        """A claim that only waits for its review needs no turn."""
        limits = self._run.limits
        return limits.before_a_turn() if phase.unreviewed_claim is None else limits.before_a_request()

    async def _work_on(self, phase: Progress) -> None:
        run = self._run
        try:
            async with run.place.workspace_for(phase) as app:
                self._workspaces[phase.number] = app
                await self._run_unless_lost(app, phase)
        except Halt as halt:
            self._halt(halt)
        except CannotLand as error:
            self._halt(Halt("paused", f"paused: phase {phase.name} cannot be committed: {error}"))
        except Exception as error:
            self._halt(failure(run.app, error))
        finally:
            run.phase_ends(phase.number)

    async def _run_unless_lost(self, app: App, phase: Progress) -> None:
        """A phase whose worktree is deleted stays open, and so is taken up again in a new one."""
        try:
            await run_phase(self._run, app, phase)
        except Exception:
            if not self._run.place.is_lost(app):
                raise
            phase.reason = "its worktree was deleted, and its last turn's work with it"
            self._run.remark(f"phase {phase.name} starts again: {phase.reason}", phase)

    def _halt(self, halt: Halt) -> None:
        self._first_halt = self._first_halt or halt
        if not isinstance(halt, OutOfTurns):
            self._run.halt = self._run.halt or halt

    def _ending(self) -> Halt:
        run, state = self._run, self._run.state
        if state.finished:
            return finished(state)
        if self._first_halt:
            return self._first_halt
        parked = [phase for phase in state.open_phases if phase.number in run.parked]
        if len(parked) == 1:
            hint = f"{_HOW_TO_ANSWER}; {how_to_accept(parked[0])}"
            return Halt("paused", f"paused: {parked[0].reason} (phase {parked[0].name} is parked)", hint=hint)
        reasons = "; ".join(f"phase {phase.name}: {phase.reason}" for phase in parked)
        return Halt("paused", f"paused: {len(parked)} phases are parked — {reasons}", hint=_HOW_TO_ANSWER)

    async def leave_off(self, why: str) -> None:
        """End what the agents left running, and then note how the files are, to tell later edits from their work."""
        run = self._run
        for app in set(self._workspaces.values()):
            await app.runner.close()
        run.seal.inspect()
        for number, app in self._workspaces.items():
            phase = run.state.phase(number)
            is_moving = phase.aside is not None and phase.aside.step != "away"
            if phase.attempt and not phase.done and not is_moving:
                with suppress(LuxeError, OSError):
                    stock = await run.place.stocktaker.take(app, phase.attempt)
                    phase.files, phase.attempt.left = stock.files, stock.tree
                    await run.place.keep(app, phase, stock)
                if phase.status == "working" and phase.files:
                    phase.reason = f"the whole run ended ({why})"
