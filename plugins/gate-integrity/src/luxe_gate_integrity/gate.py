"""Compares the tests, and all that steers them, with the phase's start."""

import math
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from posixpath import basename
from typing import Literal

from luxe_core import Session, in_thread
from luxe_core.checks import Gate, GateResult, GateRun
from luxe_core.runners import Case, TestRunner

from .evidence import Tree, command_runs
from .expected import DATA_FILE, altered
from .failing import Failing
from .ignored import ignored_settings
from .steering import changed_counts, changed_scripts, changed_settings
from .succession import leaf
from .weakening import Change, compare

REMOVES_TESTS = re.compile(r"(?im)^[\s>*+-]*(?:\d+\. *)?[*_]*Removes tests[*_]*:(?:\*\*(?= )|__(?= ))?(.*)$")
MOST_FINDINGS = 30


async def note_ignored(run: GateRun) -> GateResult:
    return GateResult("pass", data=await ignored_settings(run))


async def check(run: GateRun) -> GateResult:
    runners = run.session.app.services(TestRunner)
    if not runners:
        return GateResult("error", ("The integrity gate needs the test-runners plugin, which is not loaded.",))
    start, now = Tree(run.changes.snapshots, run.changes.before), Tree(run.changes.snapshots, run.changes.after)
    baseline, latest = command_runs(run.baselines.get("commands")), command_runs(run.earlier.get("commands"))
    failing = Failing(baseline)

    changed = [each.path for each in run.changes.files]
    data = [each.path for each in run.changes.files if each.status != "added" and DATA_FILE.search(each.path)]
    code = {path for path in changed if any(runner.reads(path) for runner in runners)}
    if code or data:  # A failing test can be changed from outside its own file.
        code |= await failing.files(start)
    for tree in (start, now):
        await tree.fetch([*code, *data])
    before, after = await in_thread(lambda: [_cases(runners, code, tree) for tree in (start, now)])

    changes = [*compare(before, after, failing)]
    if await failing.settle(run, runners, {each.old.path for each in changes if each.kind == "update"}):
        changes = [*compare(before, after, failing)]
    globs = _removal_globs(run.phase.text)
    allowed = [each for each in changes if each.kind == "removal" and _covers(globs, each.old)]
    findings = [str(each) for each in changes if each.kind != "update" and each not in allowed]
    notes = [str(each) for each in changes if each.kind == "update"]
    notes += [f"{each}, as the plan allows" for each in allowed]

    red = [case for case in before if case.runs and failing(case) and not _covers(globs, case)] if data else []
    test_files = {case.path for case in before if case.runs}
    for path in (path for path in data if path not in test_files):
        cases = [*altered(path, start.texts.get(path, ""), now.texts.get(path, ""), red)]
        findings += [f"{path} has changed, and it holds what {case.name}, which was failing, expects" for case in cases]
        notes += [f"{path}, which tests may read, has changed"] * (not cases and path not in code)
    for command in baseline if changed else ():
        findings += [each async for each in changed_scripts(command, start, now, test_files)]
    ignored_then, ignored_now = run.baselines.get("integrity", GateResult("skip")).data, await ignored_settings(run)
    start.texts, now.texts = ignored_then | start.texts, ignored_now | now.texts
    for runner in runners:
        paths = [path for path in sorted({*changed, *ignored_then, *ignored_now}) if runner.reads(path)]
        findings += [each async for each in changed_settings(runner, paths, start, now)]
    if all(command.status == "pass" for command in latest):
        findings += changed_counts(baseline, latest, _slack(before, after, allowed))
    # Tests that are whole but were never run verify nothing.
    status: Literal["pass", "skip"] = "pass" if baseline or latest else "skip"
    return GateResult("fail" if findings else status, _capped(findings), tuple(notes), disputable=True)


def _cases(runners: Sequence[TestRunner], paths: set[str], tree: Tree) -> list[Case]:
    cases: list[Case] = []
    for runner in runners:
        if files := {path: tree.texts[path] for path in sorted(paths) if path in tree.texts and runner.reads(path)}:
            cases += runner.read_cases(files)
    return cases


def _removal_globs(phase: str) -> list[str]:
    globs = []
    for line in REMOVES_TESTS.findall(phase):
        quoted = re.findall(r"`([^`]+)`", line)
        globs += quoted or [*line.split(","), *re.split(r"[,;\s]+", line)]
    return [glob for each in globs if (glob := each.strip().removeprefix("./").rstrip("./"))]


def _covers(globs: list[str], case: Case) -> bool:
    names = (case.path, basename(case.path), f"{case.path}::{case.name}", case.name, leaf(case))
    patterns = [each for glob in globs for each in (glob, f"{glob}/*", f"{glob}::*", glob.replace("**/", ""))]
    return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)


def _slack(before: list[Case], after: list[Case], allowed: list[Change]) -> float:
    """Merging tests lowers the count by a known amount. Removing one whose table is computed does not."""
    return math.inf if allowed else max(0, sum(case.runs for case in before) - sum(case.runs for case in after))


def _capped(findings: list[str]) -> tuple[str, ...]:
    rest = len(findings) - MOST_FINDINGS
    return (*findings[:MOST_FINDINGS], *[f"... and {rest} more"] * (rest > 0))


def describe(session: Session) -> str | None:
    """On whenever commands are set, or the gates were chosen by name."""
    commands = session.app.gates.get("commands")
    wanted = (commands and commands.describe(session)) or session.app.config.mentions("gate.use")
    return "tests and their settings must not be weakened" if wanted else None


GATE = Gate("integrity", check, baseline=note_ignored, describe=describe)
