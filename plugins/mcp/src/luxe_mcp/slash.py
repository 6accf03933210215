"""The /mcp command."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from luxe_core import App, ConfigError, Notice, Session, ToolError, one_line

from . import gateway_of, servers_of
from .listing import named, overview, state_of
from .prompts import command_name, help_of, learn_prompts

if TYPE_CHECKING:
    from .connection import Connection

_VERBS = {"login": "Sign in to it", "logout": "Sign out of it", "reconnect": "Start it again"}
_USAGE = "/mcp NAME shows a server's tools and prompts. /mcp login, logout or reconnect NAME acts on it."
_MOST_LINES = 200


def choices(app: App) -> dict[str, str]:
    offered = {}
    for name, server in servers_of(app).items():
        offered[name] = "Show its tools and prompts"
        offered |= {f"{verb} {name}": does for verb, does in _VERBS.items() if server.url or verb == "reconnect"}
    return offered


async def manage(session: Session, argument: str) -> str:
    app = session.app
    if not servers_of(app) and not argument:
        return await overview(app, None)
    gateway = await gateway_of(session)
    if not argument:
        with session.busy_with("Asking the MCP servers"):
            return f"{await overview(app, gateway)}\n\n{_USAGE}"
    verb, _, name = argument.partition(" ")
    if verb not in _VERBS or argument in gateway.connections:
        named(app, argument)
        return await _details(app, gateway.connections[argument])
    name = name.strip() or _only_candidate(verb, gateway.connections)
    named(app, name)
    connection = gateway.connections[name]
    if verb == "login":
        await _sign_in(session, connection)
    await connection.close()
    if verb == "logout":
        from .oauth import sign_out

        return await sign_out(app, name, connection.server)
    return f"{name}: {await state_of(app, connection)}"


def _only_candidate(verb: str, connections: dict[str, Connection]) -> str:
    waiting = [name for name, connection in connections.items() if connection.needs_sign_in and verb == "login"]
    candidates = waiting or list(connections)
    if len(candidates) != 1:
        raise ConfigError(f"Type /mcp {verb} NAME. The servers are: {', '.join(connections) or 'none'}.")
    return candidates[0]


async def _sign_in(session: Session, connection: Connection) -> None:
    from .oauth import IF_FORGOTTEN, Visit, is_signed_in, sign_in

    async def show(visit: Visit) -> None:
        elsewhere = f"If your browser is on another machine, stop this and run `luxe mcp login {connection.name}`."
        if await is_signed_in(session.app, connection.server):
            elsewhere += f"\n{IF_FORGOTTEN}"
        session.emit(Notice(f"Sign in to {connection.name} at this address:\n\n{visit.address}\n\n{elsewhere}"))
        visit.open_browser()

    if not session.user:
        raise ConfigError(f"Nobody is here to sign in. Run `luxe mcp login {connection.name}` in a terminal.")
    session.app.require_person("sign in")
    with session.busy_with("Waiting for your sign-in"):
        await sign_in(session.app, connection.name, connection.server, show, more_scopes=connection.missing_scopes)


async def _details(app: App, connection: Connection) -> str:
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
