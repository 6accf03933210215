"""What a project tells the agent: AGENTS.md, skills and custom slash commands."""

from collections.abc import Iterator
from pathlib import Path

from luxe_core import App, Call, Effect, Moment, Read, Session, SlashCommand, Write, hookimpl

from .instructions import Instructions
from .skills import list_skills

# Child sessions get none of this: the agent can edit these files, and must not brief its own reviewer with them.


@hookimpl
def luxe_instructions(session: Session) -> str | None:
    if session.parent:
        return None
    sections = [session.shared(Instructions).at_start(), list_skills(session)]
    return "\n\n".join(section for section in sections if section)


@hookimpl
def luxe_after_tool(call: Call, effects: tuple[Effect, ...]) -> str | None:
    paths = [effect.path for effect in effects if isinstance(effect, Read | Write)]
    if call.session.parent or not paths:
        return None
    return call.session.shared(Instructions).on_touch(paths)


@hookimpl
def luxe_context(session: Session, moment: Moment) -> str | None:
    if moment == "start":  # not in luxe_instructions, which comes before the session can store anything
        session.shared(Instructions).store()
    elif moment == "compaction":
        session.shared(Instructions).forget_subfolders()
    if moment == "turn" or session.parent:
        return None
    root, current = session.workspace.root, Path.cwd()
    if root in current.parents:
        return f"The user is in {current.relative_to(root)}/. Your paths start at the workspace's top."
    return None


async def _init(session: Session, wishes: str) -> None:
    from .writing import init_prompt

    session.follow_up(init_prompt(session, wishes))


@hookimpl
def luxe_slash_commands(app: App) -> Iterator[SlashCommand]:
    from .commands import project_commands

    yield SlashCommand("init", "Have the agent write AGENTS.md, or improve it", _init)
    yield from project_commands(app)
