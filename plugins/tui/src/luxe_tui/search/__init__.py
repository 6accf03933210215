"""Search in the conversation."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..feature import Command, Feature, Key

if TYPE_CHECKING:
    from ..app import LuxeApp


async def _search(ui: LuxeApp, wanted: str = "") -> None:
    from .bar import search

    await search(ui, wanted)


FEATURE = Feature(
    {"search": Command("Find TEXT in the conversation", _search)},
    {"ctrl+f": Key("Search the conversation, folded cards too", _search)},
)
