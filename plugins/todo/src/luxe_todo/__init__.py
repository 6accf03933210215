"""The agent's to-do list."""

from collections.abc import Iterator
from typing import Literal

from attrs import frozen

from luxe_core import Call, Moment, Session, Tool, ToolError, hookimpl, one_line, tool

_MOST_ITEMS = 100
_ITEM_CHARS = 300


@frozen
class Item:
    text: str
    status: Literal["pending", "doing", "done"] = "pending"


@frozen
class TodoList:
    """The session's entry, which frontends show."""

    items: tuple[Item, ...]


@tool(effects=lambda: [], kind="track")
async def todo(call: Call, items: list[Item]) -> str:
    """Set the whole to-do list, for work of several steps."""
    if len(items) > _MOST_ITEMS:
        raise ToolError(f"The list takes at most {_MOST_ITEMS} items. Group the small steps.")
    cleaned = tuple(Item(one_line(call.app.mask(item.text), _ITEM_CHARS), item.status) for item in items)
    if not all(item.text for item in cleaned):
        raise ToolError("Each item needs a text.")
    call.session.put(TodoList(cleaned))
    return f"To-do list set: {sum(item.status == 'done' for item in cleaned)} of {len(cleaned)} done."


@hookimpl
def luxe_tools() -> Iterator[Tool]:
    yield todo


@hookimpl
def luxe_context(session: Session, moment: Moment) -> str | None:
    if moment in ("resume", "compaction") and (stored := session.get(TodoList)) and stored.items:
        return "Your to-do list:\n" + "\n".join(
            f"- [{item.status}] {one_line(item.text, _ITEM_CHARS)}" for item in stored.items
        )
    return None
