"""Running gates: in time, masked, never twice on the same files, and again in a working copy when one asks."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from functools import partial

from attrs import evolve

from luxe_core import (
    Event,
    LuxeError,
    Screening,
    Session,
    ToolStarted,
    Workspace,
    explain,
    reporting_progress,
    structure,
    unstructure,
)
from luxe_core.checks import Changes, CommandRun, Gate, GateResult, GateRun
from luxe_core.runners import Selection

from .. import GateSettings
from ..checkpoints import DatedSnapshot, dated_snapshot, snapshots_of
from .choosing import Checks
from .record import Step, Surroundings

_REMEMBERED_RESULTS = 24
_CACHE = re.compile(r"(^|/)__pycache__/.*\.pyc$")  # running the tests makes these, in a project that ignores nothing


class Gates:
    """The gates in force, at work in one session's workspace."""

    def __init__(self, checks: Checks, session: Session, surroundings: Surroundings) -> None:
        self.snapshots = snapshots_of(session.app)
        self._checks, self._session, self._surroundings = checks, session, surroundings
        self._latest: DatedSnapshot | None = None  # until a gate that gathers evidence, and so may leave files, runs
        self._exits, self._is_recording = AsyncExitStack(), False
        self._outdated: set[str] = set()  # the gates that have not run since the agent last acted
        self._judged: dict[str, tuple[GateRun, GateResult]] = {}  # each evidence reader's latest, until the agent acts
        session.subscribe(self._watch)

    def _watch(self, event: Event) -> None:
        tool = self._session.tools.get(event.call.name) if isinstance(event, ToolStarted) else None
        if tool and tool.kind not in ("read", "search") and not tool.concludes:
            self._judged.clear()
            self._outdated = {gate.name for gate in self._checks.gates}

    async def changes(self, before: str, after: str) -> Changes:
        files = await self.snapshots.changes(before, after) if before != after else []
        work = [file for file in files if self._surroundings.is_work(file.path) and not _CACHE.search(file.path)]
        return Changes(self.snapshots, before, after, work)

    async def look(self) -> DatedSnapshot:
        self._latest = await dated_snapshot(self._session.app)
        return self._latest

    async def latest_snapshot(self) -> DatedSnapshot:
        """That of the last `look`, or a new one if a gate may have changed the files since."""
        return self._latest or await self.look()

    @asynccontextmanager
    async def in_a_row(self) -> AsyncIterator[None]:
        """Gates run within this. They share one recording, which begins only if one of them needs it."""
        async with AsyncExitStack() as self._exits:
            self._is_recording = False
            yield

    async def _start_recording(self) -> None:
        if not self._is_recording:
            await self._exits.enter_async_context(self._surroundings.recording())
            self._is_recording = True

    async def run(self, gate: Gate, work: Callable[[GateRun], Awaitable[GateResult]], run: GateRun) -> GateResult:
        """`work` is the gate's check or its baseline."""
        if gate.reads_evidence and work is gate.check:
            return await self._judge_once(gate, run)
        if gate.baseline is not gate.check:
            if not gate.reads_evidence:  # the baseline of one that does is only a look round
                await self._start_recording()
            return self._with_evidence(gate, await self._attempt(gate, partial(work, run)))
        recent, is_baseline = self._checks.recent, not run.baselines
        known = recent.get((gate.name, run.changes.after))
        if known and self._still_holds(gate, known, is_baseline):
            return known
        await self._start_recording()
        result = self._with_evidence(gate, await self._attempt(gate, partial(work, run)))
        self._outdated.discard(gate.name)
        if result.status != "error":
            left = await self.changes(run.changes.after, (await self.look()).tree)
            if is_baseline or self._is_only_litter(left):  # else there is no telling which version the gate saw
                recent[gate.name, run.changes.after] = recent[gate.name, left.after] = result
            for key in list(recent)[:-_REMEMBERED_RESULTS]:
                del recent[key]
        return result

    def _is_only_litter(self, left: Changes) -> bool:
        """Whether all that changed as a gate ran is new files of its own. Those of a background job may be needed."""
        if left.files and self._session.app.runner.busy:
            return False
        return all(file.status == "added" for file in left.files)

    async def _judge_once(self, gate: Gate, run: GateRun) -> GateResult:
        """A claim that only answers in words is not worth the replays again."""
        if gate.name in self._judged:
            earlier, result = self._judged[gate.name]
            if _grounds(earlier) == _grounds(run) and result.status != "error":
                return result
        await self._start_recording()
        result = await self._attempt(gate, partial(gate.check, run))
        self._judged[gate.name] = run, result
        return result

    def _still_holds(self, gate: Gate, result: GateResult, is_baseline: bool) -> bool:
        """The agent may mend or break things where no snapshot sees it: a package, an ignored file or a server."""
        if not is_baseline:
            return gate.name not in self._outdated
        return result.status != "fail" or not any(run.status == "error" or not run.complete for run in result.evidence)

    async def replay(self, gate: Gate, run: GateRun, copy: Workspace, selection: Selection) -> GateResult:
        async def check_in_the_copy() -> GateResult:
            async with await run.session.app.open_session(parent=run.session, workspace=copy, tools=()) as session:
                return await gate.check(evolve(run, session=session))

        work = partial(gate.replay, run, copy, selection) if gate.replay else check_in_the_copy
        return self._with_evidence(gate, await self._attempt(gate, work, guarded=False))

    def rerunner(
        self, run: GateRun, results: Mapping[str, GateResult]
    ) -> Callable[[Workspace, Selection], Awaitable[Sequence[CommandRun]]]:
        """`GateRun.rerun`, for the gates that gave these results."""

        async def rerun(copy: Workspace, selection: Selection) -> list[CommandRun]:
            evidence: list[CommandRun] = []
            for gate in self._checks.gates:
                if gate.name in results and results[gate.name].evidence:
                    result = await self.replay(gate, run, copy, selection)
                    if not result.evidence and result.status == "error":
                        raise LuxeError(f"the {gate.name} gate could not run: {'; '.join(result.findings)}")
                    evidence += result.evidence
            return evidence

        return rerun

    def _with_evidence(self, gate: Gate, result: GateResult) -> GateResult:
        """Where no gate is made to give evidence, the others' bare results stand for it, as exit codes would."""
        made_for_it = any(each.replay for each in self._checks.gates)
        if made_for_it or gate.reads_evidence or result.evidence or result.status not in ("pass", "fail"):
            return result
        run = CommandRun(f"the {gate.name} gate", result.status, detail="\n".join(result.findings))
        return evolve(result, evidence=(run,))

    def _say(self, text: str) -> None:
        self._surroundings.report(Step(text))

    async def _attempt(
        self, gate: Gate, work: Callable[[], Awaitable[GateResult]], *, guarded: bool = True
    ) -> GateResult:
        """A replay needs no guard of its own: it works in a copy."""
        if not gate.reads_evidence:
            self._latest = None
        app, most = self._session.app, self._session.settings(GateSettings).max_secs
        progress = reporting_progress(f"the {gate.name} gate", most, "gate.max_secs", self._say)
        runs_commands = gate.replay or gate.reads_evidence  # which say for themselves that they are still running
        with self._surroundings.guard() if guarded else nullcontext(), nullcontext() if runs_commands else progress:
            try:
                async with asyncio.timeout(most):
                    result = await work()
                if not isinstance(result, GateResult) or result.status not in ("pass", "fail", "error", "skip"):
                    raise LuxeError("it returned no GateResult")
                masked: GateResult = structure(json.loads(app.mask(json.dumps(unstructure(result)))), GateResult)
                if screening := app.service(Screening):
                    masked = await _screened(masked, screening)
            except TimeoutError:
                return GateResult("error", (f"it timed out (gate.max_secs is {most:g})",))
            except (Exception, SystemExit) as error:
                app.log(f"The gate {gate.name} failed", error)
                return GateResult("error", (app.mask(explain(error)),))
        return masked


async def _screened(result: GateResult, screening: Screening) -> GateResult:
    """Its words go to the agent, the reviewer and a pull request, and may quote a file that the user denies."""
    output, *details = await screening.screened([result.output, *(run.detail for run in result.evidence)])
    return evolve(
        result,
        findings=tuple(await screening.screened(result.findings)),
        notes=tuple(await screening.screened(result.notes)),
        doubts=tuple(await screening.screened(result.doubts)),
        output=output,
        evidence=tuple(evolve(run, detail=detail) for run, detail in zip(result.evidence, details, strict=True)),
    )


def _grounds(run: GateRun) -> object:
    return run.changes.before, run.changes.after, run.evidence, run.baselines
