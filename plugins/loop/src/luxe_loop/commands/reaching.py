"""`luxe loop watch`, `tell` and `stop`: reaching a run from another terminal."""

import asyncio
import sys

import click

from luxe_core import App, ConfigError, RunScreen, at_terminal, printable

from ..records import control
from ..records.events import RunEnded
from ..records.log import follow
from ..records.standing import standing
from ..records.state import Message, Progress, State
from ..records.storage import load_state
from ..views.steps import Steps

_STOP_WAIT_SECS, _POLL_SECS = 10, 0.05
_LEFT_RUNNING = 130  # as after ctrl+c


async def watch(app: App, *, plain: bool) -> int:
    """Show the latest run, on the app's screen where there is one, and return its exit code."""
    screen = app.service(RunScreen) if not plain and at_terminal() and sys.stdout.isatty() else None
    if not screen or not (control.is_running(app) or load_state(app).runs):
        return await _print_steps(app)
    run = await screen.watch()
    return run.exit_code if run and not run.is_running else _LEFT_RUNNING


async def _print_steps(app: App) -> int:
    steps, last = Steps(app), None
    async for last in follow(app):
        steps(last)
    if isinstance(last, RunEnded):
        return last.exit_code
    if last is None:
        click.echo("There is no run to watch. `luxe loop start` begins one.", err=True)
        return 0
    click.echo("The run was cut off by a crash or a kill. `luxe loop start` takes it up again.", err=True)
    return 1


async def tell(app: App, text: str, phase_name: str | None) -> None:
    app.require_person("tell the loop something")
    text = control.checked_message(text)
    state = await standing(app)
    if not state.open_phases:
        raise ConfigError("No phase is open, so no agent would read that.")
    phase = _open_phase(state, phase_name) if phase_name else None
    control.tell(app, state, Message(text, phase.number if phase else None))
    if not control.is_running(app):
        click.echo(printable(f"Kept for the next `luxe loop start` of {state.plan_file or 'the goal'}."))
    elif phase and phase.status != "working":
        click.echo(f"Kept for when phase {phase.name} is taken up.")
    else:
        click.echo("The agent gets it with its next request.")


def _open_phase(state: State, name: str) -> Progress:
    for phase in state.open_phases:
        if phase.name.lower() == name.lower():
            return phase
    raise ConfigError(f"Phase {name} is not open. These are: {', '.join(phase.name for phase in state.open_phases)}.")


async def stop(app: App) -> None:
    if not control.is_running(app):
        click.echo("The loop is not running.")
        return
    control.request(app, "stop")
    for _ in range(int(_STOP_WAIT_SECS / _POLL_SECS)):
        await asyncio.sleep(_POLL_SECS)
        if not control.is_running(app):
            click.echo("Stopped.")
            return
    click.echo("Asked the run to stop. It has not ended yet.")
