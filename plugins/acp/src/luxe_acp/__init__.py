"""`luxe acp`: Luxe as an editor's agent."""

from collections.abc import Iterator

import click

from luxe_core import App, command, hookimpl

SET_UP_FLAG = "--set-up"


async def _serve(app: App, set_up: bool) -> None:
    """Serve an editor over the Agent Client Protocol."""
    from . import agent, auth

    await (auth.set_up(app) if set_up else agent.serve(app))


@hookimpl
def luxe_commands() -> Iterator[click.Command]:
    acp = command("acp", runs_agent=True, unlisted=("format",))(_serve)
    acp.params.append(click.Option([SET_UP_FLAG], is_flag=True, help="Choose a model and give its key, then end."))
    yield acp
