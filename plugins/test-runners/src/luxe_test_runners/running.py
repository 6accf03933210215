"""What the `test` tool does."""

import shlex
from pathlib import Path

from attrs import frozen

from luxe_core import BackgroundJobs, Call, Completed, Output, Run, ToolError, clip, explain, plural, printable
from luxe_core.runners import Report, TestRunner

TIMEOUT_SECS = 600
SHOWN_FAILURES = 20
RAW_CHARACTERS = 4_000
PARSED_BYTES = 16_000_000
MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "pytest.ini", "package.json", "Cargo.toml", "go.mod")


@frozen
class Suite:
    runner: TestRunner
    folder: Path
    argv: list[str]

    @property
    def effect(self) -> Run:
        return Run(shlex.join(self.argv), self.folder)


def plan(call: Call, path: str, name: str) -> list[Suite]:
    """The suites of the nearest project around `path`."""
    path, _, within = path.partition("::")  # a pytest node id
    target, workspace = call.path(path), call.app.workspace
    if not target.exists() or not target.is_relative_to(workspace):
        raise ToolError(f"There is no {path} in the workspace.")
    runners = call.app.services(TestRunner)
    for folder in (each for each in (target, *target.parents) if each.is_dir() and each.is_relative_to(workspace)):
        if folder != workspace and not any((folder / manifest).exists() for manifest in MANIFESTS):
            continue
        inner = "" if folder == target else target.relative_to(folder).as_posix()
        suites = [
            Suite(each, folder, argv) for each in runners if (argv := each.command(folder, inner, name or within))
        ]
        if suites:
            return suites
    known = ", ".join(each.name for each in runners)
    raise ToolError(f"Found no tests for {known}. Give the path of a project that has some, or use bash.")


async def run_tests(call: Call, path: str, name: str) -> Output:
    results = [await _run(call, suite) for suite in plan(call, path, name)]
    return Output("\n\n".join(text for text, _ in results), is_error=not all(passed for _, passed in results))


async def _run(call: Call, suite: Suite) -> tuple[str, bool]:
    command = f"$ {shlex.join(suite.argv)}"
    try:
        done = await _run_or_let_go(call, suite)
    except OSError as error:
        return f"{command}\nCould not run: {explain(error)}", False
    if isinstance(done, int):
        moved = f"[The user moved this to the background, as job {done}. Go on; you will be told when it ends.]"
        return f"{command}\n{moved}", True
    output = printable(done.output)
    report = suite.runner.read_output(output)
    lines = [command]
    if done.timed_out:
        lines.append(f"Timed out after {TIMEOUT_SECS} s.")
    failures = report.failures if report else ()
    if report:
        lines += [_headline(report, done.code), *map(str, failures[:SHOWN_FAILURES])]
    if len(failures) > SHOWN_FAILURES:
        lines.append(f"... and {len(failures) - SHOWN_FAILURES} more. Narrow the run with path or name.")
    if not report or (done.code and not failures):
        lines += [clip(output.strip(), RAW_CHARACTERS), f"[exit code {done.code}]"]
    return "\n".join(filter(None, lines)).replace(f"{suite.folder}/", ""), done.code == 0


async def _run_or_let_go(call: Call, suite: Suite) -> Completed | int:
    """The suite's result, or its number as a job if the user sends it to the background."""
    runner, jobs, confined = call.app.runner, call.app.service(BackgroundJobs), call.session.confined
    job = None

    def show(text: str) -> None:
        if not job:  # by then this call is over
            call.show(text)

    env = {"PYTHONDONTWRITEBYTECODE": "1"}  # a cached module would hide an edit made in the same second
    # As in a gate, one file that does not load must not keep the others from running.
    env["PYTEST_ADDOPTS"] = f"--continue-on-collection-errors {runner.environment().get('PYTEST_ADDOPTS', '')}"
    process = runner.start(suite.argv, cwd=suite.folder, env=env, limit=PARSED_BYTES, confined=confined, on_output=show)
    try:
        if jobs:
            job = await jobs.attend(call.session, shlex.join(suite.argv), process, TIMEOUT_SECS)
        else:
            await process.wait(TIMEOUT_SECS)
    except BaseException:
        await process.kill()
        raise
    return job or await runner.conclude(process, confined=confined)


def _headline(report: Report, exit_code: int) -> str:
    """The counts, led by the failure when they would hide it: tests that never loaded are in no count."""
    unloaded = {failure.file for failure in report.failures if not failure.test}
    if exit_code and unloaded:
        return f"The run failed: {plural(len(unloaded), 'file')} did not load. {report.counts}".rstrip()
    if exit_code and not report.failed:
        return f"The run failed with exit code {exit_code}. {report.counts}".rstrip()
    return report.counts
