"""The services that the loop needs from the checkpoints plugin."""

import time
from typing import NamedTuple

from luxe_core import App, ConfigError
from luxe_core.checks import Authorship, Snapshots

_NEEDS_CHECKPOINTS = "The loop needs the checkpoints plugin, to see what each phase changed."


def snapshots_of(app: App) -> Snapshots:
    if not (found := app.service(Snapshots)):
        raise ConfigError(_NEEDS_CHECKPOINTS)
    return found


def authorship_of(app: App) -> Authorship:
    if not (found := app.service(Authorship)):
        raise ConfigError(_NEEDS_CHECKPOINTS)
    return found


class DatedSnapshot(NamedTuple):
    """The files as they were at a moment, which is what `Authorship` needs to tell who has changed them since."""

    at: float
    tree: str


async def dated_snapshot(app: App) -> DatedSnapshot:
    return DatedSnapshot(time.time(), await snapshots_of(app).take())
