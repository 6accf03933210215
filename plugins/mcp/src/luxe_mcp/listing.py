"""The servers and their states, in words for the user."""

from __future__ import annotations

import asyncio
import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from luxe_core import OTHER_AGENTS_SECTION, App, ConfigError, Finding, ToolError, one_line, plural, suggest

from . import servers_of
from .config import Server, unknown_keys
from .prompts import command_name, help_of, learn_prompts
from .sources import Listed, all_listed

if TYPE_CHECKING:
    from .connection import Connection
    from .gateway import Gateway

HOW_TO_ADD = "There is no MCP server. Add one with `luxe mcp add NAME -- COMMAND` or `luxe mcp add NAME URL`."
_STATES = {
    "disabled": "turned off",
    "untrusted": "not used until you run `luxe trust`",
    "replaced": "replaced by another of that name",
    "faulty": "left out",
}
# Not `headersHelper`, a command that may hold a key.
_SHOWN_KEYS = {
    *("type", "cwd", "env", "headers", "oauth", "sandbox"),
    *("enabled_tools", "disabled_tools", "startup_timeout_secs", "timeout_secs"),
}
_MOST_LINES = 200


def listed_as(app: App, name: str) -> Listed:
    """The entry of that name which counts, or else the one that would count for most."""
    servers = servers_of(app)  # from here on, their secrets are masked
    if namesakes := [one for one in reversed(all_listed(app)) if one.name == name]:
        return next((one for one in namesakes if one.state == "in use"), namesakes[0])
    hint = suggest(name, servers) or (f" The servers are: {', '.join(servers)}." if servers else "")
    raise ConfigError(f'There is no MCP server "{one_line(name)}".{hint}')


def server_named(app: App, name: str) -> Server:
    """The server in use that the user has named. Raises a `ConfigError` that says why there is none."""
    if server := servers_of(app).get(name):
        return server
    unused = listed_as(app, name)
    raise ConfigError(f"{name} is {_STATES[unused.state]}. {unused.problem}".strip())


def summary(app: App, listed: Listed, state: str = "") -> str:
    """One line: the name, how it stands, what it is and where it is listed."""
    if not listed.server:
        return one_line(f"{listed.name or 'A file'} is left out. {listed.problem}", 400)
    state = _STATES.get(listed.state, state)
    address = one_line(app.mask(listed.server.address), 100) if listed.state != "disabled" else ""
    facts = ", ".join(filter(None, [address, f"from {_source(app, listed)}"]))
    return f"{listed.name}: {state} ({facts})" if state else f"{listed.name}: {facts}"


def _source(app: App, listed: Listed) -> str:
    return app.current_workspace.short_name(listed.file) if listed.file else "the editor or the host program"


def entry_lines(app: App, listed: Listed) -> list[str]:
    """A server's entry, a key to a line. Of its variables, headers and sign-in, only the names are shown."""
    facts = {"from": _source(app, listed), "state": _STATES.get(listed.state, ""), "mistake": listed.problem}
    if server := listed.server:
        facts["url" if server.url else "command"] = server.address
        for key, value in listed.entry.items():
            if key in _SHOWN_KEYS:
                facts[key] = _as_shown(value)
        facts["not honoured"] = ", ".join(unknown_keys(listed.entry))
    lines = (f"{key}: {value}" for key, value in facts.items() if value)
    return [one_line(listed.name), *(f"  {one_line(app.mask(line), 400)}" for line in lines)]


def _as_shown(value: object) -> str:
    if isinstance(value, dict | list):
        return ", ".join(value)
    return value if isinstance(value, str) else json.dumps(value)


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


async def details(app: App, connection: Connection) -> str:
    """How a server is, and a line for each of its prompts, tools and resources."""
    from .gateway import offers_of

    lines = [f"{connection.name}: {await state_of(app, connection)}"]
    if not connection.problem:
        with suppress(ToolError):
            for prompt in await learn_prompts(app, connection):
                lines.append(f"/{command_name(connection.name, prompt.name)} {help_of(prompt)}")
        with suppress(ToolError):
            lines += [offer.line for offer in await offers_of(connection)]
    shown = [one_line(app.mask(line), 400) for line in lines[:_MOST_LINES]]
    if len(lines) > _MOST_LINES:
        shown.append(f"and {len(lines) - _MOST_LINES:,} more")
    return "\n".join(shown)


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
