"""`luxe init`: the commands that check each phase, the reviewer, and then the optional tools."""

import re
import shlex
import time
from collections.abc import Sequence
from typing import NamedTuple

import click

from luxe_core import (
    App,
    ConfigError,
    Json,
    at_terminal,
    confirm,
    explain,
    one_line,
    printable,
    read_json,
    write_json,
)
from luxe_core.runners import TestRunner

from .linters import Candidate, find_linters, make_test

_TRIAL_SECS = 600  # a gate's own limit, unless that is raised
_LAST_LINES = 4
_NOT_FOUND = 127  # a shell's exit code
_QUICK_SECS, _SLOW_SECS = 5, 30
_NEEDS_A_SHELL = re.compile(r"[&|;<>$`*]|^\s*\w+=")


class Trial(NamedTuple):
    """How a command did when it was run once."""

    verdict: str
    is_recommended: bool
    output: str = ""
    seconds: float = 0
    is_missing: bool = False  # its program is not installed


class Questions:
    """Asks at the terminal, or with `defaults` takes each default answer."""

    def __init__(self, *, defaults: bool) -> None:
        self.takes_defaults = defaults

    def ask(self, question: str, *, default: bool) -> bool:
        return default if self.takes_defaults else confirm(question, default=default)


async def choose_commands(app: App, questions: Questions, given: Sequence[str] = ()) -> None:
    """Find the project's commands, run each once, and write those that the person wants as its gate.

    Commands that are `given` take the place of those that it would find, and of those that the gate has.
    """
    if "commands" not in app.gates:
        return
    existing = [] if given else project_gate(app).get("commands") or []
    if existing:
        is_trusted = "gate.commands" not in app.trust.pending
        advice = "`luxe loop check` runs them." if is_trusted else "Run `luxe trust` to use them."
        click.echo(f"{app.config.project_file} names its commands already. {advice}")
        if not is_trusted or questions.takes_defaults:
            return
    chosen: list[tuple[float, list[str]]] = []
    for candidate in [_as_candidate(text) for text in given] or _candidates(app, existing):
        click.echo(printable(f"{candidate.purpose}: running `{shlex.join(candidate.argv)}` once"))
        trial = await try_once(app, candidate)
        last_lines = [line for line in trial.output.splitlines() if line.strip()][-_LAST_LINES:]
        for line in (*(f"  | {one_line(line, 160)}" for line in last_lines), f"  {trial.verdict}"):
            click.echo(printable(line))
        if trial.seconds > _SLOW_SECS and not given:
            click.echo('  Each phase would wait that long, or more. `luxe init --check "COMMAND"` takes a quicker one.')
        if trial.is_missing and candidate.purpose in ("Lint", "Types"):
            continue
        if questions.ask("  Check each phase of `luxe loop` with it?", default=trial.is_recommended):
            chosen.append((trial.seconds, candidate.argv))
    if not given:  # a claim stops at its first failure, so a linter should not wait for a slow suite
        chosen.sort(key=lambda command: max(command[0], _QUICK_SECS))
    if commands := [argv for _, argv in chosen]:
        adopt_commands(app, [*existing, *commands])
        shown = ", then ".join(f"`{shlex.join(argv)}`" for argv in commands)
        click.echo(printable(f"Wrote the gate {shown} to {app.config.project_file}, and trusted it."))


def _as_candidate(text: str) -> Candidate:
    try:
        argv = shlex.split(text)
    except ValueError as error:
        raise ConfigError(f"--check {text}: {error}.") from None
    if not argv:
        raise ConfigError('--check needs a command, as in --check "make test".')
    return Candidate("Check", ["sh", "-c", text] if _NEEDS_A_SHELL.search(text) else argv)


def adopt_commands(app: App, commands: list[object]) -> None:
    _add_to_project_gate(app, commands=commands)
    app.trust.grant({"gate.commands": commands})


def find_tests(app: App) -> list[Candidate]:
    commands = [argv for runner in app.services(TestRunner) if (argv := runner.command(app.workspace))]
    return [Candidate("Tests", argv) for argv in commands] or make_test(app.workspace)


def _candidates(app: App, existing: list[object]) -> list[Candidate]:
    """The project's commands that its gate does not have yet."""
    linters = find_linters(app)
    new_linters = [linter for linter in linters if linter.argv not in existing]
    if len(existing) > len(linters) - len(new_linters):
        return new_linters  # the gate has a command that is no linter, so it runs the tests in its own way
    tests = find_tests(app)
    if not tests:
        click.echo('Found no tests for `luxe loop` to run. Name a command, as in `luxe init --check "make test"`.')
    return tests + new_linters


async def try_once(app: App, candidate: Candidate) -> Trial:
    """Run it as a gate would, in the sandbox."""
    started = time.monotonic()
    pytest_options = f"--continue-on-collection-errors {app.runner.environment().get('PYTEST_ADDOPTS', '')}"
    try:
        done = await app.runner.run(candidate.argv, env={"PYTEST_ADDOPTS": pytest_options}, timeout=_TRIAL_SECS)
    except OSError as error:
        return Trial(
            f"It cannot start: {explain(error)}. Install it, and run `luxe init` again.", False, is_missing=True
        )
    if done.timed_out:
        return Trial(f"It did not end within {_TRIAL_SECS} s. To use it, raise gate.timeout_secs.", False)
    seconds = time.monotonic() - started
    reports = (runner.read_output(printable(done.output)) for runner in app.services(TestRunner))
    report = next(filter(None, reports), None) if candidate.purpose in ("Tests", "Check") else None
    counts = f" ({report.counts})" if report and report.counts else ""
    if done.code == 0:
        return Trial(f"It passed in {seconds:.1f} s{counts}.", True, seconds=seconds)
    failed = f"It failed in {seconds:.1f} s{counts}, with exit code {done.code}."
    lacks_its_module = candidate.argv[1:2] == ["-m"] and f"No module named {candidate.argv[2]}" in done.output
    if done.code == _NOT_FOUND or lacks_its_module:
        return Trial(f"{failed} Install what it lacks, and run `luxe init` again.", False, done.output)
    if candidate.purpose in ("Tests", "Check"):
        return Trial(f"{failed} The agent is told what fails already.", True, done.output, seconds)
    return Trial(f"{failed} No phase could pass until that is mended.", False, done.output)


def offer_reviewer(app: App, questions: Questions) -> None:
    if not app.reviewers or not app.gates or "review" in project_gate(app):
        return
    click.echo("A reviewer is a second agent that reads a phase's changes. It catches what tests cannot, for a few")
    click.echo(
        "requests a phase. Unless you say yes or set reviewer.model, it reads only the phases that raise a doubt."
    )
    if questions.ask("Have it approve every phase?", default=False):
        _add_to_project_gate(app, review=True)
        click.echo(f"Wrote gate.review to {app.config.project_file}.")


def project_gate(app: App) -> Json:
    return read_json(app.config.project_file).get("gate") or {}


def _add_to_project_gate(app: App, **settings: object) -> None:
    config = read_json(app.config.project_file)
    write_json(app.config.project_file, {**config, "gate": {**project_gate(app), **settings}})


def choose_tools(app: App, questions: Questions) -> None:
    """Ask about each optional tool that can work here. The names of others stay in the list as they are."""
    config = read_json(app.config.user_file)
    block = config.get("tools") or {}
    disabled = [name.lower() for name in block.get("disabled", ())]
    optional = {name: tool for name, tool in app.tools.items() if not tool.essential}
    if at_terminal() and not questions.takes_defaults:  # answers that are piped in count on a question for each tool
        tools = ", ".join(f"{name} (off)" if name in disabled else name for name in optional)
        click.echo(f"The agent's optional tools, in every project: {tools}.")
        if questions.ask("Keep these as they are?", default=True):
            return
    for name, tool in optional.items():
        was_enabled = name not in disabled
        is_enabled = questions.ask(f"Enable {name}? {_first_sentence(tool.description)}", default=was_enabled)
        if is_enabled:
            disabled = [other for other in disabled if other != name]
        elif was_enabled:
            disabled.append(name)
    write_json(app.config.user_file, {**config, "tools": {**block, "disabled": disabled}})
    click.echo(f"Wrote {app.config.user_file}. Disabled tools: {', '.join(disabled) or 'none'}.")


def say_what_is_next(app: App) -> None:
    if project_gate(app).get("commands"):
        click.echo("Next: `luxe --plan` writes a plan with you, and `luxe loop check` tries one that you have.")


def _first_sentence(description: str) -> str:
    """The rest is about arguments, which only the model needs."""
    return one_line(description.partition(". ")[0].removesuffix(".") + ".", 100)
