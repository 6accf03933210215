"""`/queue`: choose any of the messages that wait, to edit it or to drop it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from luxe_core import LuxeError, one_line

from ..menu import Item

if TYPE_CHECKING:
    from ..app import LuxeApp

_EDIT, _DROP = Item("Edit it", "Back in the composer"), Item("Drop it", "↑ still finds it")


async def manage_waiting(ui: LuxeApp) -> None:
    conversation = ui.conversation
    if not (waiting := conversation.waiting):
        raise LuxeError("No message is waiting. During a turn, tab queues the draft for after it.")
    items = [Item(one.text, one.when, str(index)) for index, one in enumerate(waiting)]
    index = await ui.choose("Waiting", items) if len(items) > 1 else "0"
    if index is None:
        return
    chosen = waiting[int(index)]
    if not (action := await ui.choose(one_line(chosen.text, 60), [_EDIT, _DROP])):
        return
    act = conversation.take_back if action == _EDIT.label else conversation.withdraw
    if not act(chosen):
        raise LuxeError("That message has been sent in the meantime.")
