"""The explore mode, and the sub-agents that gather evidence in a context of their own."""

import asyncio
from collections.abc import Callable, Iterator
from typing import Annotated, ClassVar

from attrs import frozen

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
    positive,
    prompt_text,
    setting,
    tool,
)

_AT_ONCE = 3


@frozen
class SubagentSettings:
    """What sub-agents run on, and for how long."""

    block: ClassVar[str] = "subagent"

    model: str | None = setting(None, "The model that sub-agents run on. By default, the session's.")
    max_rounds: int = setting(40, "The most rounds of tool calls for one sub-agent.", validator=positive)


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


def _free_slots(session: Session) -> asyncio.Semaphore:
    return asyncio.Semaphore(_AT_ONCE)


@tool(effects=lambda: [Read(".")], kind="delegate")
async def subagent(
    call: Call, task: Annotated[str, "What to find out and what to report. It sees nothing of this conversation."]
) -> Output:
    """Have another agent search and read the code, and report its findings with path:line. Use it when a question
    takes many searches whose output you do not need. It cannot change or run anything. Calls in one reply run in
    parallel."""
    if call.session.parent:
        raise ToolError("A sub-agent cannot start another. Search for yourself.")
    if not task.strip():
        raise ToolError("task is empty. Say what to find.")

    def show_progress(event: Event) -> None:
        if isinstance(event, ToolStarted):
            call.show(f"{one_line(event.call.name)} {event.summary}\n")

    async with call.session.shared(_free_slots), await _open_gatherer(call.session) as child:
        child.subscribe(show_progress)
        end = await child.send(task)
    if end.reason == "done":
        return Output(end.text)
    so_far = f"{end.text}\n[The sub-agent did not finish. {end.detail}]".strip()
    return Output(so_far, is_error=end.reason != "limit")  # at its limit it has still said what it found


async def _open_gatherer(parent: Session) -> Session:
    settings = parent.settings(SubagentSettings)
    return await parent.app.open_session(
        parent=parent,
        model=settings.model,
        mode=Mode("gather", "Only reads", "Read only.", _reads_only("a sub-agent"), rank=0, read_only=True),
        tools=[name for name, offered in parent.tools.items() if offered.kind in ("read", "search")],
        system=prompt_text(__package__, "subagent"),
        settings={"agent.max_tool_iterations": settings.max_rounds},
    )


@hookimpl
def luxe_tools() -> Iterator[Tool]:
    yield subagent
