"""A run, from taking the lock to its last event."""

import asyncio
import time
from collections.abc import Sequence

from attrs import evolve

from luxe_core import App, LuxeError, one_line

from ..awake import keep_awake
from ..copies import Copies
from ..places.branch import OwnBranch
from ..places.seal import Seal, lift_abandoned_seal
from ..records import events
from ..records.control import is_requested, locked
from ..records.events import Listener, LoopEvent, RunEnded
from ..records.last_start import note_start
from ..records.log import EventLog
from ..records.standing import Standing, take_up
from ..records.storage import save_state
from ..views.cards import Cards
from .context import Announcer, Run
from .hooks import BuilderHooks
from .journal import ACCEPTED
from .limits import Halt, failure, finished
from .options import Options
from .preflight import Preparation, hiding_credentials, loop_mode, place_for, prepare
from .scheduler import Scheduler

_TICK_SECS, _SAVE_EVERY_SECS = 0.1, 1.0


async def run_plan(app: App, options: Options, listeners: Sequence[Listener] = ()) -> RunEnded:
    """Work through the plan until something ends the run, and return its last event.

    What cannot work raises `ConfigError` before the first event. A plan that is finished or paused gives only the
    last. Cancelling the task ends the run in good order, as "interrupted".
    """
    emit = Announcer(app, listeners)
    with locked(app):
        emit.listeners.insert(0, EventLog(app).write)
        lift_abandoned_seal(app)
        found = await take_up(app, options.file, options.goal)
        loop_mode(app)
        if not (ended := await _nothing_to_do(app, found, options)):
            prepared = await prepare(app, found, options)
            emit.listeners.append(lambda event: _note_in_luxes_log(app, event))
            ended = await _run(app, found, prepared, options, emit)
        emit(ended := evolve(ended, phase=found.state.number))
    return ended


async def _nothing_to_do(app: App, found: Standing, options: Options) -> RunEnded | None:
    if found.state.finished and not found.wrong_branch:
        ending = finished(found.state)
        found.state.stopped = found.state.stopped or ending.why  # the last run was cut off just after its last phase
        found.save(app)
        place = await place_for(app, found, Options())
        await place.recover()
        if found.state.worktrees and isinstance(place, OwnBranch):
            await place.tidy_up()
        place.save()
        why = "The plan is finished: every phase is done. `luxe loop report` has the details."
        return RunEnded("finished", why, "luxe loop report", ending.code)
    if is_requested(app, "pause"):
        why = "The loop is paused. Run `luxe loop resume`, then start it again."
        command = options.command_to_go_on(app, own_branch=found.state.own_branch)
        return RunEnded("paused", why, f"luxe loop resume && {command}", 3)
    return None


async def _run(app: App, found: Standing, prepared: Preparation, options: Options, emit: Announcer) -> RunEnded:
    state = found.state
    for phase in state.phases:
        phase.provider_wait = None
        if phase.status == "working" and not state.stopped:
            phase.reason = "the run was cut off by a crash or a kill"
    state.runs, state.started_at, state.spend, state.stopped, state.next = state.runs + 1, time.time(), {}, "", ""
    found.save(app)
    note_start(app, state, options.flags_to_repeat(app))
    emit.listeners.insert(0, Cards(app, state))
    seal = Seal(app, prepared.frozen_files, lambda text: emit(events.Remark(text, minor=True)))
    run = Run(found.plan, prepared.place, prepared.checks, prepared.mode, options, seal, emit)
    app.shared(Copies).say = run.remark  # a warning would not reach `watch` or the app
    emit(events.RunStarted(prepared.setup))
    app.plugins.add(hooks := BuilderHooks(run.builders))
    try:
        with keep_awake(f"Working through {prepared.setup.plan}"), hiding_credentials(app):
            halt = await _work(run)
    except (asyncio.CancelledError, Exception) as error:
        halt = failure(app, error)
    finally:
        app.plugins.remove(hooks)
    return _conclude(run, halt)


async def _work(run: Run) -> Halt:
    async with run.place.opened() as notices:
        for notice in notices:
            run.remark(notice)
        await run.place.recover()
        scheduler = Scheduler(run)
        work = asyncio.create_task(scheduler.work())
        try:
            halt = await _watch(run, work)
        except (asyncio.CancelledError, Exception) as error:
            halt = failure(run.app, error)
        work.cancel()
        await asyncio.wait([work])
        await run.place.recover()  # it may have been cancelled in the middle of a commit
        await scheduler.leave_off(run.line(halt.why))
    return halt


async def _watch(run: Run, work: asyncio.Task[Halt]) -> Halt:
    """Answer a stop and the clock at once, and a pause too if the run is only waiting to try again."""
    saved_at = time.monotonic()
    while not (await asyncio.wait([work], timeout=_TICK_SECS))[0]:
        run.seal.beat()
        if run.is_unsaved and time.monotonic() - saved_at > _SAVE_EVERY_SECS:
            run.save()
            saved_at = time.monotonic()
        halt = run.limits.at_once()
        if not halt and run.builders and all(builder.is_waiting for builder in run.builders.values()):
            halt = run.halt or run.limits.pause()
        if halt:
            return halt
    return work.result()


def _conclude(run: Run, halt: Halt) -> RunEnded:
    state = run.state
    try:
        run.seal.lift()
        command = _next_command(run, halt)
        state.stands_still(run.line(halt.why), command, has_failed=halt.outcome == "failed")
        save_state(run.app, state, twice=True)
    except (LuxeError, OSError) as error:  # such as a full disk; the last state that was saved still holds
        halt = halt if halt.outcome == "failed" else failure(run.app, error)
    accepted = [one for one in state.phases if one.status == "accepted" and one.accepted_at >= state.started_at]
    run.journal.tend([f"{ACCEPTED}{phase.name}: {phase.summary}" for phase in accepted])
    command = _next_command(run, halt)
    return RunEnded(halt.outcome, run.line(halt.why), command, halt.code, state.spend, run.last_session, run.usage)


def _next_command(run: Run, halt: Halt) -> str:
    if halt.outcome == "finished":
        return "luxe loop report"
    start = run.options.command_to_go_on(run.app, own_branch=run.state.own_branch)
    command = " && ".join(filter(None, [halt.first, start]))
    return f"{command}  # {halt.hint}" if halt.hint else command


def _note_in_luxes_log(app: App, event: LoopEvent) -> None:
    match event:
        case events.PhaseStarted():
            text = f"working on phase {event.label}"
        case events.Remark(text, minor=False) | events.RunEnded(why=text):
            pass
        case events.PhaseParked(reason=reason):
            text = f"phase {event.label} parked: {reason}"
        case events.PhaseAccepted():
            text = f"phase {event.label} accepted"
        case _:
            return
    app.log(f"loop: {one_line(text, 400)}")
