"""`luxe sessions`."""

import json
import time

import click

from luxe_core import App, command, unstructure

from .slash import describe
from .store import Store


@command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def sessions(app: App, as_json: bool) -> None:
    """List this workspace's sessions, newest first."""
    found = list(app.shared(Store).recent())
    if as_json:
        click.echo(json.dumps(unstructure(found)))
        return
    for info in found:
        click.echo(f"{info.id}  {time.strftime('%Y-%m-%d %H:%M', time.localtime(info.updated))}  {describe(info)}")
    if not found:
        click.echo("There are no sessions in this workspace yet.")
