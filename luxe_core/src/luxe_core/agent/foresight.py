"""Working out what a call would do, before it is judged."""

from __future__ import annotations

from typing import TYPE_CHECKING

from attrs import evolve

from ..basics.data import Json
from ..spec.tools import Tool
from .admission import effects_of
from .call import Call

if TYPE_CHECKING:
    from .session import Session


async def foresee(session: Session, tool: Tool, arguments: Json) -> Call:
    """The call that these arguments would make, with its effects, for use in `luxe_rewrite_call`.

    Nothing is judged or run. Raises `ToolError` if the arguments are bad.
    """
    alike = [one for one in session.history.open_calls if one.name == tool.name]
    request = min(alike, key=lambda one: one.arguments != arguments, default=None)
    call = Call(session, request.id if request else "", tool.name, tool.parse(arguments), limit=0)
    return evolve(call, effects=await effects_of(tool, call))
