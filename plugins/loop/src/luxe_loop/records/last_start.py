"""How the latest run was started, so that it can be taken up in the same way, and whether anyone has seen it end."""

import os
from contextlib import suppress

from attrs import asdict, frozen

from luxe_core import App, LuxeError, read_json, structure, write_json

from ..settings import unseen_mark
from .control import is_running
from .folder import loop_file
from .state import State

_FILE = "last-start.json"


@frozen
class LastStart:
    state_id: str = ""  # of the plan that it ran
    flags: tuple[str, ...] = ()  # of `luxe loop start`, but for those that name the plan
    process: int = 0


def note_start(app: App, state: State, flags: tuple[str, ...]) -> None:
    unseen_mark(app).touch()
    write_json(loop_file(app, _FILE), {"version": 1, **asdict(LastStart(state.id, flags, os.getpid()))})


def last_start(app: App) -> LastStart:
    with suppress(LuxeError, ValueError):
        found: LastStart = structure(read_json(loop_file(app, _FILE)), LastStart)
        return found
    return LastStart()


def mark_seen(app: App) -> None:
    if not is_running(app):
        unseen_mark(app).unlink(missing_ok=True)
