"""The gate itself: which commands run, and when one runs again."""

from collections import Counter

from attrs import evolve

from luxe_core import Session, Workspace, clip, some_of
from luxe_core.checks import CommandRun, Gate, GateResult, GateRun
from luxe_core.runners import Selection

from . import Command, CommandSettings
from .running import Finished, run_command, title

_NAMED_TESTS = 10
_OUTPUT_CHARACTERS = 12_000


def _commands(session: Session) -> dict[str, Command]:
    """By title. One program may be listed twice, with other variables."""
    commands, seen = {}, Counter[str]()
    for given in session.settings(CommandSettings).commands:
        command = given if isinstance(given, Command) else Command(given)
        seen[name := title(command)] += 1
        commands[name if seen[name] == 1 else f"{name} ({seen[name]})"] = command
    return commands


async def check(run: GateRun) -> GateResult:
    """A baseline runs every command. A claim stops at the first that sends it back to the agent."""
    session, commands, baselines = run.session, _commands(run.session), run.baseline_evidence
    results: list[Finished] = []
    notes, doubts = [], []
    for name, command in commands.items():
        baseline = baselines.get(name)
        result = await run_command(session, session.workspace, name, command, Selection())
        if baseline and _may_be_flaky(result.run, baseline):
            broken = [test.id for test in result.run.newly_red(baseline)]
            result = await run_command(session, session.workspace, name, command, Selection())
            if not _goes_back(result.run, baseline):
                notes.append(f"These are flaky, as they failed and then passed: {some_of(broken, _NAMED_TESTS)}")
        if result.hides_failures and baseline and (baseline.status != "pass" or not baseline.detail):
            doubts.append(f"{name} exits 0 although it reports failed tests.")
        results.append(result)
        if run.baselines and _goes_back(result.run, baseline) and len(results) < len(commands):
            results[-1] = evolve(result, run=evolve(result.run, complete=False))
            break
    gathered = _gathered(results)
    return evolve(gathered, notes=(*gathered.notes, *notes), doubts=tuple(doubts))


def _may_be_flaky(run: CommandRun, baseline: CommandRun) -> bool:
    """Only tests that passed before are given a second run, and only if nothing else sends the claim back."""
    passed = {test.id for test in baseline.outcomes if test.status == "passed"}
    broken = run.newly_red(baseline)
    is_all_that_is_wrong = not run.timed_out and set(run.other_errors) <= set(baseline.other_errors)
    return bool(broken) and is_all_that_is_wrong and all(test.id in passed for test in broken)


def _goes_back(run: CommandRun, baseline: CommandRun | None) -> bool:
    return run.status != "pass" and not run.fails_as_before(baseline)


async def replay(run: GateRun, copy: Workspace, selection: Selection) -> GateResult:
    """Commands that are known to have no say about the selected tests are left out. Any other may be a build step."""
    results = []
    for name, command in _commands(run.session).items():
        known = [each[name] for each in (run.evidence, run.baseline_evidence) if name in each]
        files = {test.file for each in known for test in each.outcomes}
        is_unconcerned = bool(selection.files and files) and "" not in files and files.isdisjoint(selection.files)
        if not is_unconcerned and not any(each.is_linter for each in known):
            results.append(await run_command(run.session, copy, name, command, selection))
    return _gathered(results)


def _gathered(results: list[Finished]) -> GateResult:
    runs = tuple(result.run for result in results)
    return GateResult(
        max((run.status for run in runs), key=("pass", "fail", "error").index) if runs else "skip",
        findings=tuple(f"{each.summary}\n{each.run.detail}".rstrip() for each in results if each.run.status != "pass"),
        notes=tuple(each.summary for each in results if each.run.status == "pass"),
        output="\n\n".join(f"{each.summary}\n{clip(each.output, _OUTPUT_CHARACTERS)}".rstrip() for each in results),
        evidence=runs,
    )


def describe(session: Session) -> str | None:
    """The agent reads this, and needs to know of the variables. Their values may be secret."""
    described = [
        f"{title(command)} with {' and '.join(command.env)} set" if command.env else title(command)
        for command in _commands(session).values()
    ]
    return ", ".join(described) or None


GATE = Gate("commands", check, baseline=check, describe=describe, replay=replay)
