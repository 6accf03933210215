"""The servers and their states, in words for the user."""

from __future__ import annotations

import asyncio
import shutil
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from luxe_core import OTHER_AGENTS_SECTION, App, ConfigError, Finding, ToolError, one_line, plural, suggest

from . import servers_of
from .config import Server, unknown_keys
from .prompts import learn_prompts
from .sources import Listed, all_listed

if TYPE_CHECKING:
    from .connection import Connection
    from .gateway import Gateway

HOW_TO_ADD = "There is no MCP server. Add one with `luxe mcp add NAME -- COMMAND` or `luxe mcp add NAME URL`."
_STATES = {
    "disabled": "turned off",
    "untrusted": "not used until you run `luxe trust`",
    "replaced": "replaced by another of that name",
}


def named(app: App, name: str) -> Server:
    """The server in use that the user has named."""
    servers = servers_of(app)
    if name in servers:
        return servers[name]
    if unused := [one for one in all_listed(app) if one.name == name]:
        raise ConfigError(f"{name} is {_STATES.get(unused[-1].state, 'left out')}. {unused[-1].problem}".strip())
    hint = suggest(name, servers) or (f" The servers are: {', '.join(servers)}." if servers else "")
    raise ConfigError(f'There is no MCP server "{one_line(name)}".{hint}')


def summary(app: App, listed: Listed, state: str = "") -> str:
    """One line: the name, how it stands, what it is and where it is listed."""
    if not listed.server:
        return one_line(f"{listed.name or 'A file'} is left out. {listed.problem}", 400)
    state = _STATES.get(listed.state, state)
    address = one_line(app.mask(listed.server.address), 100) if listed.state != "disabled" else ""
    source = app.current_workspace.short_name(listed.file) if listed.file else "the editor or the host program"
    details = ", ".join(filter(None, [address, f"from {source}"]))
    return f"{listed.name}: {state} ({details})" if state else f"{listed.name}: {details}"


async def overview(app: App, gateway: Gateway | None) -> str:
    """A line for each entry. With a gateway, each server in use is asked how it is."""
    listed = [one for one in all_listed(app) if one.state != "replaced"]
    connections = list(gateway.connections.values()) if gateway else []
    states = await asyncio.gather(*(state_of(app, connection) for connection in connections))
    by_name = {connection.name: state for connection, state in zip(connections, states, strict=True)}
    return "\n".join(summary(app, one, by_name.get(one.name, "")) for one in listed) or HOW_TO_ADD


async def state_of(app: App, connection: Connection) -> str:
    try:
        counts = [plural(len(await connection.tools()), "tool")]
    except ToolError:
        return "needs a sign-in" if connection.needs_sign_in else f"failed: {one_line(app.mask(connection.cause), 400)}"
    with suppress(ToolError):
        if prompts := await learn_prompts(app, connection):
            counts.append(plural(len(prompts), "prompt"))
        if resources := await connection.resources():
            counts.append(plural(len(resources), "resource"))
    return f"connected, {', '.join(counts)}"


def findings(app: App) -> Iterator[Finding]:
    """For `luxe doctor`, which starts no server."""
    for one in all_listed(app):
        section = OTHER_AGENTS_SECTION if one.is_foreign else "MCP servers"
        yield Finding(section, f"MCP server {summary(app, one)}", "ok" if one.state == "in use" else "skip")
        if not one.server or one.state in ("disabled", "replaced"):
            continue
        if ignored := unknown_keys(one.entry):
            yield Finding(section, f"MCP server {one.name}: not honoured: {', '.join(ignored)}", "skip")
        if obstacle := _obstacle(app, one.server):
            yield Finding(section, f"MCP server {one.name} cannot start: {obstacle}", "skip")


def _obstacle(app: App, server: Server) -> str | None:
    try:
        server = server.expanded(app.workspace)
    except ConfigError as error:
        return str(error)
    program = str(app.resolve(server.cwd) / server.command) if "/" in server.command else server.command
    is_missing = program and not shutil.which(program, path=str(server.env.get("PATH", "")) or None)
    return f"{server.command} was not found, or is not executable" if is_missing else None
