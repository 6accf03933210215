"""Running a sub-agent on a task."""

import asyncio
from collections.abc import Mapping
from contextlib import nullcontext

from luxe_core import (
    Call,
    ConfigError,
    CustomAgent,
    Event,
    Notice,
    Output,
    Session,
    ToolError,
    ToolStarted,
    one_line,
    prompt_text,
    suggest,
)

from . import STANDARD_AGENT, RunningAgents, SubagentSettings, custom_agents
from .models import model_for, unknown_model_warning
from .rights import Rights

_AT_ONCE = 3


def _free_slots(session: Session) -> asyncio.Semaphore:
    return asyncio.Semaphore(_AT_ONCE)


def _turn_to_change(session: Session) -> asyncio.Lock:
    """Agents that change files share one workspace and one user, so they run one after another."""
    return asyncio.Lock()


def find_agent(agents: Mapping[str, CustomAgent], name: str) -> CustomAgent:
    """The user's agent of this name, or else the standard one. Raises `ToolError` if the name means neither."""
    by_lower_name = {known.lower(): agent for known, agent in agents.items()}
    if name.lower() in by_lower_name:
        return by_lower_name[name.lower()]
    if name.lower() in ("", STANDARD_AGENT.lower(), "general-purpose"):
        return CustomAgent(STANDARD_AGENT, "", instructions="", file="", is_users=True)
    hint = suggest(name, agents) or f" The agents are: {', '.join(agents)}."
    raise ToolError(f'There is no agent "{name}".{hint}')


async def delegate(call: Call, task: str, name: str) -> Output:
    parent = call.session
    if parent.parent:
        raise ToolError("A sub-agent cannot start another. Search for yourself.")
    if not task.strip():
        raise ToolError("task is empty. Say what to find.")
    agent = find_agent(custom_agents(call.app), name)
    rights = Rights(call.app, agent, parent.tools)

    def show_progress(event: Event) -> None:
        if isinstance(event, ToolStarted):
            call.show(f"{one_line(event.call.name)} {event.summary}\n")
        elif isinstance(event, Notice) and event.level == "warning":  # such as for a file that undo cannot keep
            parent.emit(event)

    its_turn = parent.shared(_turn_to_change) if rights.can_change else nullcontext()
    async with its_turn, parent.shared(_free_slots), await _open(parent, agent, rights) as child:
        call.app.shared(RunningAgents).add(child, agent)
        child.subscribe(show_progress)
        end = await child.send(task)
    if end.reason == "done":
        return Output(end.text)
    so_far = f"{end.text}\n[The sub-agent did not finish. {end.detail}]".strip()
    return Output(so_far, is_error=end.reason != "limit")  # at its limit it has still said what it found


async def _open(parent: Session, agent: CustomAgent, rights: Rights) -> Session:
    settings = parent.settings(SubagentSettings)
    try:
        model = model_for(parent.app, agent, parent.selection.name or "")
    except ConfigError as error:
        parent.app.warn(unknown_model_warning(agent, error))
        model = None
    model = model or settings.model
    return await parent.app.open_session(
        parent=parent,
        model=None if model == parent.selection.name else model,  # so that it keeps its parent's thinking level
        thinking=agent.thinking or None,
        mode=rights.mode(),
        tools=rights.tools,
        system=_role(agent, rights),
        instructions=agent.instructions,
        settings={"agent.max_tool_iterations": agent.max_rounds or settings.max_rounds},
        user=parent.user if rights.can_change else None,  # to approve what the parent's mode asks about
    )


def _role(agent: CustomAgent, rights: Rights) -> str:
    """The sub-agent's system prompt."""
    if not agent.file:
        return prompt_text(__package__, "subagent")
    reach = "Use the tools that you have." if rights.can_change else "You can read, but not change or run anything."
    return prompt_text(__package__, "custom", rights=reach)
