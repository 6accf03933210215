"""The commands' shapes. Each imports its work only when it runs."""

import json
from pathlib import Path

import click

from luxe_core import App, ConfigError, at_terminal, command

KINDS = ("tool", "gate", "reviewer", "provider", "mode", "style")


@command()
@click.option("--defaults", is_flag=True, help="Take the default answer to each question.")
@click.option("--check", "checks", metavar="COMMAND", multiple=True, help="Use this, and look for none. Repeatable.")
async def init(app: App, defaults: bool, checks: tuple[str, ...]) -> None:
    """Find this project's test, lint and type commands, and choose the reviewer and tools."""
    from .initializing import Questions, choose_commands, choose_tools, offer_reviewer, say_what_is_next

    app.require_person("run luxe init")
    questions = Questions(defaults=defaults)
    try:
        await choose_commands(app, questions, checks)
        offer_reviewer(app, questions)
        choose_tools(app, questions)
    except click.Abort:
        if at_terminal():
            raise
        raise ConfigError("The input ended before the questions did. In a script, pass --defaults.") from None
    say_what_is_next(app)


@command(runs_agent=True, unlisted=("format", "mode", "on_ask", "add_dir"))
@click.option("--live", is_flag=True, help="Try tools, images, thinking, the cache and the sandbox for real.")
async def doctor(app: App, live: bool) -> int:
    """Check the configuration, keys, model, sandbox and plugins."""
    if live:
        from .live import check_live

        return 0 if await check_live(app) else 1

    from .doctor import examine

    return 0 if await examine(app) else 1


@command()
def schema(app: App) -> None:
    """Print a JSON Schema for config.json."""
    from .schema import config_schema

    click.echo(json.dumps(config_schema(app), indent=2))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes luxe's commands in a shell."""
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "luxe", "_LUXE_COMPLETE", f"{shell}_source")


@click.group()
def plugin() -> None:
    """List, create, install and remove plugins."""


@plugin.add_command
@command("list")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def list_plugins(app: App, as_json: bool) -> None:
    """Show each plugin, what it contributes, and why one did not load."""
    from .inventory import describe_plugins, print_plugins

    plugins = describe_plugins(app)
    if as_json:
        click.echo(json.dumps(plugins, indent=2))
    else:
        print_plugins(app, plugins)


@plugin.command()
@click.argument("name")
@click.option("--kind", type=click.Choice(KINDS, case_sensitive=False), default="tool", show_default=True)
@click.pass_obj
def new(app: App, name: str, kind: str) -> None:
    """Write a working plugin, with a test, in the folder NAME."""
    from .scaffold import write_plugin

    write_plugin(app, Path.cwd(), name, kind)
    click.echo(f"Wrote {name}/. Test it with `pytest {name}`, and install it with `luxe plugin install ./{name}`.")


# These two read no configuration, so that they can mend an installation that does not start.


@plugin.command()
@click.argument("source")
@click.option("-e", "--editable", is_flag=True, help="Use a folder in place, so that edits take effect.")
@click.pass_obj
def install(app: App, source: str, editable: bool) -> None:
    """Install a plugin from a folder, wheel, git URL or package name."""
    from .installing import install_plugin

    app.require_person("install a plugin")
    install_plugin(source, editable)


@plugin.command()
@click.argument("name")
@click.pass_obj
def remove(app: App, name: str) -> None:
    """Uninstall a plugin."""
    from .installing import remove_plugin

    app.require_person("remove a plugin")
    remove_plugin(app, name)
