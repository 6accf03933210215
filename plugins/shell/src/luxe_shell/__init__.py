"""The bash tool, and `job` and `/jobs` for what it runs in the background."""

from collections.abc import Iterator
from typing import Annotated, Literal

from luxe_core import BackgroundJobs, Call, Effect, Output, OwnFile, Run, Session, SlashCommand, Tool, hookimpl, tool

OUTPUT_FOLDER = "output"  # in .luxe, for output that is too long to show


def _bash_effects(call: Call, command: str, cwd: str) -> list[Effect]:
    return [Run(command, call.path(cwd) if cwd else None)]


@tool(effects=_bash_effects, kind="execute", essential=True)
async def bash(
    call: Call,
    command: Annotated[str, "Script"],
    timeout: Annotated[float, "Seconds; default 120"] = 120,
    background: Annotated[bool, "For servers: returns a job id at once"] = False,
    cwd: Annotated[str, "Folder; omit for the workspace"] = "",
) -> Output:
    """Run a command in a new bash shell, with no terminal or input. cd and variables do not carry over."""
    from .commands import run_command, start_job

    if background:
        return start_job(call, command, cwd)
    return await run_command(call, command, cwd, timeout)


@tool(effects=lambda: [], kind="execute")
async def job(
    call: Call,
    id: Annotated[int, "From bash"],
    action: Annotated[Literal["read", "wait", "kill"], "Default read"] = "read",
) -> Output:
    """Read a background command's new output, wait up to 2 min for its end, or kill it."""
    from .commands import act_on_job

    return await act_on_job(call, id, action)


@hookimpl
def luxe_tools() -> Iterator[Tool]:
    yield from (bash, job)


@hookimpl
def luxe_services(kind: type) -> Iterator[BackgroundJobs]:
    if kind is BackgroundJobs:
        from .jobs import JobService

        yield JobService()


async def _jobs(session: Session, argument: str) -> str:
    from .slash import jobs_command

    return await jobs_command(session, argument)


@hookimpl
def luxe_slash_commands() -> Iterator[SlashCommand]:
    yield SlashCommand("jobs", "List background commands; N shows one's output, stop N ends it", _jobs, instant=True)


@hookimpl
def luxe_own_files() -> Iterator[OwnFile]:
    yield OwnFile(f".luxe/{OUTPUT_FOLDER}", "records")
