"""One gateway tool in front of every MCP server."""

from __future__ import annotations

import json
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

import click
from attrs import evolve

from luxe_core import App, Call, Effect, Json, Output, OwnFile, Session, Tool, ToolServers, hookimpl, in_thread, tool

if TYPE_CHECKING:
    from .config import Server
    from .gateway import Gateway

_SHARED_FILE = ".mcp.json"  # other agents read it too
_PROJECT_FILE = ".luxe/mcp.json"


class _McpServers:
    """Tells a frontend which servers it may pass on."""

    transports = ("stdio", "http", "sse")


def _servers(app: App) -> dict[str, Server]:
    files = (app.config_dir / "mcp.json", app.workspace / _SHARED_FILE, app.workspace / _PROJECT_FILE)
    if not app.options.tool_servers and not any(path.exists() for path in files):
        return {}
    from .config import read_servers

    return read_servers(app, *files)


def _open_gateway(session: Session) -> Gateway:
    from .gateway import Gateway

    # A sub-agent uses its parent's connections.
    return session.parent.shared(_open_gateway) if session.parent else Gateway(session, session.app.shared(_servers))


async def _gateway(call: Call) -> Gateway:
    await in_thread(lambda: import_module(".gateway", __name__))  # the SDK takes a second to load
    return call.session.shared(_open_gateway)


async def _effects(call: Call, tool: str, args: Json | None) -> list[Effect]:
    if not tool or args is None:  # it only looks tools up
        return []
    gateway = await _gateway(call)
    return [await gateway.effect(call, tool)]


@tool(effects=_effects, kind="other")
async def mcp(
    call: Call,
    tool: Annotated[str, "server/name. Without args, shows its arguments"] = "",
    args: Annotated[Json | None, "Calls it; {} if it takes none"] = None,
    search: Annotated[str, "Words, or a server's name"] = "",
) -> Output:
    """Find the tools of MCP servers with search, then call one. Servers:"""
    gateway = await _gateway(call)
    if not tool:
        return await gateway.search(search)
    return await (gateway.describe(tool) if args is None else gateway.call(call, tool, args))


@hookimpl
def luxe_start(app: App) -> None:
    if given := app.flags.get("mcp_servers"):
        app.options.tool_servers = {**(app.options.tool_servers or {}), **given}
    app.shared(_servers)  # so that a project's servers are put up for trust


@hookimpl
def luxe_tools(app: App) -> Iterator[Tool]:
    if servers := app.shared(_servers):
        yield evolve(mcp, description=f"{mcp.description} {', '.join(servers)}")


@hookimpl
def luxe_services(kind: type) -> Iterator[ToolServers]:
    if kind is ToolServers:
        yield _McpServers()


@hookimpl
def luxe_options() -> Iterator[click.Option]:
    yield click.Option(["--mcp-servers"], hidden=True, type=json.loads)  # for `App(mcp_servers={...})`


@hookimpl
def luxe_own_files() -> Iterator[OwnFile]:
    yield from (OwnFile(_SHARED_FILE, "settings"), OwnFile(_PROJECT_FILE, "settings"))
