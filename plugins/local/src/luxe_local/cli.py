"""The `luxe local` command."""

import click

from luxe_core import App, ConfigError, at_terminal, command, confirm, printable, suggest


@command()
@click.argument("name", default="")
@click.option("--yes", is_flag=True, help="Do not ask.")
async def install(app: App, name: str, yes: bool) -> int:
    """Install llama.cpp, and download the model NAME that `luxe models` offers."""
    from . import prerequisites
    from .offers import OFFERS

    name = name.lower().removeprefix("local/")
    if name and name not in OFFERS:
        hint = suggest(name, OFFERS) or f" The choices are {', '.join(OFFERS)}."
        raise ConfigError(f'"{name}" is not on offer.{hint}')
    offer = OFFERS.get(name)
    if question := prerequisites.consent_question(app, offer):
        app.require_person("agree to a download")
        if not yes and not _user_agrees(question):
            return 1
        await prerequisites.fetch(app, offer, lambda text: click.echo(printable(text), err=True))
    click.echo(f"Ready. Run `luxe --model local/{name or 'PATH.gguf'}`.")
    return 0


def _user_agrees(question: str) -> bool:
    if not at_terminal():
        raise ConfigError(f"{question} Nobody is here to answer: pass --yes to agree.")
    return confirm(question)


local = click.Group("local", [install], help="Set up a model that runs on this machine.")
