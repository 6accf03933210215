"""Housekeeping commands."""

from collections.abc import Iterator

import click

from luxe_core import App, CheckFinder, hookimpl


@hookimpl
def luxe_commands() -> Iterator[click.Command]:
    from .cli import completion, doctor, init, plugin, schema

    yield from (init, doctor, plugin, schema, completion)


@hookimpl
def luxe_services(app: App, kind: type) -> Iterator[object]:
    if kind is CheckFinder:
        from .finding import ProjectChecks

        yield ProjectChecks(app)
