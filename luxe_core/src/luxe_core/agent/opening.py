"""Starting a session, or picking one up from its records."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ..basics.errors import ConfigError
from ..basics.text import suggest
from ..spec import hooks
from ..spec.core_settings import AgentSettings, ToolSettings
from ..spec.effects import Mode
from ..spec.events import ModeChanged, SessionStarted
from ..spec.services import SessionStore
from ..spec.settings import key_of
from ..spec.tools import Tool
from ..spec.user import User
from .approvals import check_entry
from .briefing import write_brief
from .selection import Pick
from .session import Session
from .state import SessionState

if TYPE_CHECKING:
    from ..host.app import App


async def open_session(
    app: App,
    open_sessions: set[Session],
    *,
    pick: Pick,
    mode: str | Mode | None,
    tools: Collection[str] | None,
    extra_tools: Iterable[Tool],
    system: str | None,
    instructions: str,
    overrides: Mapping[str, Any],
    parent: Session | None,
    resume: str | None,
    user: User | None,
) -> Session:
    """See `App.open_session`. Whatever can refuse the session does so before it has emitted anything."""
    starting_mode = _starting_mode(app, mode, parent, overrides)
    state = _replay(app, resume) if resume else SessionState()
    if resume and not mode and not app.options.mode:
        starting_mode = _mode_to_resume_in(app, state, starting_mode)
    session = Session(app, state, mode=starting_mode, pick=pick, overrides=overrides, parent=parent, user=user)
    session.tools = _choose_tools(session, tools, extra_tools)
    check_entry(session, starting_mode)
    app.plugins.call(hooks.luxe_find_secrets, app=app, output="")
    if not user:
        await session.selection.prepare()
    elif session.selection.name:  # a person can still choose one, but a misspelt name is said now
        app.models.find(session.selection.name)

    open_sessions.add(session)
    session.exits.callback(open_sessions.discard, session)
    if resume:
        _keep_tools_it_began_with(session, state)
    else:
        _begin(session, system, instructions)
    session.emit(ModeChanged(starting_mode.name))
    session.selection.announce()
    try:
        await app.plugins.call_async(hooks.luxe_session_opened, session=session)
    except BaseException:
        await session.close()
        raise
    return session


def _starting_mode(app: App, mode: str | Mode | None, parent: Session | None, overrides: Mapping[str, Any]) -> Mode:
    if isinstance(mode, Mode):
        return mode
    if not mode and not app.options.mode:
        mode = overrides.get(key_of(AgentSettings, "default_mode"))
    if parent and not mode:
        return parent.mode
    return app.mode(mode)


def _replay(app: App, session_id: str) -> SessionState:
    """What a stored session's records add up to."""
    store = app.service(SessionStore)
    if not store:
        needed = app.plugins.missing_owner("services", SessionStore.__name__)
        raise ConfigError(f"Resuming needs the {needed} plugin." if needed else "No plugin stores sessions.")
    state = SessionState(store.load(session_id))
    app.secrets.has_masked |= any(app.secrets.mask_text in message.text for message in state.history.messages)
    return state


def _mode_to_resume_in(app: App, state: SessionState, usual: Mode) -> Mode:
    """The log sits where an agent can write, so it can make the mode stricter than the usual one, never looser."""
    guarded = [mode for mode in (app.modes.get(state.last_mode), usual) if mode and mode.guarded]
    return min(guarded, key=lambda mode: mode.rank) if guarded else app.default_mode


def _choose_tools(session: Session, names: Collection[str] | None, extra: Iterable[Tool]) -> dict[str, Tool]:
    """The plugins' tools that are wanted and not turned off, and the extra ones."""
    extra = tuple(extra)
    _check_tools(session, names or (), extra)
    disabled = {name.lower() for name in session.settings(ToolSettings).disabled}
    wanted = [tool for tool in session.app.tools.values() if names is None or tool.name in names]
    enabled = [tool for tool in wanted if tool.essential or tool.name.lower() not in disabled]
    return {tool.name: tool for tool in (*enabled, *extra)}


def _check_tools(session: Session, names: Collection[str], extra: tuple[object, ...]) -> None:
    if isinstance(names, str):
        raise ConfigError(f'tools takes a list of names, such as ["{names}"].')
    for one in extra:
        if not isinstance(one, Tool):
            raise ConfigError(f"extra_tools takes tools that @tool() made, not {one!r}.")
    if not session.parent:  # a helper's plugin may well ask for tools that are not installed
        known = [*session.app.tools, *(one.name for one in extra if isinstance(one, Tool))]
        for name in sorted(set(names).difference(known)):
            session.app.warn(f'There is no tool "{name}".{suggest(name, known)}')


def _keep_tools_it_began_with(session: Session, state: SessionState) -> None:
    """A resumed session's brief is as it was, so tools that have been installed since are not for it."""
    offered = {spec.name for spec in state.plain_brief.tools}
    session.tools = {name: tool for name, tool in session.tools.items() if name in offered or not tool.listed}


def _begin(session: Session, role: str | None, instructions: str) -> None:
    """Give a new session its id, its system prompt and its tools."""
    brief = write_brief(session, role, instructions)
    session_id = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
    session.emit(SessionStarted(session_id, brief.system, brief.tools, session.parent.id if session.parent else None))
