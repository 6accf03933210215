"""The explore mode, and the sub-agents that gather evidence in a context of their own."""

import asyncio
from collections.abc import Callable, Iterator
from typing import ClassVar

from attrs import frozen, validators

from luxe_core import (
    Call,
    Effect,
    Event,
    Mode,
    Output,
    Read,
    Session,
    Settings,
    Tool,
    ToolError,
    ToolStarted,
    Verdict,
    hookimpl,
    one_line,
    only_reads,
    prompt_text,
    setting,
    tool,
)

_AT_ONCE = 3
_TOOLS = ("read", "grep", "glob", "git")


@frozen
class SubagentSettings:
    block: ClassVar[str] = "subagent"

    model: str | None = setting(None, "The model that sub-agents run on. By default, the session's.")
    max_rounds: int = setting(40, "The most rounds of tool calls for one sub-agent.", validator=validators.gt(0))


def _reads_only(who: str) -> Callable[[Effect], Verdict | None]:
    refusal = Verdict("deny", f"{who} only reads: it cannot write files, run commands or change anything.")
    return lambda effect: None if only_reads([effect]) else refusal


@hookimpl
def luxe_settings() -> Iterator[type[Settings]]:
    yield SubagentSettings


@hookimpl
def luxe_modes() -> Iterator[Mode]:
    note = prompt_text(__package__, "explore")
    summary = "Reads and answers, with sub-agents to search"
    yield Mode("explore", summary, note, _reads_only("explore mode"), rank=10, read_only=True)


def _places(session: Session) -> asyncio.Semaphore:
    return asyncio.Semaphore(_AT_ONCE)


@tool(effects=lambda: [Read(".")], kind="delegate")
async def subagent(call: Call, task: str) -> Output:
    """Have a read-only agent search the code in its own context and return evidence. It sees only task. Calls in one
    reply run in parallel."""
    if call.session.parent:
        raise ToolError("A sub-agent cannot start another.")
    if not task.strip():
        raise ToolError("task is empty. Say what to find.")

    def show_progress(event: Event) -> None:
        if isinstance(event, ToolStarted):
            call.show(f"{one_line(event.call.name)} {event.summary}\n")

    async with call.session.shared(_places), await _open_gatherer(call.session) as child:
        child.subscribe(show_progress)
        end = await child.send(task)
    if end.reason == "done":
        return Output(end.text)
    return Output(f"{end.text}\n[The sub-agent did not finish. {end.detail}]".strip(), is_error=end.reason != "limit")


async def _open_gatherer(parent: Session) -> Session:
    settings = parent.settings(SubagentSettings)
    return await parent.app.open_session(
        parent=parent,
        model=settings.model,
        mode=Mode("gather", "Only reads", "Read only.", _reads_only("a sub-agent"), rank=0, read_only=True),
        tools=_TOOLS,
        system=prompt_text(__package__, "subagent"),
        settings={"agent.max_tool_iterations": settings.max_rounds},
    )


@hookimpl
def luxe_tools() -> Iterator[Tool]:
    yield subagent
