"""Which plugin's tool or slash command is used, where several have one name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from attrs import evolve

from ..spec import hooks
from ..spec.contributions import SlashCommand
from ..spec.tools import Tool
from .plugins import sole

if TYPE_CHECKING:
    from .app import App

_ADVICE = "Turn one off with plugins.disabled, or mark the one to use, and no other, @tool(replaces=True)."


def choose_tools(app: App) -> dict[str, Tool]:
    """The plugins' tools by name. Raises `ConfigError` where no rule picks one of several."""
    claims = app.plugins.claims(hooks.luxe_tools, app=app)
    return {name: sole(name, _strongest(app, rivals), _ADVICE) for name, rivals in claims.items()}


def _strongest(app: App, rivals: list[tuple[str, Tool]]) -> list[tuple[str, Tool]]:
    """A tool that says `replaces` wins. Without one, a standard tool gives way, unless it is essential."""
    if replacements := [(plugin, tool) for plugin, tool in rivals if tool.replaces]:
        return replacements
    standard = app.plugins.standard.tables
    return [(plugin, tool) for plugin, tool in rivals if tool.essential or plugin not in standard] or rivals


def choose_slash_commands(app: App) -> dict[str, SlashCommand]:
    """The plugins' commands by lower-case name. One that has a `spare_name` takes that, if another needs the name."""
    claims: dict[str, list[tuple[str, SlashCommand]]] = {}
    for name, rivals in app.plugins.claims(hooks.luxe_slash_commands, app).items():
        claims.setdefault(name.lower(), []).extend(rivals)
    commands = {}
    for name, rivals in claims.items():
        need_it = [(plugin, command) for plugin, command in rivals if not command.spare_name]
        # A standard command gives way, or a new one would break the plugins that had its name first.
        not_standard = [(plugin, command) for plugin, command in need_it if plugin not in app.plugins.standard.tables]
        commands[name] = sole(name, not_standard or need_it or rivals)
        if need_it:
            renamed = [evolve(command, name=command.spare_name) for _, command in rivals if command.spare_name]
            commands |= {command.name.lower(): command for command in renamed}
    return commands
