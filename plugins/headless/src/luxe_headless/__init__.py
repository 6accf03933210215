"""`luxe --headless`: one turn for a script or a pipeline."""

from collections.abc import Iterator

import click

from luxe_core import App, ConfigError, Frontend, FrontendOption, hookimpl


@hookimpl
def luxe_options() -> Iterator[click.Option]:
    yield FrontendOption(["--headless"], is_flag=True, help="Run one turn without the app.")
    yield FrontendOption(
        ["-p", "--prompt", "headless_prompt"], metavar="TEXT", help="The prompt; piped input is added."
    )
    yield FrontendOption(["--wait-for-input"], is_flag=True, help="Wait for piped input, however late it begins.")
    formats = click.Choice(["text", "json"], case_sensitive=False)
    yield click.Option(["--format"], type=formats, help="Print text, or JSON lines, when not in the app.")


@hookimpl
def luxe_start(app: App) -> None:
    if app.flags.get("headless_prompt") is not None and not app.flags.get("headless"):
        raise ConfigError("-p goes with --headless. To open the app with a prompt, run `luxe PROMPT`.")


async def _run(app: App, prompt: str) -> int:
    from .run import run_once

    parts = (app.flags.get("headless_prompt"), prompt)
    return await run_once(app, " ".join(part for part in parts if part))


@hookimpl
def luxe_frontends() -> Iterator[Frontend]:
    yield Frontend("headless", _run, flag="headless")
