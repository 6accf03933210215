"""What a project and its user tell the agent: instructions, skills, custom slash commands and custom agents."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from luxe_core import (
    App,
    Call,
    CustomAgents,
    Effect,
    Finding,
    Moment,
    Read,
    Session,
    SlashCommand,
    Subagents,
    Write,
    hookimpl,
)

from .places import folders_of, may_have_instructions

if TYPE_CHECKING:
    from .commands import Commands
    from .instructions import Instructions


def _open_instructions(session: Session) -> Instructions:
    from .instructions import Instructions

    return Instructions(session)


def _find_commands(app: App) -> Commands | None:
    if not (folders_of(app, "commands") or folders_of(app, "skills")):
        return None
    from .commands import Commands

    return Commands(app)


def _find_agents(app: App) -> CustomAgents | None:
    if not folders_of(app, "agents"):
        return None
    from .agents import AgentFiles

    return AgentFiles(app)


def _is_briefed(session: Session) -> bool:
    """Whether a session is given the files of instructions. Of the children, only a custom agent is.

    The agent can edit these files, and must not brief its own reviewer.
    """
    if not session.parent:
        return True
    agents = [subagents.agent_of(session) for subagents in session.app.services(Subagents)]
    return any(agent and agent.file for agent in agents)


@hookimpl
def luxe_start(app: App) -> None:
    folders = [*folders_of(app, "commands"), *folders_of(app, "skills")]
    if app.original is app and not all(folder.is_users for folder in folders):
        app.shared(_find_commands)  # so that their inline shell is put up for trust


@hookimpl
def luxe_services(app: App, kind: type) -> Iterator[CustomAgents]:
    if kind is CustomAgents and (agents := app.original.shared(_find_agents)):
        yield agents


@hookimpl
def luxe_instructions(session: Session) -> str | None:
    if session.parent:
        return None
    sections = [session.shared(_open_instructions).at_start()] if may_have_instructions(session.app) else []
    if folders_of(session.app, "skills"):
        from .skills import list_skills

        sections.append(list_skills(session))
    return "\n\n".join(section for section in sections if section)


@hookimpl
def luxe_after_tool(call: Call, effects: tuple[Effect, ...]) -> str | None:
    paths = [effect.path for effect in effects if isinstance(effect, Read | Write)]
    if not paths or not _is_briefed(call.session):
        return None
    return call.session.shared(_open_instructions).on_touch(paths)


@hookimpl
def luxe_context(session: Session, moment: Moment) -> str | None:
    if moment == "turn" or not _is_briefed(session):
        return None
    if session.parent:  # its system prompt was written before it was known to be a custom agent
        return session.shared(_open_instructions).at_start() or None
    root, current = session.workspace.root, Path.cwd()
    if root in current.parents:
        return f"The user is in {current.relative_to(root)}/. Your paths start at the workspace's top."
    return None


async def _init(session: Session, wishes: str) -> None:
    from .writing import init_prompt

    session.follow_up(init_prompt(session, wishes))


@hookimpl
def luxe_slash_commands(app: App) -> Iterator[SlashCommand]:
    yield SlashCommand("init", "Have the agent write AGENTS.md, or improve it", _init)
    if commands := app.original.shared(_find_commands):
        yield from commands.slash_commands()


@hookimpl
def luxe_doctor(app: App) -> Iterator[Finding]:
    from .survey import survey

    return survey(app)
