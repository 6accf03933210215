"""`luxe mcp login`: a sign-in whose browser may be on another machine."""

import asyncio
import sys
from collections.abc import Sequence

import click

from luxe_core import App, at_terminal, printable

from .config import Server
from .connection import Connection
from .listing import state_of
from .oauth import IF_FORGOTTEN, Visit, is_signed_in, sign_in


async def sign_in_at_terminal(
    app: App, name: str, server: Server, more_scopes: Sequence[str], *, opens_browser: bool
) -> None:
    async def show(visit: Visit) -> None:
        click.echo(f"Sign in to {name} at this address:\n\n{visit.address}\n")
        if await is_signed_in(app, server):
            click.echo(IF_FORGOTTEN)
        if at_terminal():
            click.echo("If your browser is on another machine, paste here the address that it ends up at.")
            _take_pasted_addresses(visit)
        if opens_browser:
            visit.open_browser()

    await sign_in(app, name, server, show, more_scopes=more_scopes)
    click.echo(f"Signed in to {name}.")
    connection = Connection(app, name, server)
    try:
        click.echo(printable(f"{name}: {await state_of(app, connection)}"))  # which also learns its prompts
    finally:
        await connection.close()


def _take_pasted_addresses(visit: Visit) -> None:
    loop = asyncio.get_running_loop()
    tasks: set[asyncio.Task[None]] = set()  # the event loop does not keep them alive

    async def take(line: str) -> None:
        if not await visit.come_back_from(line):
            click.echo("That is not the address that this sign-in led to. Paste all of it.", err=True)

    def read_line() -> None:
        if line := sys.stdin.readline():
            tasks.add(asyncio.create_task(take(line)))
        else:
            loop.remove_reader(sys.stdin)

    loop.add_reader(sys.stdin, read_line)
