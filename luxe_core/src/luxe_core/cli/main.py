"""The `luxe` command: a known name runs a subcommand, and anything else is a prompt for a frontend."""

import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

import click

from ..basics.errors import ConfigError, LuxeError, explain
from ..basics.text import printable
from ..host.app import App
from ..spec import hooks
from ..spec.contributions import Frontend
from ..system.deadlines import break_in
from .command import INTERRUPTED, AppCommand, command
from .terminal import trust_command


@command("luxe", runs_agent=True)
@click.argument("prompt", nargs=-1)
@click.version_option(package_name="luxe", message="luxe %(version)s")
async def default_command(app: App, prompt: tuple[str, ...]) -> int:
    """A coding agent for your terminal. With no command, it opens the app."""
    if len(prompt) > 1 and prompt[0] in subcommands(app):
        raise ConfigError(f"Flags go after the command, as in `luxe {' '.join(prompt)} --FLAG`.")
    return await _choose_frontend(app).run(app, " ".join(prompt))


def _choose_frontend(app: App) -> Frontend:
    """The frontend whose flag is set, else the one that has no flag."""
    frontends = list(app.plugins.named(hooks.luxe_frontends, app=app).values())
    flagged = [frontend for frontend in frontends if frontend.flag and app.flags.get(frontend.flag)]
    unflagged = [frontend for frontend in frontends if not frontend.flag]
    if flagged or unflagged:
        return (flagged or unflagged)[0]
    default = app.plugins.missing_owner("defaults", "frontend")
    if frontends:
        raise ConfigError(f"The app needs the {default} plugin. Without it, use --{frontends[0].flag}.")
    lacking = [name for name in (*app.plugins.standard.minimal_install, default) if name and name not in app.plugins]
    raise ConfigError(f"Luxe's core can do nothing alone. It lacks these plugins: {', '.join(lacking)}.")


def subcommands(app: App) -> dict[str, click.Command]:
    return {"trust": trust_command, **app.plugins.named(hooks.luxe_commands)}


def _help(app: App) -> str:
    context = click.Context(default_command, info_name="luxe", obj=app)
    formatter = context.make_formatter()
    default_command.format_help(context, formatter)
    click.Group(commands=subcommands(app)).format_commands(context, formatter)
    return formatter.getvalue().rstrip()


def _refuse_what_needs_a_missing_plugin(app: App, arguments: list[str]) -> None:
    """Otherwise a missing plugin's command would be sent to the model as a prompt."""
    commands, flags = app.plugins.missing_owners("commands"), app.plugins.missing_owners("flags")
    if arguments and arguments[0] in commands and arguments[0] not in subcommands(app):
        raise ConfigError(f"`luxe {arguments[0]}` needs the {commands[arguments[0]]} plugin.")
    for word in arguments:
        if word in flags and not _some_plugin_has_flag(app, word):
            raise ConfigError(f"`luxe {word}` needs the {flags[word]} plugin.")


def _some_plugin_has_flag(app: App, flag: str) -> bool:
    return any(flag in option.opts for _, option in app.plugins.contributions(hooks.luxe_options))


def _root_command(app: App, arguments: list[str]) -> click.Command:
    if "_LUXE_COMPLETE" in os.environ:  # the shell wants both the subcommands and the default command's flags
        parameters = default_command.get_params(click.Context(default_command, obj=app))
        options: list[click.Parameter] = [one for one in parameters if isinstance(one, click.Option)]
        return click.Group("luxe", subcommands(app), params=options, add_help_option=False)
    if arguments and not arguments[0].startswith("-"):
        commands = subcommands(app)
        if arguments[0] in commands:
            if not isinstance(commands[arguments[0]], AppCommand) and callable(signal.getsignal(signal.SIGINT)):
                signal.signal(signal.SIGINT, signal.default_int_handler)  # a plain click command expects Python's own
            return click.Group("luxe", commands)
    return default_command


def _dispatch(app: App, arguments: list[str]) -> int:
    if arguments[:1] in (["--help"], ["-h"]):
        click.echo(_help(app))
        return 0
    _refuse_what_needs_a_missing_plugin(app, arguments)
    root = _root_command(app, arguments)
    code = root.main(arguments, "luxe", standalone_mode=False, obj=app, help_option_names=["-h", "--help"])
    return code if isinstance(code, int) else 0


class _ToLog(logging.Handler):
    """Sends libraries' complaints to Luxe's log, where they cannot spoil the screen."""

    def __init__(self, app: App) -> None:
        super().__init__(logging.WARNING)
        self._app = app

    def emit(self, record: logging.LogRecord) -> None:
        self._app.log(self.format(record))


def run(arguments: Sequence[str]) -> int:
    """Run the command line and return its exit code. No traceback gets out."""
    app = None
    signal.signal(signal.SIGALRM, break_in)
    try:
        # Which plugins load can depend on trust, and that comes before their flags can be parsed.
        app = App(trust_project="--trust-project" in arguments)
        logging.getLogger().addHandler(_ToLog(app))
        return _dispatch(app, list(arguments))
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (KeyboardInterrupt, click.Abort):
        return INTERRUPTED
    except BrokenPipeError:
        return 1
    except Exception as error:
        line = app.report(error) if app else explain(error)
        with suppress(OSError):
            click.echo(f"luxe: {printable(line)}", err=True)
        return error.exit_code if isinstance(error, LuxeError) else 1


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal that is not UTF-8 must not end a run
    code = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # a closed pipe: Python would complain again on its way out
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # no command is left to cancel while Python waits for its threads
    sys.exit(code)
