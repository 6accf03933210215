"""`luxe loop start` and `luxe loop check`: calling the engine, and showing its events."""

import json
import os
import sys

import click
from attrs import evolve

from luxe_core import App, offer_trust, one_line, printable

from ..engine.options import Options
from ..engine.preflight import check_plan
from ..engine.run import run_plan
from ..notify import notify_problems
from ..places.seal import SettingsRestored
from ..records.events import Listener, LoopEvent
from ..views.notifications import Notifications
from ..views.outlook import outlook_as_json, outlook_lines
from ..views.steps import LINE_CHARS, Steps, step_lines
from .detach import detaching, start_detached

_BAD_CONFIGURATION = 2


async def start(app: App, options: Options, *, quiet: bool, detach: bool) -> int:
    app.require_person("start the loop")
    offer_trust(app)
    letting_go = detaching(app)
    if detach and not letting_go:
        return await _start_in_the_background(app)
    for problem in notify_problems(app):
        app.warn(problem)
    async with Notifications(app) as notifications:
        listeners: list[Listener] = [Steps(app, quiet=quiet), notifications]
        try:
            ended = await run_plan(app, options, listeners=[*listeners, letting_go] if letting_go else listeners)
        except SettingsRestored:
            os.execv(sys.executable, sys.orig_argv)
    return ended.exit_code


async def _start_in_the_background(app: App) -> int:
    if (exit_code := await start_detached()) is not None:
        return exit_code
    text = "The run goes on in the background. `luxe loop watch` follows it, and `luxe loop stop` ends it."
    click.echo(json.dumps({"type": "detached", "text": text}) if app.options.format == "json" else f"\n{text}")
    return 0


async def check(app: App, options: Options, *, as_json: bool) -> int:
    app.require_person("check the loop")
    offer_trust(app)

    def show_progress(event: LoopEvent) -> None:
        for line in step_lines(event):
            if not line.minor:
                click.echo(f"… {one_line(app.mask(line.text), LINE_CHARS)}", err=True)

    outlook = await check_plan(app, options, [show_progress])
    outlook = evolve(outlook, warnings=[*outlook.warnings, *notify_problems(app)])
    if as_json or app.options.format == "json":
        click.echo(app.mask(json.dumps(outlook_as_json(outlook))))
    else:
        click.echo(printable(app.mask("\n".join(outlook_lines(outlook)))))
    return _BAD_CONFIGURATION if outlook.problems else 0
