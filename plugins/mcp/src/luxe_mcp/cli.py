"""`luxe mcp`. Its `add` takes what people paste from Claude Code's and Codex's."""

from __future__ import annotations

import shlex
import sys
from typing import TYPE_CHECKING, Any

import click

from luxe_core import App, at_terminal, command, printable

if TYPE_CHECKING:
    from .oauth import Visit

_SCOPES = click.Choice(["user", "local", "project"], case_sensitive=False)
_scope = click.option(
    "-s",
    "--scope",
    type=_SCOPES,
    default="user",
    help="user: in all your projects (the default). local: yours, in this project. project: in its .mcp.json.",
)


@command()
@click.argument("name")
@click.argument("words", metavar="[URL | -- COMMAND...]", nargs=-1, type=click.UNPROCESSED)
@_scope
@click.option("-t", "--transport", type=click.Choice(["stdio", "http", "streamable-http", "sse"], False))
@click.option("--url", default="", help="The server's address, in place of the second argument.")
@click.option("-e", "--env", metavar="NAME=VALUE", multiple=True, help="A variable for the program.")
@click.option("-H", "--header", "headers", metavar='"NAME: VALUE"', multiple=True, help="A header for each request.")
@click.option("--bearer-token-env-var", metavar="VARIABLE", default="", help="The variable that holds a token.")
@click.option("--client-id", "--oauth-client-id", "client_id", default="", help="An OAuth client that you registered.")
@click.option("--client-secret", is_flag=True, help="Ask for that client's secret, unless MCP_CLIENT_SECRET has it.")
@click.option("--callback-port", type=click.IntRange(1, 65535), help="The port of that client's redirect address.")
def add(app: App, name: str, words: tuple[str, ...], scope: str, **options: Any) -> None:
    """Add a server: a URL, or a command after --."""
    from .adding import CommandLine, add_server, entry_for

    app.require_person("add an MCP server")
    name, entry = entry_for(CommandLine((name, *words), **options))
    click.echo(printable(add_server(app, name, entry, scope)))


add.context_settings = {"ignore_unknown_options": True}  # as in `add NAME npx -y PACKAGE`


@command("add-json")
@click.argument("name")
@click.argument("text", metavar="JSON")
@_scope
def add_json(app: App, name: str, text: str, scope: str) -> None:
    """Add a server from its entry in JSON."""
    from .adding import add_server, entry_in_json

    app.require_person("add an MCP server")
    click.echo(printable(add_server(app, name, entry_in_json(name, text), scope)))


@command()
@click.argument("name")
@click.option("-s", "--scope", type=_SCOPES, help="Where to remove it, if it is listed in several places.")
async def remove(app: App, name: str, scope: str | None) -> None:
    """Remove a server."""
    from . import servers_of
    from .adding import remove_server

    app.require_person("remove an MCP server")
    server = servers_of(app).get(name)
    click.echo(printable(remove_server(app, name, scope)))
    if server and server.url:
        from .oauth import is_signed_in

        if await is_signed_in(app, server):  # and stays so, since another project may list the same address
            click.echo(printable(f"You are still signed in. To end that: luxe mcp logout {shlex.quote(server.url)}"))


@command("list")
@click.option("--check", is_flag=True, help="Connect to each, and say how it is.")
async def list_servers(app: App, check: bool) -> int:
    """List the servers, and where each comes from."""
    from . import servers_of
    from .listing import overview

    if not check:
        click.echo(printable(await overview(app, None)))
        return 0
    from .gateway import Gateway

    gateway = Gateway(app, servers_of(app))
    try:
        click.echo(printable(await overview(app, gateway)))
        return int(any(one.problem or one.needs_sign_in for one in gateway.connections.values()))
    finally:
        await gateway.close()


@command()
@click.argument("name")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--scopes", default="", metavar="A,B", help="Rights to ask for, besides the server's usual ones.")
async def login(app: App, name: str, no_browser: bool, scopes: str) -> None:
    """Sign in to a server, in your browser."""
    from .listing import named, state_of

    app.require_person("sign in")
    server = named(app, name)
    import asyncio

    from .connection import Connection
    from .oauth import IF_FORGOTTEN, is_signed_in, sign_in

    loop = asyncio.get_running_loop()
    pasted: set[asyncio.Task[None]] = set()

    async def take(visit: Visit, line: str) -> None:
        if not await visit.come_back_from(line):
            click.echo("That is not the address that this sign-in led to. Paste all of it.", err=True)

    def read_pasted(visit: Visit) -> None:
        if line := sys.stdin.readline():
            pasted.add(asyncio.create_task(take(visit, line)))
        else:
            loop.remove_reader(sys.stdin)

    async def show(visit: Visit) -> None:
        click.echo(f"Sign in to {name} at this address:\n\n{visit.address}\n")
        if await is_signed_in(app, server):
            click.echo(IF_FORGOTTEN)
        if at_terminal():
            click.echo("If your browser is on another machine, paste here the address that it ends up at.")
            loop.add_reader(sys.stdin, read_pasted, visit)
        if not no_browser:
            visit.open_browser()

    await sign_in(app, name, server, show, more_scopes=scopes.replace(",", " ").split())
    click.echo(f"Signed in to {name}.")
    connection = Connection(app, name, server)
    try:
        click.echo(printable(f"{name}: {await state_of(app, connection)}"))  # which also learns its prompts
    finally:
        await connection.close()


@command()
@click.argument("name")
async def logout(app: App, name: str) -> None:
    """Sign out of a server. For one that you have removed, give its URL."""
    from .config import Server
    from .listing import named

    app.require_person("sign out")
    server = Server(url=name) if name.startswith(("http://", "https://")) else named(app, name)
    from .oauth import sign_out

    click.echo(await sign_out(app, name, server))


group = click.Group("mcp", [add, add_json, remove, list_servers, login, logout], help="Manage MCP servers.")
