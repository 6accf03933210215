"""Every slash command that can be typed here: the app's and the plugins'."""

import re

from luxe_core import App, SlashCommand, explain

from .feature import Command
from .features import COMMANDS


def parse_command(text: str) -> tuple[str, str]:
    """The name, in lower case, and the argument of a text that is shaped like a command; else two empty texts."""
    command = re.fullmatch(r"(?s)/([\w:-]+)(?:\s+(.*))?", text)
    return (command[1].lower(), (command[2] or "").strip()) if command else ("", "")


def is_command(app: App, text: str) -> bool:
    """Whether sending it would run something, rather than say it to the agent."""
    name, _ = parse_command(text)
    return text.startswith("!") or bool(name and name in every_command(app))


def app_commands(app: App) -> dict[str, Command]:
    return {name: command for name, command in COMMANDS.items() if command.is_available(app)}


def plugin_commands(app: App) -> dict[str, SlashCommand]:
    """By the name to type here. One that is named like a command of the app's goes by its spare name."""
    own, commands = app_commands(app), {}
    for name, command in app.slash_commands.items():
        if name not in own:
            commands[name] = command
        elif command.spare_name or not own[name].stands_in:
            commands[command.spare_name or f"plugin:{name}"] = command
    return commands


def every_command(app: App) -> dict[str, str]:
    """The app's and the plugins', by name, with their help."""
    helps = {name: command.help for name, command in plugin_commands(app).items()}
    helps |= {name: command.help for name, command in app_commands(app).items()}
    return {name: helps[name] for name in ["help", *sorted(helps)]}


def argument_choices(app: App, name: str) -> dict[str, str]:
    """What a command's argument may be, each with a line of help."""
    if own := app_commands(app).get(name):
        return dict.fromkeys(own.choices, "")
    command = plugin_commands(app).get(name)
    if not command or not command.choices:
        return {}
    try:
        return {str(choice): str(does) for choice, does in command.choices(app).items()}
    except Exception as error:
        app.warn(f"/{name} failed to give its choices: {explain(error)}", error)
        return {}
