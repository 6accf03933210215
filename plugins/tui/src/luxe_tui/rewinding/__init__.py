"""Going back to an earlier message."""

from __future__ import annotations

from typing import TYPE_CHECKING

from luxe_core import App, SessionArchive

from ..feature import DOUBLE_ESCAPE, Command, Feature, Key

if TYPE_CHECKING:
    from ..app import LuxeApp

_HELP = "Go back to an earlier message, with the files or without"
_UNDO = "undo"


async def _rewind(ui: LuxeApp, argument: str = "") -> None:
    from .flow import rewind, undo_rewind

    await (undo_rewind(ui) if argument.lower() == _UNDO else rewind(ui))


def _is_stored(app: App) -> bool:
    return app.service(SessionArchive) is not None


FEATURE = Feature(
    {"rewind": Command(f"{_HELP}; `undo` reverses that", _rewind, is_available=_is_stored)},
    {DOUBLE_ESCAPE: Key(_HELP, _rewind)},
)
