"""Running one command, and reading what it leaves into evidence."""

import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Literal

from attrs import frozen

from luxe_core import Completed, Notice, Session, Workspace, clip, explain, printable, reporting_progress
from luxe_core.checks import CommandRun, WorkingCopies
from luxe_core.runners import Recorder, Report, Selection, TestRunner

from . import Command, CommandSettings
from .kinds import complaints, is_linter, is_plain_runner, without_places

_DETAIL_CHARACTERS = 4_000
_PARSED_BYTES = 64_000_000
_NOT_FOUND = 127  # a shell's exit code for a program that it cannot find
# Python would miss an edit made within a second of caching the file, and leave its cache in the tree.
_ENVIRONMENT = {"PYTHONDONTWRITEBYTECODE": "1"}
_RECORDERS_NOISE = re.compile(r"(?m)^(-+ generated xml file: |Test results written to: |JSON report written to ).*\n?")


@frozen
class Finished:
    """A command that has ended: its evidence, and what to show of it."""

    run: CommandRun
    summary: str  # one line, with the counts
    output: str = ""
    hides_failures: bool = False  # it exited 0, though a runner that lists no tests counted failures


def title(command: Command) -> str:
    where = "" if command.cwd == "." else f" in {command.cwd}"
    return f"`{shlex.join(command.argv)}`{where}"


async def run_command(
    session: Session, workspace: Workspace, name: str, command: Command, selection: Selection
) -> Finished:
    app, timeout = session.app.within(workspace), session.settings(CommandSettings).timeout_secs
    copies = app.service(WorkingCopies)
    repoint = copies.repoint if copies else str
    argv: Sequence[str] = [repoint(word) for word in command.argv]
    cwd = workspace.root / repoint(command.cwd)
    env = _ENVIRONMENT | command.env
    with ExitStack() as exits:
        recording = None
        if recorder := app.service(Recorder):
            whole = {variable: repoint(value) for variable, value in (app.runner.environment() | env).items()}
            recording = exits.enter_context(
                recorder.record(argv, root=workspace.root, cwd=cwd, env=whole, junit=command.junit, selection=selection)
            )
            argv, env = recording.argv, env | dict(recording.env)
        progress = reporting_progress(name, timeout, "gate.timeout_secs", lambda text: session.emit(Notice(text)))
        try:
            with progress as on_output:
                done = await app.runner.run(
                    argv,
                    cwd=cwd,
                    env=env,
                    timeout=timeout,
                    limit=_PARSED_BYTES,
                    confined=session.confined,
                    on_output=on_output,
                )
        except OSError as error:
            return Finished(
                CommandRun(name, "error", command.argv, command.cwd), f"{name} could not run: {explain(error)}"
            )
        output = _RECORDERS_NOISE.sub("", printable(done.output)).strip("\n")
        listed = recording.reports(f"{output}\n") if recording else {}
    counted = {runner.name: report for runner in app.services(TestRunner) if (report := runner.read_output(output))}
    return _read(name, command, done, output, listed, counted, timeout)


def _read(
    name: str,
    command: Command,
    done: Completed,
    output: str,
    listed: Mapping[str, Report],
    counted: Mapping[str, Report],
    timeout: float,
) -> Finished:
    """`listed` are the recorder's reports, and `counted` those that were read from the output."""
    reports = listed or counted
    outcomes = tuple(test for report in reports.values() for test in report.outcomes)
    has_red = any(test.status == "failed" for test in outcomes)
    status, ending = _ending(done, output, timeout, has_red=has_red)
    hides_failures = status == "pass" and any(report.failed for report in reports.values())
    # A runner that is called by itself prints nothing but its tests, whose messages may look like a linter's.
    others = [] if status == "pass" or is_plain_runner(command.argv) else complaints(output)
    counts = [report.ran for report in reports.values() if report.ran is not None]
    run = CommandRun(
        name,
        status,
        command.argv,
        command.cwd,
        is_linter=not reports and is_linter(command.argv),
        outcomes=outcomes,
        ran=sum(counts) if counts else None,
        complete=not done.timed_out and all(report.complete for report in (*listed.values(), *counted.values())),
        timed_out=done.timed_out,
        other_errors=tuple(dict.fromkeys(map(without_places, others))),
        detail=_detail(command, reports, others, output) if status != "pass" or hides_failures else "",
    )
    tallies = "".join(f" ({runner}: {report.counts})" for runner, report in reports.items() if report.counts)
    return Finished(run, f"{name} {ending}{tallies}", output, hides_failures)


def _ending(
    done: Completed, output: str, timeout: float, *, has_red: bool
) -> tuple[Literal["pass", "fail", "error"], str]:
    if done.timed_out:
        return "fail", f"timed out after {timeout:g} s (gate.timeout_secs)"
    if done.code == _NOT_FOUND or (done.code and re.fullmatch(r"\S+: No module named \S+", output)):
        return "error", "could not run: a program that it needs is missing"
    if done.code:
        return "fail", f"failed with exit code {done.code}"
    return ("fail", "exits 0 although it reports failed tests") if has_red else ("pass", "passed")


def _detail(command: Command, reports: Mapping[str, Report], others: list[str], output: str) -> str:
    """The failed tests, and for a script whatever else may have failed in it."""
    failures = "\n".join(str(failure) for report in reports.values() for failure in report.failures)
    if not failures:
        return clip(output, _DETAIL_CHARACTERS)
    if is_plain_runner(command.argv):
        return clip(failures, _DETAIL_CHARACTERS)
    half = _DETAIL_CHARACTERS // 2
    ends = clip(output, half)
    between = clip("\n".join(line for line in others if line not in ends), half // 2)
    return "\n".join(filter(None, [clip(failures, half), "It printed:", between, ends]))
