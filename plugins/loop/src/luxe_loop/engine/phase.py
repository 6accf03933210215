"""One phase, turn by turn, until it is accepted or parked."""

from luxe_core import App, LuxeError, TurnEnded

from ..phrasing import paragraphs
from ..records import events
from ..records.state import BLOCKED, Progress
from ..rulings import Record
from ..settings import LoopSettings
from . import briefing
from .builder import Builder, Claim
from .context import Run
from .limits import Halt, Stuck
from .work import Work

# While another model or another phase could be using the night, a phase gets few tries. Otherwise nothing is gained
# by giving up early, and --max-turns is the bound on turns.
_REFUSALS_WHILE_OTHERS_WAIT, _REFUSALS_ALONE = 3, 8
_TURNS_WHILE_OTHERS_WAIT = 10
_MENDABLE_FAILURES = ("garbled", "declined", "passing", "unreachable")


async def run_phase(run: Run, app: App, phase: Progress) -> None:
    """Work on a phase in `app`'s workspace. Raises `Halt` if the whole run must end."""
    stronger_model = app.settings(LoopSettings).escalate
    phase.status, phase.attention = "working", []
    run.save()  # for whoever watches, as the baseline may take long
    while True:
        builder = Builder(run, app, phase)
        try:
            async with builder.opened(stronger_model if phase.escalated else None):
                return await _Turns(run, builder, phase).take_until_accepted()
        except Stuck as stuck:
            phase.reason = run.line(str(stuck))
        if phase.escalated or not stronger_model or phase.unreviewed_claim is not None:
            return await _park(run, app, phase)
        await _start_over(run, app, phase)
        run.emit(events.PhaseEscalated(phase.reason, stronger_model), phase)


async def _start_over(run: Run, app: App, phase: Progress) -> None:
    assert phase.attempt
    await run.place.set_aside(app, phase, await run.place.stocktaker.take(app, phase.attempt))
    if phase.aside:
        phase.aside.abandoned = True
    phase.escalated, phase.record, phase.files, phase.commit_message = True, Record(), {}, ""
    phase.summary = phase.first_summary = ""
    run.save()


async def _park(run: Run, app: App, phase: Progress) -> None:
    """Its work stays in the files until another phase needs them."""
    if phase.aside and phase.files:  # the second attempt's work takes the place of the first's
        phase.aside = None
    elif phase.aside:
        phase.attempt, phase.files, phase.aside.abandoned = None, phase.aside.files, False
    if phase.attempt:
        await run.place.keep(app, phase, await run.place.stocktaker.take(app, phase.attempt))
    phase.status, phase.escalated = "parked", False
    phase.attention = [f"It is parked: {phase.reason}"]
    run.parked.add(phase.number)
    run.save()
    held_up = [one.name for one in run.state.open_phases if phase.number in run.state.waits_for(one)]
    run.emit(events.PhaseParked(phase.title, phase.reason, tuple(held_up)), phase)


class _Turns:
    """One session's turns on a phase. Its methods raise `Stuck` if this session will not finish it."""

    def __init__(self, run: Run, builder: Builder, phase: Progress) -> None:
        self._run, self._builder, self._phase, self._app = run, builder, phase, builder.session.app
        self._work = Work(run, builder.session, phase)
        self._count = 0

    async def take_until_accepted(self) -> None:
        run, phase, builder, work = self._run, self._phase, self._builder, self._work
        builder.idleness.seen_trees.add(await work.take_up())
        run.emit(events.PhaseStarted(phase.title, str(self._app.workspace)), phase)
        subjects = await run.place.repository.recent_subjects(work.attempt.base or "HEAD") if run.place.commits else []
        builder.assignment = lambda: briefing.assignment(run, phase, work.checker.briefing(), subjects)
        run.take_messages()
        builder.has_heard_all_messages()
        prompt = await self._first_prompt()
        while prompt:
            prompt = await self._turn(prompt)

    async def _first_prompt(self) -> str | None:
        """None if the phase needs no turn, as a claim that only lacked its review has passed now."""
        run, phase, work = self._run, self._phase, self._work
        assignment = self._builder.assignment()
        if phase.unreviewed_claim is None:
            return assignment
        run.remark(f"phase {phase.name} was waiting for its review, so its claim is checked again", phase)
        refusal = await work.judge(Claim(phase.unreviewed_claim, ""), await work.take_stock())
        run.save()
        return refusal and paragraphs(assignment, refusal)

    async def _turn(self, prompt: str) -> str | None:
        """Returns the next turn's prompt, or None once the phase is accepted."""
        run, phase, builder = self._run, self._phase, self._builder
        if halt := run.halt or run.limits.before_a_turn():
            raise halt
        end = await builder.turn(prompt)
        self._count += 1
        if run.place.is_lost(self._app):
            raise LuxeError(f"{self._app.workspace} has been deleted.")
        stock = await self._work.take_stock()
        idle = builder.idleness.after_turn(stock.tree)
        self._raise_if_it_cannot_go_on(end)
        if not builder.claim:
            prompt = self._reminder()
        elif refusal := await self._work.judge(builder.claim, stock):
            prompt, stock = refusal, await self._work.take_stock()
            builder.idleness.seen_trees.add(stock.tree)  # what gates leave is no progress
        else:
            return None
        await run.place.keep(self._app, phase, stock)
        run.save()
        if idle == "stuck":
            raise Stuck("no progress, as turn after turn has changed nothing")
        self._raise_if_it_has_had_its_tries()
        if idle == "warn":
            run.remark("no progress in the last turns — warning the agent", phase)
            return paragraphs(prompt, briefing.prompt("no_progress"))
        return prompt

    def _reminder(self) -> str:
        reminder, rounds = briefing.prompt("not_claimed", phase=self._phase.name), self._builder.max_rounds
        if not self._builder.ran_out_of_rounds:
            return reminder
        self._run.remark(f"the turn was ended after {rounds} rounds (loop.max_rounds)", self._phase)
        return paragraphs(briefing.prompt("too_many_rounds", rounds=rounds), reminder)

    def _raise_if_it_cannot_go_on(self, end: TurnEnded) -> None:
        builder, detail = self._builder, end.detail.removeprefix("Stopped: ")
        if builder.blocked is not None:
            raise Stuck(BLOCKED + builder.blocked)
        if builder.ran_out_of_rounds or end.reason in ("done", "tool", "limit"):
            return
        if end.reason == "stopped" and builder.halt:
            raise builder.halt
        if end.reason in ("repeating", "context"):
            raise Stuck(detail)
        if end.reason != "error":
            raise Halt("paused", f"paused: {detail}")
        if self._phase.escalated or (end.failure in _MENDABLE_FAILURES and not end.no_access):
            raise Stuck(f"the provider failed: {detail}")
        raise Halt("failed", f"failed: {detail}", code=end.exit_code)

    def _raise_if_it_has_had_its_tries(self) -> None:
        phase, refusals = self._phase, self._work.refusals
        if refusals < _REFUSALS_WHILE_OTHERS_WAIT and self._count < _TURNS_WHILE_OTHERS_WAIT:
            return
        can_escalate = bool(self._app.settings(LoopSettings).escalate) and not phase.escalated
        others_wait = can_escalate or self._run.has_work_besides(phase)
        if refusals >= (_REFUSALS_WHILE_OTHERS_WAIT if others_wait else _REFUSALS_ALONE):
            latest = "".join(phase.record.findings[:1]).strip().partition("\n")[0]
            raise Stuck(f"the checks refused it {refusals} times: {latest}".removesuffix(": "))
        if others_wait and self._count >= _TURNS_WHILE_OTHERS_WAIT:
            raise Stuck(f"it is still not done after {self._count} turns")
