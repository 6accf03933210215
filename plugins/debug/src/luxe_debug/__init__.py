"""The debug tool."""

from collections.abc import Iterator
from typing import Literal

from luxe_core import Call, Effect, Output, Tool, hookimpl, tool

from .settings import DebugSettings

Action = Literal["launch", "break", "continue", "next", "step", "out", "pause", "stack", "vars", "eval", "stop"]


def _effects(call: Call) -> list[Effect]:
    from .actions import Request

    return Request(call, **call.arguments).effects()


@tool(effects=_effects, kind="execute")
async def debug(
    call: Call, action: Action, command: str = "", breakpoints: tuple[str, ...] = (), code: str = "", frame: int = 0
) -> Output:
    """Debugger. launch runs command (app.py ARGS, or -m pytest ARGS) until it hits breakpoints (file:line, or
    file:line if COND); break replaces them. eval runs code in a stack frame (0: innermost)."""
    from .actions import Request

    return await Request(call, action, command, breakpoints, code, frame).perform()


@hookimpl
def luxe_settings() -> Iterator[type[DebugSettings]]:
    yield DebugSettings


@hookimpl
def luxe_tools() -> Iterator[Tool]:
    yield debug
