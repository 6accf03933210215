"""Going back to an earlier message."""

from __future__ import annotations

from typing import TYPE_CHECKING

from luxe_core import SessionArchive

from ..feature import DOUBLE_ESCAPE, Command, Feature, Key

if TYPE_CHECKING:
    from ..app import LuxeApp

_HELP = "Go back to an earlier message, with the files or without"


async def _rewind(ui: LuxeApp, _: str = "") -> None:
    from .flow import rewind

    await rewind(ui)


FEATURE = Feature(
    {"rewind": Command(_HELP, _rewind, is_available=lambda app: app.service(SessionArchive) is not None)},
    {DOUBLE_ESCAPE: Key(_HELP, _rewind)},
)
