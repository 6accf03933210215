"""The agent's to-do list."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from luxe_core import (
    Call,
    ChecklistItem,
    Checklists,
    Moment,
    Session,
    Tool,
    ToolError,
    frozen,
    hookimpl,
    one_line,
    tool,
)

_MOST_ITEMS = 100
_ITEM_CHARS = 300


@frozen
class Item:
    """One step of the work."""

    text: Annotated[str, "One step"]
    status: Annotated[Literal["pending", "doing", "done"], "Default pending"] = "pending"


@frozen
class TodoList:
    """The list as the session stores it."""

    items: tuple[Item, ...]


class _Checklists:
    """The `Checklists` service, through which frontends show the list."""

    def items(self, session: Session) -> Sequence[ChecklistItem]:
        stored = session.get(TodoList) or TodoList(())
        return [ChecklistItem(one_line(item.text, _ITEM_CHARS), item.status) for item in stored.items]


@tool(effects=lambda: [], kind="track")
async def todo(call: Call, items: Annotated[list[Item], "The whole list, which replaces the last one"]) -> str:
    """Keep a to-do list that the user can see, for work of three or more steps. Update it as each step starts and
    ends, in the same reply as your other calls."""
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
def luxe_services(kind: type) -> Iterator[object]:
    if kind is Checklists:
        yield _Checklists()


@hookimpl
def luxe_context(session: Session, moment: Moment) -> str | None:
    if moment not in ("resume", "compaction"):
        return None
    lines = [f"- [{item.status}] {item.text}" for item in _Checklists().items(session)]
    return "\n".join(["Your to-do list:", *lines]) if lines else None
