"""The /mcp command."""

from __future__ import annotations

from typing import TYPE_CHECKING

from luxe_core import App, ConfigError, LuxeError, Notice, Session

from . import gateway_of, servers_of
from .listing import details, overview, server_named, state_of

if TYPE_CHECKING:
    from .connection import Connection
    from .gateway import Gateway

_VERBS = {"login": "Sign in to it", "logout": "Sign out of it", "reconnect": "Start it again"}
_USAGE = "/mcp NAME shows a server's tools and prompts. /mcp login, logout or reconnect NAME acts on it."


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
        return await details(app, _connection_to(app, gateway, argument))
    name = name.strip() or _only_candidate(verb, gateway.connections)
    connection = _connection_to(app, gateway, name)
    if verb == "login":
        await _sign_in(session, connection)
    await connection.close()
    if verb == "logout":
        from .oauth import sign_out

        return await sign_out(app, name, connection.server)
    state = f"{name}: {await state_of(app, connection)}"
    if connection.has_failed:
        raise LuxeError(state)
    return state


def _connection_to(app: App, gateway: Gateway, name: str) -> Connection:
    server_named(app, name)  # says why, if there is none
    return gateway.connections[name]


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
