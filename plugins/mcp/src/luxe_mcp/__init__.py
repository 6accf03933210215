"""One gateway tool in front of every MCP server, and the commands that manage them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import click
from attrs import evolve

from luxe_core import (
    App,
    Call,
    Effect,
    Fetch,
    Finding,
    Json,
    OtherAgents,
    Output,
    OwnFile,
    Session,
    SlashCommand,
    Tool,
    ToolServers,
    hookimpl,
    in_thread,
    tool,
)

if TYPE_CHECKING:
    from .config import Server
    from .gateway import Gateway

_SHARED_FILE = ".mcp.json"
_PROJECT_FILE = ".luxe/mcp.json"
_CODEX_PROJECT_FILE = ".codex/config.toml"


class Files(NamedTuple):
    """The files in which servers may be listed."""

    user: Path
    shared: Path  # the project's, which other agents read too
    project: Path
    claude: Path | None = None
    codex: Path | None = None
    codex_project: Path | None = None


def files_of(app: App) -> Files:
    """Other agents' own files count only where a plugin knows those agents."""
    ours = Files(app.config_dir / "mcp.json", app.workspace / _SHARED_FILE, app.workspace / _PROJECT_FILE)
    if not (others := app.service(OtherAgents)):
        return ours
    homes = others.home_folders()
    claude_folder = homes.get("claude", Path.home())
    if claude_folder == Path.home() / ".claude":  # the file is beside the usual folder, and inside any other
        claude_folder = Path.home()
    codex = homes["codex"] / "config.toml" if "codex" in homes else None
    codex_project = app.workspace / _CODEX_PROJECT_FILE
    return ours._replace(
        claude=claude_folder / ".claude.json",
        codex=codex,
        codex_project=codex_project if codex_project != codex else None,
    )


class _McpServers:
    """Tells a frontend which servers it may pass on."""

    transports = ("stdio", "http", "sse")


def _servers(app: App) -> dict[str, Server]:
    files = files_of(app)
    if not app.options.tool_servers and not any(map(os.path.exists, filter(None, files))):
        return {}
    from .quick_look import may_list_servers

    if not may_list_servers(app, files):
        return {}
    from .sources import servers_in_use

    return servers_in_use(app)


def servers_of(app: App) -> dict[str, Server]:
    """Those that are turned on and trusted, by name."""
    return app.shared(_servers)


def _open_gateway(session: Session) -> Gateway:
    if session.parent:  # a sub-agent uses its parent's connections
        return session.parent.shared(_open_gateway)
    from .gateway import Gateway

    gateway = Gateway(session.app, servers_of(session.app))
    session.exits.push_async_callback(gateway.close)
    return gateway


async def gateway_of(session: Session) -> Gateway:
    await in_thread(lambda: import_module(".gateway", __name__))  # the SDK takes a second to load
    return session.shared(_open_gateway)


async def _effects(call: Call, tool: str, args: Json | None, resource: str) -> list[Effect]:
    if resource:
        connection, uri = (await gateway_of(call.session)).split_resource(resource)
        return [Fetch(f"mcp:{connection.name}/{uri}")]
    if not tool or args is None:  # it only looks tools up
        return []
    return [await (await gateway_of(call.session)).effect(call, tool)]


@tool(effects=_effects, kind="other")
async def mcp(
    call: Call,
    tool: Annotated[str, "server/name. Without args, shows its arguments"] = "",
    args: Annotated[Json | None, "Calls it; {} if it takes none"] = None,
    search: Annotated[str, "Words, or a server's name"] = "",
    resource: Annotated[str, "server/URI, to read it"] = "",
) -> Output:
    """Find the tools of MCP servers with search, then call one. Servers:"""
    gateway = await gateway_of(call.session)
    if resource:
        return await gateway.read(resource, instead_of=tool)
    if not tool:
        return await gateway.search(search)
    return await (gateway.describe(tool) if args is None else gateway.call(call, tool, args))


async def _manage(session: Session, argument: str) -> str:
    from .slash import manage

    return await manage(session, argument)


def _manage_choices(app: App) -> dict[str, str]:
    from .slash import choices

    return choices(app)


@hookimpl
def luxe_start(app: App) -> None:
    if given := app.flags.get("mcp_servers"):
        app.options.tool_servers = {**(app.options.tool_servers or {}), **given}
    servers_of(app)  # so that a project's servers are put up for trust


@hookimpl
def luxe_tools(app: App) -> Iterator[Tool]:
    if servers := servers_of(app):
        yield evolve(mcp, description=f"{mcp.description} {', '.join(servers)}")


@hookimpl
def luxe_slash_commands(app: App) -> Iterator[SlashCommand]:
    yield SlashCommand("mcp", "Show the MCP servers, or sign in to one", _manage, choices=_manage_choices)
    if servers_of(app):
        from .prompts import remembered_commands

        yield from remembered_commands(app)


@hookimpl
async def luxe_rewrite_prompt(session: Session, prompt: str) -> str | None:
    """A server's prompt that is not yet known as a command, since that server has never been asked for them."""
    if not prompt.startswith("/") or session.parent or not servers_of(session.app):
        return None
    from .prompts import text_for_line

    return await text_for_line(session, prompt)


@hookimpl
def luxe_commands() -> Iterator[click.Command]:
    from .cli import group

    yield group


@hookimpl
def luxe_doctor(app: App) -> Iterator[Finding]:
    from .listing import findings

    yield from findings(app)


@hookimpl
def luxe_services(kind: type) -> Iterator[ToolServers]:
    if kind is ToolServers:
        yield _McpServers()


@hookimpl
def luxe_options() -> Iterator[click.Option]:
    yield click.Option(["--mcp-servers"], hidden=True, type=json.loads)  # for `App(mcp_servers={...})`


@hookimpl
def luxe_own_files() -> Iterator[OwnFile]:
    yield from (OwnFile(name, "settings") for name in (_SHARED_FILE, _PROJECT_FILE))
