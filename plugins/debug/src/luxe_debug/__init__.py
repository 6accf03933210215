"""The debug tool."""

from collections.abc import Iterator
from typing import Annotated, Literal

from luxe_core import Call, Effect, Output, Tool, hookimpl, tool

from .settings import DebugSettings

Action = Literal["launch", "break", "continue", "next", "step", "out", "pause", "stack", "vars", "eval", "stop"]


def _effects(call: Call) -> list[Effect]:
    from .actions import Request

    return Request(call, **call.arguments).effects()


@tool(effects=_effects, kind="execute")
async def debug(
    call: Call,
    action: Annotated[Action, "Begin with launch"],
    command: Annotated[str, "For launch: app.py ARGS, or -m pytest ARGS"] = "",
    breakpoints: Annotated[tuple[str, ...], "Each file:line, or file:line if COND"] = (),
    code: Annotated[str, "For eval"] = "",
    frame: Annotated[int, "For vars and eval; 0 is the innermost"] = 0,
) -> Output:
    """Run a program under a debugger. launch runs to a breakpoint or a crash and shows the locals; break replaces the
    breakpoints."""
    from .actions import Request

    return await Request(call, action, command, breakpoints, code, frame).perform()


@hookimpl
def luxe_settings() -> Iterator[type[DebugSettings]]:
    yield DebugSettings


@hookimpl
def luxe_tools() -> Iterator[Tool]:
    yield debug
