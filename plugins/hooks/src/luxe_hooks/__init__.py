"""Shell hooks: the user's own programs, run at points of a session, in Claude Code's format."""

from __future__ import annotations

from collections.abc import Awaitable, Iterator
from typing import TYPE_CHECKING, ClassVar

from attrs import Factory

from luxe_core import (
    Action,
    App,
    Call,
    CustomAgents,
    Finding,
    Json,
    Moment,
    OtherAgents,
    Session,
    Tool,
    ToolResult,
    TurnEnded,
    Verdict,
    frozen,
    hookimpl,
    setting,
)

if TYPE_CHECKING:
    from .registry import Registry
    from .session import SessionHooks


@frozen
class HookSettings:
    """The `hooks` block of config.json, whose keys are events."""

    block: ClassVar[str] = "hooks"
    other_keys: ClassVar[str] = "events"
    workspace_wide: ClassVar[bool] = True

    # `Registry` reads each file's own block, and asks trust for the project's together with its scripts.
    events: Json = setting(Factory(dict), "Shell hooks, by event.", free=True, merge=lambda user, project: user)


def _find_registry(app: App) -> Registry | None:
    files = [file for others in app.services(OtherAgents) for file in others.settings()]
    agents = [agent for found in app.services(CustomAgents) for agent in found.by_name().values() if agent.hooks]
    if not (agents or app.config.mentions("hooks") or any(file.data.get("hooks") for file in files)):
        return None
    from .registry import Registry

    return Registry(app, files, agents)


def _registry(app: App) -> Registry | None:
    """A working copy has its original's hooks, whatever an agent has done to the copy's files."""
    return app.original.shared(_find_registry)


def _open_hooks(session: Session) -> SessionHooks | None:
    registry = _registry(session.app)
    if not registry:
        return None
    from .session import SessionHooks

    return SessionHooks(session, registry)


@hookimpl
def luxe_settings() -> Iterator[type[HookSettings]]:
    yield HookSettings


@hookimpl
def luxe_start(app: App) -> None:
    _registry(app)  # read now, so that the offer of trust includes them


@hookimpl
def luxe_doctor(app: App) -> Iterator[Finding]:
    if registry := _registry(app):
        yield from registry.survey()


@hookimpl
def luxe_session_opened(session: Session) -> None:
    if registry := _registry(session.app):
        registry.announce_gaps()


@hookimpl(tryfirst=True)
async def luxe_rewrite_prompt(session: Session, prompt: str) -> None:
    if hooks := session.shared(_open_hooks):
        await hooks.before_turn(prompt)


@hookimpl
async def luxe_before_compaction(session: Session, focus: str | None) -> None:
    if hooks := session.shared(_open_hooks):
        await hooks.before_compaction(focus)


@hookimpl
async def luxe_context(session: Session, moment: Moment) -> None:
    if moment == "compaction" and (hooks := session.shared(_open_hooks)):
        await hooks.after_compaction()


# The hooks around a call are not async, so that with no shell hooks a round has nothing to await.


@hookimpl(trylast=True)  # so that a guard sees the call as it will run
def luxe_rewrite_call(session: Session, tool: Tool, arguments: Json) -> Awaitable[Json] | None:
    hooks = session.shared(_open_hooks)
    return hooks.calls.before(tool, arguments) if hooks else None


@hookimpl
def luxe_judge(app: App, action: Action) -> Verdict | None:
    hooks = action.session.shared(_open_hooks) if action.session else None
    return hooks.judge(app, action) if hooks else None


@hookimpl
def luxe_after_tool(call: Call, result: ToolResult) -> Awaitable[str | None] | None:
    hooks = call.session.shared(_open_hooks)
    return hooks.calls.after(call, result) if hooks else None


@hookimpl(tryfirst=True)  # so that other plugins redact what a hook gave
def luxe_rewrite_result(call: Call, result: ToolResult) -> ToolResult | None:
    hooks = call.session.shared(_open_hooks)
    return hooks.calls.rewrite(call, result) if hooks else None


@hookimpl(tryfirst=True)  # what a Stop hook changes is part of the turn
async def luxe_after_turn(session: Session, end: TurnEnded) -> None:
    if hooks := session.shared(_open_hooks):
        await hooks.after_turn(end)


@hookimpl
async def luxe_session_closed(session: Session) -> None:
    if hooks := session.shared(_open_hooks):
        await hooks.before_closing()
