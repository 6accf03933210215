"""Sorting what the gates said by what follows from it."""

import re
from collections.abc import Collection, Mapping, Sequence

from attrs import Factory, define

from luxe_core.checks import CommandRun, GateResult
from luxe_core.runners import Outcome, names_test

from .record import trimmed


@define
class Reading:
    """The results of one claim's gates."""

    failed_gates: list[str] = Factory(list)
    failures: list[str] = Factory(list)  # these always go back to the agent
    disputable: list[str] = Factory(list)  # these go back once, and then need the reviewer's approval
    still_red: list[Outcome] = Factory(list)  # red before the phase too
    red_details: list[str] = Factory(list)
    red_among_failures: list[str] = Factory(list)  # red before the phase too, in a command that has new failures
    doubts: list[str] = Factory(list)
    notes: list[str] = Factory(list)
    proof: list[str] = Factory(list)

    def add(self, gate: str, result: GateResult, baseline: Mapping[str, CommandRun]) -> None:
        self.doubts += result.doubts
        self.notes += result.notes
        self.proof += result.proof
        if idle := [title for title in passing_on_no_tests(result) if title in baseline and not baseline[title].ran]:
            self.doubts += [f"{title} passes, but still finds no tests to run." for title in idle]
        if result.status != "fail":
            return
        self.failed_gates.append(gate)
        failing = [run for run in result.evidence if run.status != "pass"]
        findings = trimmed(result.findings) or [f"The {gate} gate failed."]
        if fails_as_before(result, baseline):
            self.still_red += [test for run in failing for test in run.red]
            self.red_details += findings
            self.doubts += [
                f"{run.title} stops at a test that was already red, so the tests after it were not run."
                for run in failing
                if run.red and not run.complete
            ]
            self.doubts += [f"{run.title} still finds no tests to run." for run in failing if not run.red]
        elif result.disputable:
            self.disputable += findings
        else:
            self.failures += findings
            for run in failing:
                new = {test.id for test in run.newly_red(baseline.get(run.title))}
                self.red_among_failures += [test.id for test in run.red if test.id not in new]

    def unexcused_red(self, known_failures: Sequence[str], carried: Collection[str]) -> list[str]:
        """The red tests that neither the settings excuse nor an earlier phase has raised."""
        unknown = (test for test in self.still_red if not any(names_test(glob, test) for glob in known_failures))
        raised = without_parameters(carried)
        return list(dict.fromkeys(test.id for test in unknown if not without_parameters([test.id]) <= raised))


def fails_as_before(result: GateResult, baseline: Mapping[str, CommandRun]) -> bool:
    """Whether a gate failed, and only in tests that were red before the work."""
    failing = [run for run in result.evidence if run.status != "pass"]
    is_old = all(run.fails_as_before(baseline.get(run.title)) for run in failing)
    return result.status == "fail" and bool(failing) and is_old


def passing_on_no_tests(result: GateResult) -> list[str]:
    """The commands that pass by running no test, unless another of the gate's commands runs some."""
    if any(run.ran or run.outcomes for run in result.evidence):
        return []
    return [run.title for run in result.evidence if run.status == "pass" and run.ran == 0]


def undone_by_merge(
    alone: Mapping[str, GateResult], merged: Mapping[str, GateResult], proof: Sequence[str]
) -> list[str]:
    """What the work achieved by itself and does not once merged, although that is no worse than its baseline."""
    runs_alone = {run.title: run for result in alone.values() for run in result.evidence}
    findings = []
    for run in (run for result in merged.values() for run in result.evidence if run.title in runs_alone):
        own = runs_alone[run.title]
        findings += [f"{test.id} passed with your work alone, and now fails." for test in run.newly_red(own)]
        # By name, as another phase may have moved the file.
        running = {test.bare_name for test in run.outcomes if test.status != "skipped"}
        gone = [test.id for test in own.outcomes if test.name and test.id in proof and test.bare_name not in running]
        findings += [f"{test} shows your work, and no longer runs." for test in gone]
    return trimmed(findings)


def named_in(account: str, tests: Sequence[Outcome]) -> list[str]:
    """Those of the tests that the agent's account speaks of, by name. A name such as "adds" could be mere chance."""
    return [test.id for test in tests if _is_named(test.bare_name.rpartition("::")[2], account) or test.id in account]


def _is_named(name: str, account: str) -> bool:
    is_a_plain_word = name.isalpha() and name[1:].islower()
    return bool(name) and not is_a_plain_word and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", account))


def without_parameters(ids: Collection[str]) -> set[str]:
    """A test whose parameters differ in each run is still the one that was raised before."""
    parts = (id.partition("::") for id in ids)
    return {f"{file}::{Outcome(file, name, 'failed').bare_name}" for file, _, name in parts}


def failed_checks(results: Mapping[str, GateResult]) -> list[str]:
    """The commands that failed for another reason than a test, such as a linter's complaint."""
    runs = (run for result in results.values() for run in result.evidence)
    return [run.title for run in runs if run.status == "fail" and (run.other_errors or not _blames_tests(run))]


def _blames_tests(run: CommandRun) -> bool:
    return bool(run.red) or run.ran is not None
