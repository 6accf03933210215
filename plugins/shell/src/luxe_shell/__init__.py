"""The bash tool, and `job` for what it runs in the background."""

from collections.abc import Iterator
from typing import Annotated, Literal

from luxe_core import Call, Effect, Output, OwnFile, Run, Tool, hookimpl, tool

OUTPUT_FOLDER = "output"  # in .luxe, for output that is too long to show


def _bash_effects(call: Call, command: str, cwd: str) -> list[Effect]:
    return [Run(command, call.path(cwd) if cwd else None)]


@tool(effects=_bash_effects, kind="execute", essential=True)
async def bash(
    call: Call,
    command: str,
    timeout: Annotated[float, "Seconds; default 120"] = 120,
    background: Annotated[bool, "For servers: returns a job id at once"] = False,
    cwd: Annotated[str, "Folder; omit for the workspace"] = "",
) -> Output:
    """Run a command in a new bash shell, with no terminal or input. cd and variables do not carry over."""
    from .commands import Jobs, run_command

    if background:
        return call.session.shared(Jobs).start(call, command, cwd)
    return await run_command(call, command, cwd, timeout)


@tool(effects=lambda: [], kind="execute")
async def job(call: Call, id: int, action: Literal["read", "wait", "kill"] = "read") -> Output:
    """Read a background command's new output (the default), wait up to 2 min for its end, or kill it."""
    from .commands import Jobs

    return await call.session.shared(Jobs).act(call, id, action)


@hookimpl
def luxe_tools() -> Iterator[Tool]:
    yield from (bash, job)


@hookimpl
def luxe_own_files() -> Iterator[OwnFile]:
    yield OwnFile(f".luxe/{OUTPUT_FOLDER}", "records")
