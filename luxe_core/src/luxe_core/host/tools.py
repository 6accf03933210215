"""Which plugin's tool is used, where several have one name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..spec import hooks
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
