"""What helps the composer: editing keys, pastes, attached lines, and the messages that wait."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..feature import Command, Feature, Key

if TYPE_CHECKING:
    from ..app import LuxeApp


async def _queue(ui: LuxeApp, text: str) -> None:
    from .waiting import manage_waiting

    if text:
        await ui.router.route(text, later=True)
    else:
        await manage_waiting(ui)


async def _take_back(ui: LuxeApp) -> None:
    if waiting := ui.conversation.waiting:
        ui.conversation.take_back(waiting[-1])


FEATURE = Feature(
    commands={"queue": Command("Edit or drop a message that waits, or queue TEXT", _queue)},
    keys={"alt+up": Key("Edit the last message that waits, as ↑ does", _take_back)},
)
