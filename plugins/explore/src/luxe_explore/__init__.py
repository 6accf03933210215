"""The explore mode, and the sub-agents that work on a task in a context of their own."""

from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, ClassVar

from attrs import Factory, evolve

from luxe_core import (
    App,
    Brief,
    Call,
    CustomAgent,
    CustomAgents,
    Effect,
    Fetch,
    Finding,
    Json,
    Mode,
    Output,
    Read,
    Session,
    Settings,
    Subagents,
    Tool,
    Verdict,
    frozen,
    hookimpl,
    only_reads,
    positive,
    prompt_text,
    setting,
    tool,
)

STANDARD_AGENT = "Explore"  # the name by which rules and hooks know it, as in Claude Code


@frozen
class SubagentSettings:
    """What sub-agents run on, and for how long."""

    block: ClassVar[str] = "subagent"

    model: str | None = setting(None, "The model that sub-agents run on. By default, the session's.")
    aliases: Mapping[str, str] = setting(Factory(dict), 'Models for the names in agents\' files, such as "haiku".')
    max_rounds: int = setting(40, "The most rounds of tool calls for one sub-agent.", validator=positive)


def refusing_changes(who: str) -> Callable[[Effect], Verdict | None]:
    """A mode's judge that lets `who` only read."""
    refusal = Verdict("deny", f"{who} only reads: it cannot write files, run commands or change anything.")
    return lambda effect: None if only_reads([effect]) else refusal


@hookimpl
def luxe_settings() -> Iterator[type[Settings]]:
    yield SubagentSettings


@hookimpl
def luxe_modes() -> Iterator[Mode]:
    note = prompt_text(__package__, "explore")
    summary = "Reads and answers, with sub-agents to search"
    yield Mode("explore", summary, note, refusing_changes("explore mode"), rank=10, read_only=True)


class RunningAgents:
    """The `Subagents` service."""

    def __init__(self, app: App) -> None:
        self._agents: dict[Session, CustomAgent] = {}

    def add(self, session: Session, agent: CustomAgent) -> None:
        self._agents[session] = agent
        session.exits.callback(self._agents.pop, session)

    def agent_of(self, session: Session) -> CustomAgent | None:
        return self._agents.get(session)


def custom_agents(app: App) -> Mapping[str, CustomAgent]:
    return {name: agent for found in app.services(CustomAgents) for name, agent in found.by_name().items()}


def _effects(call: Call, agent: str = "") -> list[Effect]:
    """Whatever the sub-agent goes on to do is judged call by call, under this session's mode too."""
    from .delegating import find_agent

    return [Read("."), Fetch(f"subagent:{find_agent(custom_agents(call.app), agent).name.lower()}")]


@tool(effects=_effects, kind="delegate")
async def subagent(
    call: Call, task: Annotated[str, "What to find out and what to report. It sees nothing of this conversation."]
) -> Output:
    """Have another agent search and read the code, and report its findings with path:line. Use it when a question
    takes many searches whose output you do not need. It cannot change or run anything. Calls in one reply run in
    parallel."""
    return await _any_agent(call, task)


async def _any_agent(
    call: Call,
    task: Annotated[str, "What to do and what to report. It sees nothing of this conversation."],
    agent: Annotated[str, "One of the user's own agents, which may have more tools. Omit it for a search."] = "",
) -> Output:
    from .delegating import delegate

    return await delegate(call, task, agent)


def _agent_and_task(given: Json) -> str:
    return ": ".join(str(given[name]) for name in ("agent", "task") if given.get(name))


@hookimpl
def luxe_tools(app: App) -> Iterator[Tool]:
    yield evolve(subagent, run=_any_agent, subject=_agent_and_task) if custom_agents(app) else subagent


@hookimpl
def luxe_services(app: App, kind: type) -> Iterator[Subagents]:
    if kind is Subagents:
        yield app.shared(RunningAgents)


@hookimpl(trylast=True)  # a small model's profile may have taken the tool away
def luxe_rewrite_brief(session: Session, brief: Brief) -> Brief | None:
    agents = custom_agents(session.app)
    if not agents or all(offered.name != subagent.name for offered in brief.tools):
        return None
    from .custom import list_agents, warn_of_unknown_models

    warn_of_unknown_models(session, agents)
    return evolve(brief, system=f"{brief.system}\n\n{list_agents(session, agents)}")


@hookimpl
def luxe_doctor(app: App) -> Iterator[Finding]:
    from .custom import survey

    return survey(app, custom_agents(app))
