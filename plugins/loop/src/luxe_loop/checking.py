"""The checks on a phase: gates and a reviewer, chosen by name."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping

from attrs import frozen

from luxe_core import ConfigError, LuxeError, Session, clip, explain, structure, suggest, unstructure
from luxe_core.checks import Changes, Gate, GateResult, GateRun, Phase, ReviewRequest, Reviews

from . import GateSettings
from .limits import START, Halt, Limits
from .project import Project
from .seal import Seal
from .state import Check, Progress, loop_file, read_stored, store
from .steps import Steps

_MOST_REFUSALS = 3
_BACKGROUND_CHARS = 6000
_FINDING_CHARS, _MOST_FINDINGS, _KEPT_CHECKS = 4500, 30, 30


@frozen
class Checks:
    """The gates in force, what each says that it checks, and the reviewer's service if reviews are on."""

    gates: tuple[Gate, ...]
    described: Mapping[str, str]
    reviews: Reviews | None

    @property
    def gate_lines(self) -> list[str]:
        return [f"{name}: {text}".removesuffix(": ") for name, text in self.described.items()]


def choose_checks(session: Session) -> Checks:
    """Raises `ConfigError` rather than go on without a check that the user counts on."""
    app, settings = session.app, session.settings(GateSettings)
    if app.config.mentions("gate.commands") and "commands" not in app.gates:
        raise ConfigError("gate.commands is set, but nothing runs them. The loop needs the gate-commands plugin.")
    described: dict[str, str] = {}
    for name in settings.use:
        if gate := app.gates.get(name):
            if (text := gate.describe(session)) is not None:
                described[name] = text
        elif app.config.mentions("gate.use") or app.config.mentions("gate.commands"):
            hint = suggest(name, app.gates) or f" Install its plugin, such as gate-{name}, or change gate.use."
            raise ConfigError(f'There is no gate "{name}".{hint}')
    reviews = app.service(Reviews)
    wanted = app.config.mentions("reviewer.model") if settings.review is None else settings.review
    if wanted or app.config.mentions("reviewer.use"):
        if not reviews:
            raise ConfigError(
                "A review of each phase needs the review plugin. Install it, or set gate.review to false."
            )
        reviews.chosen()
    return Checks(tuple(app.gates[name] for name in described), described, reviews if wanted else None)


def _trimmed(texts: tuple[str, ...]) -> list[str]:
    more = [f"and {len(texts) - _MOST_FINDINGS} more"] if len(texts) > _MOST_FINDINGS else []
    return [clip(text, _FINDING_CHARS) for text in texts[:_MOST_FINDINGS]] + more


@frozen
class Outcome:
    """`tree` is the snapshot that gates judged."""

    tree: str
    results: Mapping[str, GateResult]


class Checker:
    def __init__(
        self, project: Project, session: Session, checks: Checks, seal: Seal, steps: Steps, limits: Limits
    ) -> None:
        self._project, self._session, self._checks, self._steps, self._limits = project, session, checks, steps, limits
        self._seal = seal
        self._baselines: dict[str, GateResult] = {}
        self._last = Outcome("", {})

    async def _attempt(self, name: str, work: Callable[[GateRun], Awaitable[GateResult]], run: GateRun) -> GateResult:
        app, most = self._session.app, self._session.settings(GateSettings).max_secs
        self._seal.enter()
        try:
            async with asyncio.timeout(most):
                result = await work(run)
            if not isinstance(result, GateResult) or result.status not in ("pass", "fail", "error", "skip"):
                raise LuxeError("it returned no GateResult")
            masked: GateResult = structure(json.loads(app.mask(json.dumps(unstructure(result)))), GateResult)
        except TimeoutError:
            return GateResult("error", (f"it timed out (gate.max_secs is {most:g})",))
        except (Exception, SystemExit) as error:
            app.log(f"The gate {name} failed", error)
            return GateResult("error", (app.mask(explain(error)),))
        finally:
            self._seal.leave()
        return masked

    def _record(
        self, progress: Progress, name: str, result: str, found: tuple[str, ...], notes: tuple[str, ...]
    ) -> None:
        progress.checks.append(Check(progress.claims, name, result, _trimmed(found), _trimmed(notes)))
        if len(progress.checks) > _KEPT_CHECKS:
            progress.checks.remove(next(check for check in progress.checks if check.claim))

    async def prepare(self, phase: Phase, progress: Progress, *, untouched: bool) -> None:
        """Take the phase's baselines. After the agent's work, stored ones stand: a bent test would pass."""
        path, project = loop_file(self._project.app, f"baseline-{phase.number}.toml"), self._project
        stored = "{}" if untouched else read_stored(path).get("results", "{}")
        kept: dict[str, GateResult] = structure(json.loads(stored), dict[str, GateResult])
        tree, results = await project.snapshots.take(), dict[str, GateResult]()
        for gate in self._checks.gates:
            if gate.name in kept:
                results[gate.name] = kept[gate.name]
            elif gate.baseline is gate.check and self._last.tree == tree:
                results[gate.name] = self._last.results[gate.name]  # it has just run on these very files
            elif gate.baseline:
                self._steps.step(f"taking the baseline of the {gate.name} gate")
                run = GateRun(self._session, phase, Changes(project.snapshots, tree, tree, ()), dict(results))
                results[gate.name] = await self._attempt(gate.name, gate.baseline, run)
        store(path, {"results": json.dumps(unstructure(kept | results))})
        self._baselines = results
        taken = {name: result for name, result in results.items() if name not in kept}
        progress.checks = [check for check in progress.checks if check.claim or check.name not in taken]
        for name, result in taken.items():
            progress.checks.append(Check(0, name, result.status, _trimmed(result.findings), _trimmed(result.notes)))
            if result.status in ("fail", "error"):
                trouble = "already fails" if result.status == "fail" else "could not run"
                self._steps.step(f"baseline: the {name} gate {trouble}, before any work")
                self._steps.findings(result.findings)

    async def accepts(self, phase: Phase, progress: Progress, tree: str) -> bool:
        """Judge a claim. If it is refused, `progress.findings` say why. Raises `Halt` if it needs a person."""
        progress.claims += 1
        results, checked = await self._run_gates(phase, progress, tree)
        self._last = Outcome(tree, results)
        failed = {name: result for name, result in results.items() if result.status == "fail"}
        findings = {name: _trimmed(one.findings) or [f"The {name} gate failed."] for name, one in failed.items()}
        disputed = [text for name, texts in findings.items() if failed[name].disputable for text in texts]
        progress.findings = [text for texts in findings.values() for text in texts]
        standing = all(one.disputable for one in failed.values()) and set(disputed) <= set(progress.disputable)
        progress.disputable = disputed
        if not standing:
            gates = f"{' and '.join(failed)} gate{'s' * (len(failed) > 1)}"
            self._steps.step(f"phase {phase.number} failed the {gates} — back to the agent")
            self._steps.findings(progress.findings)
            return False
        passed = any(result.status == "pass" for result in results.values())
        if reviews := self._checks.reviews:
            if not (await self._changes(progress.start, tree)).files:
                raise self._pause(f"the reviewer has nothing to read: phase {phase.number} changed no file")
            lead = "a finding is disputed — " if disputed else "the acceptance commands passed — " if passed else ""
            self._steps.step(f"{lead}asking the reviewer")
            if not await self._approves(reviews, phase, progress, await self._changes(progress.start, checked)):
                return False
        elif disputed:
            raise self._pause(f"a finding still stands, and there is no reviewer to rule on it: {disputed[0]}")
        progress.verified, progress.findings = passed or bool(reviews), []
        return True

    async def _changes(self, before: str, after: str) -> Changes:
        snapshots = self._project.snapshots
        files = await snapshots.changes(before, after) if before != after else []
        return Changes(snapshots, before, after, [one for one in files if self._project.is_work(one.path)])

    async def _run_gates(self, phase: Phase, progress: Progress, tree: str) -> tuple[dict[str, GateResult], str]:
        """Each gate's result, and the snapshot that they leave to review."""
        changes, results = await self._changes(progress.excused, tree), dict[str, GateResult]()
        for gate in self._checks.gates:
            run = GateRun(self._session, phase, changes, dict(results), self._baselines)
            results[gate.name] = result = await self._attempt(gate.name, gate.check, run)
            self._record(progress, gate.name, result.status, result.findings, result.notes)
            if result.status == "error":
                progress.findings = _trimmed(result.findings)
                raise self._pause(f"the {gate.name} gate could not run: {'; '.join(progress.findings)}")
            # A job that the agent left running may edit a test meanwhile. New files are only the gate's litter.
            since = await self._changes(changes.after, await changes.snapshots.take())
            if any(one.status != "added" for one in since.files):
                changes = await self._changes(changes.before, since.after)
        return results, changes.after

    async def _approves(self, reviews: Reviews, phase: Phase, progress: Progress, changes: Changes) -> bool:
        if halt := self._limits.cost():
            raise halt
        shared = clip(self._project.plan.shared, _BACKGROUND_CHARS)
        request = ReviewRequest(
            self._session,
            phase.text + f"\n\nBackground, from the plan. Only the phase above is due:\n{shared}" * bool(shared),
            await changes.snapshots.diff(changes.before, changes.after, [one.path for one in changes.files]),
            output="\n\n".join(filter(None, (result.output for result in self._last.results.values()))),
            disputed=tuple(progress.disputable),
            earlier=tuple(progress.objections),
        )
        review = await reviews.review(request)
        approved = review.verdict == "approve"
        found, notes = ((), review.findings) if approved else (review.findings, ())
        self._record(progress, "reviewer", review.verdict, found, notes)
        if approved:
            return True
        if review.verdict != "fix":
            raise self._limits.cost() or self._pause(f"the reviewer gave no verdict: {'; '.join(found)}")
        objections = _trimmed(found) or ["The reviewer refused the phase and gave no reason."]
        progress.findings += objections
        progress.objections = list(dict.fromkeys(progress.objections + objections))[-_MOST_FINDINGS:]
        progress.refusals += 1
        self._steps.step(f"the reviewer refused phase {phase.number}")
        self._steps.findings(objections)
        if progress.refusals >= _MOST_REFUSALS:
            progress.refusals = 0
            raise self._pause(f"the reviewer refused phase {phase.number} three times")
        return False

    def _pause(self, why: str) -> Halt:
        state = self._project.state
        later = (phase.number for phase in state.phases if phase.number > state.number)
        accept = f"luxe loop phase --set {next(later, state.number + 1)}"
        return Halt(f"paused: {why}", f"{START}  # or, to accept the phase as it is: {accept}")
