"""One gateway tool in front of every MCP server."""

from __future__ import annotations

import json
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

import click
from attrs import evolve

from luxe_core import App, Call, Effect, Json, Output, Session, Tool, hookimpl, in_thread, tool

if TYPE_CHECKING:
    from .config import Server
    from .gateway import Gateway


def _servers(app: App) -> dict[str, Server]:
    files = (app.config_dir / "mcp.json", app.workspace / ".mcp.json", app.workspace / ".luxe/mcp.json")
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
    return [await (await _gateway(call)).effect(call, tool)] if tool and args is not None else []


@tool(effects=_effects)
async def mcp(call: Call, tool: str = "", args: Json | None = None, search: str = "") -> Output:
    """Use MCP tools. search finds them; tool (server/name) alone shows its arguments; tool with args ({} if none)
    calls it. Servers:"""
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
def luxe_options() -> Iterator[click.Option]:
    yield click.Option(["--mcp-servers"], hidden=True, type=json.loads)  # for `App(mcp_servers={...})`
