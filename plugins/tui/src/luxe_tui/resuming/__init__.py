"""The session picker, and forks."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING

from luxe_core import PICK_SESSION, SessionArchive

from ..feature import Command, Feature

if TYPE_CHECKING:
    from ..app import LuxeApp


async def _resume(ui: LuxeApp, wanted: str) -> None:
    from .flow import resume

    await resume(ui, wanted)


async def _fork(ui: LuxeApp, name: str) -> None:
    from .flow import fork

    await fork(ui, name)


async def _opened(ui: LuxeApp) -> None:
    if ui.luxe.options.resume == PICK_SESSION:
        from .flow import resume

        await resume(ui, "", in_a_copy=bool(ui.luxe.options.fork))
    elif ui.luxe.options.resume:
        await ui.conversation.recount_files()  # the log shows only the edits, and not what commands changed


def _command(help: str, run: Callable[[LuxeApp, str], Coroutine[None, None, None]]) -> Command:
    return Command(help, run, stands_in=True, is_available=lambda app: app.service(SessionArchive) is not None)


FEATURE = Feature(
    {
        "resume": _command("Go on with the session of this ID or NAME, or pick one", _resume),
        "sessions": _command("The same as /resume", _resume),
        "fork": _command("Go on in a copy of this session, named NAME", _fork),
    },
    on_open=_opened,
)
