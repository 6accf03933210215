"""`luxe fleet`: one plan over many repositories."""

from collections.abc import Iterator

import click

from luxe_core import hookimpl


@hookimpl
def luxe_commands() -> Iterator[click.Command]:
    from .cli import fleet

    yield fleet
