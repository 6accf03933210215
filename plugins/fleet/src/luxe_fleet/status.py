"""`luxe fleet status` and `luxe fleet report`."""

import asyncio
import json
import math
import shutil
import sys

import click

from luxe_core import App, LuxeError

from .records import Fleet
from .standing import Standing
from .temporal import require_sdk
from .views import report, show, table

_REDRAW_SECS = 1.0
_UP_AND_CLEAR = "\x1b[{lines}F\x1b[J"


async def show_status(app: App, branch: str | None, *, as_json: bool) -> None:
    fleet = Fleet.find(app, branch)
    await _ask_temporal(app, fleet, follow=False)
    if as_json:
        return show(app, json.dumps(Standing.of(fleet).as_json()))
    if not sys.stdout.isatty():
        return show(app, "\n".join(table(Standing.of(fleet), sys.maxsize)))
    following = asyncio.create_task(_ask_temporal(app, fleet, follow=True))
    try:
        await _draw_until_it_ends(app, fleet)
    finally:
        following.cancel()


async def _draw_until_it_ends(app: App, fleet: Fleet) -> None:
    drawn = 0
    while True:
        now, size = Standing.of(fleet), shutil.get_terminal_size()
        lines = table(now, size.columns - 1, size.lines if now.running else None)
        if drawn:
            click.echo(_UP_AND_CLEAR.format(lines=drawn), nl=False)
        show(app, "\n".join(lines))
        if not now.running:
            return
        drawn = sum(math.ceil(len(line) / size.columns) for line in lines)
        await asyncio.sleep(_REDRAW_SECS)


async def show_report(app: App, branch: str | None, *, as_json: bool) -> None:
    fleet = Fleet.find(app, branch)
    await _ask_temporal(app, fleet, follow=False)
    now = Standing.of(fleet)
    show(app, json.dumps(now.as_json(), indent=2) if as_json else "\n".join(report(now)).rstrip())


async def _ask_temporal(app: App, fleet: Fleet, *, follow: bool) -> None:
    """Bring the rows up to date, if a workflow is at work and no `luxe fleet run` is doing so."""
    run = fleet.run()
    if not run or not run.workflow or not run.workflow.is_open or fleet.is_locked():
        return
    try:
        require_sdk()
        from .temporal.following import look_in

        await look_in(app, fleet, run, follow=follow)
    except LuxeError as error:
        app.warn(f"{error} This is what was last heard.")
