"""Asking the person at the terminal, and the `luxe trust` command."""

import json
import os
import signal
import sys
from typing import Any

import click

from ..basics.errors import LuxeError
from ..basics.text import printable
from ..host.app import App
from ..spec import hooks
from ..system.reaper import COMMAND_MARK
from .command import command


def at_terminal() -> bool:
    """Whether a person can be asked here."""
    return sys.stdin.isatty() and sys.stderr.isatty() and COMMAND_MARK not in os.environ


def confirm(question: str, *, default: bool = False) -> bool:
    """Ask on the terminal. Unlike `click.confirm` in an async command, one ctrl+c ends it."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return click.confirm(printable(question), default=default, err=True)
    finally:
        signal.signal(signal.SIGINT, handler)


def _list_settings(heading: str, settings: dict[str, Any]) -> None:
    click.echo(heading, err=True)
    for name, value in settings.items():
        click.echo(printable(f"  {name}: {json.dumps(value, ensure_ascii=False)}"), err=True)


def _ask_for_trust(wanted: dict[str, Any], *, assume_yes: bool = False) -> bool:
    _list_settings("This project's files ask to run programs or loosen guards:", wanted)
    return assume_yes or confirm("Trust these settings, until they change?")


def offer_trust(app: App) -> None:
    """At a terminal, offer to trust what the project asks for, and take it up at once on a yes."""
    if app.trust.pending and at_terminal() and _ask_for_trust(app.trust.pending):
        app.trust.grant(app.trust.pending)
        app.reload()


@command("trust")
@click.option("--revoke", is_flag=True, help="Forget every yes for this project.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def trust_command(app: App, revoke: bool, yes: bool) -> int:
    """Show what this project's files would run, and remember a yes."""
    app.plugins.call(hooks.luxe_before_trust, app=app)
    if revoke:
        app.trust.revoke()
        click.echo("This project is no longer trusted.")
    elif not app.trust.asked:
        click.echo("This project's files ask for nothing that needs trust.")
    elif not app.trust.pending and not app.options.trust_project:
        _list_settings("You have trusted all that this project's files ask for:", app.trust.asked)
        click.echo("`luxe trust --revoke` takes that back.")
    else:
        app.require_person("trust a project")
        try:
            if not _ask_for_trust(app.trust.pending or app.trust.asked, assume_yes=yes):
                return 1
        except click.Abort:
            if sys.stdin.isatty():
                raise
            click.echo(err=True)  # ends the question's line
            raise LuxeError("Nobody answered, so nothing was trusted. Pass --yes to go ahead.") from None
        app.trust.grant(app.trust.asked)
        click.echo("Trusted, until those settings change.")
    return 0
