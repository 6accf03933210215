"""The shapes of the `luxe loop` commands. Each imports only what it needs, so that `status` answers at once."""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from luxe_core import App, at_terminal, command, confirm, plural, printable

from ..settings import DEFAULT_MAX_TURNS, DEFAULT_PAUSE_PERCENT

_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1, "": 1}
_AMOUNT = r"(\d+(?:\.\d+)?)\s*(?:(d|h|m|s)(?:ays?|ours?|rs?|in(?:ute)?s?|ec(?:ond)?s?)?\s*|$)"
_PERCENT = click.FloatRange(1, 100)
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _seconds(_context: click.Context, _option: click.Parameter, given: str | None) -> float | None:
    if given is None:
        return None
    text = given.strip().lower()
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_AMOUNT, text))
    if re.sub(_AMOUNT, "", text) or not seconds:
        raise click.BadParameter(f"{given!r} is not a length of time. Write it like 90s, 45m or 1h30m.")
    return seconds


def _run_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """The fields of `Options`, which `start` and `check` both take."""
    option = click.option
    parameters = [
        click.argument("file", metavar="[FILE]", required=False, type=click.Path(path_type=Path)),
        option("--goal", metavar="TEXT", help="Work on this in place of a plan, as one phase."),
        option("--commit", is_flag=True, help="Commit each accepted phase, in your checkout."),
        option("--worktree", is_flag=True, help="Work on a new branch, and leave your checkout alone."),
        option("--jobs", type=click.IntRange(1), metavar="N", help="Work on N phases at once, each in a worktree."),
        option("--branch", metavar="NAME", help="The new branch, in place of luxe/NAME."),
        option(
            "--max-turns",
            type=click.IntRange(1),
            default=DEFAULT_MAX_TURNS,
            show_default=True,
            help="Counted over every start.",
        ),
        option("--max-cost", type=click.FloatRange(0, min_open=True), metavar="DOLLARS", help="For this run."),
        option("--max-time", callback=_seconds, metavar="TIME", help="For this run, such as 90s, 45m or 8h."),
        option("--compact-percent", type=_PERCENT, help="How full the context gets before it is summarised."),
        option(
            "--pause-percent",
            type=_PERCENT,
            default=DEFAULT_PAUSE_PERCENT,
            show_default=True,
            help="And before the run pauses.",
        ),
    ]
    for add_to in reversed(parameters):
        function = add_to(function)
    return function


def _show(app: App, text: str) -> None:
    print(printable(app.mask(text)))


@click.group()
def loop() -> None:
    """Work through the plan alone, with checks at each phase."""


@command(runs_agent=True)
@_run_options
@click.option("--detach", is_flag=True, help="Go on in the background, and outlive the terminal.")
@click.option("--quiet", is_flag=True, help="Print only the banner.")
async def start(app: App, quiet: bool, detach: bool, **options: Any) -> int:
    """Start a run, at the phase that the last one reached."""
    from ..engine.options import Options
    from . import running

    return await running.start(app, Options(**options), quiet=quiet, detach=detach)


@command(runs_agent=True)
@_run_options
@_as_json
async def check(app: App, as_json: bool, **options: Any) -> int:
    """Show the phases, run the gates once, and name what is amiss."""
    from ..engine.options import Options
    from . import running

    return await running.check(app, Options(**options), as_json=as_json)


@command()
@_as_json
async def status(app: App, as_json: bool) -> None:
    """Show the phase, the turns used, whether it runs, and its spend."""
    from ..views.status import current_status

    now = await current_status(app)
    _show(app, json.dumps(now.as_json()) if as_json else "\n".join(now.lines()))


@command()
@_as_json
async def report(app: App, as_json: bool) -> None:
    """Say what needs attention and what each phase did, as Markdown."""
    from ..records.last_start import mark_seen
    from ..views.report import current_report

    now = await current_report(app)
    _show(app, json.dumps(now.as_json(), indent=2) if as_json else now.as_markdown())
    if sys.stdout.isatty():
        mark_seen(app)


@command()
@_as_json
@click.option("--plain", is_flag=True, help="Print step lines, even on a terminal.")
async def watch(app: App, as_json: bool, plain: bool) -> int:
    """Follow the run, on the app's screen. ctrl+c leaves it running."""
    from . import reaching

    if as_json:
        app.options.format = "json"
    return await reaching.watch(app, plain=plain or as_json)


@command()
@click.argument("text", nargs=-1, required=True)
@click.option("--phase", metavar="N", help="Tell only this phase.")
async def tell(app: App, text: tuple[str, ...], phase: str | None) -> None:
    """Steer the run, or answer a parked phase for the next start."""
    from . import reaching

    await reaching.tell(app, " ".join(text), phase)


@command()
@click.option("--draft", is_flag=True, help="Open it as a draft, as it always is while phases are open.")
@click.option("--base", metavar="BRANCH", help="What to merge into, if not the branch that the run began on.")
@click.option("--remote", metavar="NAME", help="Where to push, if not where you usually do.")
@click.option("--head", metavar="BRANCH", help="Another name for the branch on the remote.")
async def pr(app: App, **options: Any) -> None:
    """Push the run's branch, and open a pull request through gh."""
    from .pull_request import open_pull_request

    app.require_person("open a pull request")
    await open_pull_request(app, **options)


@command()
def pause(app: App) -> None:
    """Pause after the current step, until `resume`."""
    from ..records.control import is_running, request

    request(app, "pause")
    lead = "The run pauses after its current step." if is_running(app) else "Paused."
    click.echo(f"{lead} `luxe loop resume` clears the pause.")


@command()
def resume(app: App) -> None:
    """Clear a pause, so that `start` goes on."""
    from ..records.control import is_running, withdraw

    app.require_person("resume the loop")
    withdraw(app, "pause")
    click.echo("The pause is cleared." if is_running(app) else "The pause is cleared. `luxe loop start` goes on.")


@command()
async def stop(app: App) -> None:
    """End the run now. Its work stays."""
    from . import reaching

    await reaching.stop(app)


@command()
@click.option("--set", "name", metavar="N", help="Go to phase N, and take those before it as done.")
@click.option("--accept", "accepted", metavar="N", help="Take phase N as it is, and leave the others.")
async def phase(app: App, name: str | None, accepted: str | None) -> None:
    """Show the phase, accept one as it is, or go to another."""
    from ..views.status import current_status

    if name is not None and accepted is not None:
        raise click.UsageError("Give --set or --accept, not both.")
    if accepted is not None:
        from ..engine.by_hand import accept_phase

        app.require_person("accept a phase")
        await accept_phase(app, accepted)
    if name is not None:
        from ..engine.by_hand import set_phase

        app.require_person("set the phase")
        await set_phase(app, name)
    _show(app, (await current_status(app)).phase_line())


@command()
def fresh(app: App) -> None:
    """Reset the turn count."""
    from ..engine.by_hand import reset_turns

    app.require_person("reset the turn count")
    reset_turns(app)
    click.echo("The turn count is back at 0.")


@command()
@click.argument("name", metavar="N")
@click.option("--yes", is_flag=True, help="Do not ask.")
async def rewind(app: App, name: str, yes: bool) -> int:
    """Put the files and the loop back at the start of phase N."""
    from ..engine.by_hand import plan_rewind

    app.require_person("rewind the loop")
    async with plan_rewind(app, name) as planned:
        heading = f"Rewinding to the start of phase {name} restores {plural(len(planned.files), 'file')}:"
        _show(app, "\n".join([heading, *(f"  {path}" for path in planned.files)]))
        if not yes and at_terminal() and not confirm("Go on?"):
            return 1
        _show(app, "\n".join(await planned.apply()))
    return 0


for subcommand in (start, check, status, watch, tell, pause, resume, stop, phase, fresh, report, pr, rewind):
    loop.add_command(subcommand)
