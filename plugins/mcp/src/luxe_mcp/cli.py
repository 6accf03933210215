"""`luxe mcp`. Its `add` takes what people paste from Claude Code's and Codex's."""

import shlex
from typing import Any

import click

from luxe_core import App, command, printable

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
    from .command_line import CommandLine, entry_for
    from .editing import add_server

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
    from .command_line import entry_in_json
    from .editing import add_server

    app.require_person("add an MCP server")
    click.echo(printable(add_server(app, name, entry_in_json(name, text), scope)))


@command()
@click.argument("name")
@click.option("-s", "--scope", type=_SCOPES, help="Where to remove it, if it is listed in several places.")
async def remove(app: App, name: str, scope: str | None) -> None:
    """Remove a server."""
    from . import servers_of
    from .editing import remove_server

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
        return int(any(one.has_failed for one in gateway.connections.values()))
    finally:
        await gateway.close()


@command()
@click.argument("name")
async def get(app: App, name: str) -> int:
    """Show a server's entry. If it is in use, connect to it and list what it offers."""
    from .listing import details, entry_lines, listed_as

    listed = listed_as(app, name)
    click.echo("\n".join(entry_lines(app, listed)))
    if not listed.server or listed.state != "in use":
        return int(listed.state == "faulty")
    from .connection import Connection

    connection = Connection(app, name, listed.server)
    try:
        click.echo(f"\n{await details(app, connection)}")
        return int(connection.has_failed)
    finally:
        await connection.close()


@command()
@click.argument("name")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--scopes", default="", metavar="A,B", help="Rights to ask for, besides the server's usual ones.")
async def login(app: App, name: str, no_browser: bool, scopes: str) -> None:
    """Sign in to a server, in your browser."""
    from .listing import server_named

    app.require_person("sign in")
    server = server_named(app, name)
    from .terminal_sign_in import sign_in_at_terminal  # only now, since the SDK takes a second to load

    await sign_in_at_terminal(app, name, server, scopes.replace(",", " ").split(), opens_browser=not no_browser)


@command()
@click.argument("name")
async def logout(app: App, name: str) -> None:
    """Sign out of a server. For one that you have removed, give its URL."""
    from .config import Server
    from .listing import server_named

    app.require_person("sign out")
    server = Server(url=name) if name.startswith(("http://", "https://")) else server_named(app, name)
    from .oauth import sign_out

    click.echo(await sign_out(app, name, server))


group = click.Group("mcp", [add, add_json, remove, list_servers, get, login, logout], help="Manage MCP servers.")
