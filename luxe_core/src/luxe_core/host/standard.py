"""What the standard plugins own, so that one that is missing can be named.

The core knows no plugin. Each standard plugin says what it owns in the `[tool.luxe]` table of its manifest, and
the build gathers those tables into the metadata of Luxe's distribution.
"""

import json
from typing import Literal

from ..basics.data import Json

Belonging = Literal["commands", "flags", "modes", "apis", "settings", "enforces", "services", "defaults"]

_INDEX = "extra_metadata/standard-plugins.json"


class StandardPlugins:
    """The gathered tables of the plugins that Luxe ships, whether or not they are installed."""

    def __init__(self) -> None:
        from importlib.metadata import Distribution

        distribution = next(iter(Distribution.discover(name="luxe")), None)
        index = json.loads((distribution and distribution.read_text(_INDEX)) or "{}")
        self.tables: dict[str, Json] = index.get("plugins", {})
        self.minimal_install: list[str] = index.get("minimal-install", [])

    def owners(self, belonging: Belonging) -> dict[str, str]:
        """Each thing of this sort, with the plugin that owns it."""
        return {thing: plugin for plugin, table in self.tables.items() for thing in table.get(belonging, ())}

    def protections(self) -> dict[str, str]:
        """The plugins that protect the user, each with words for what it means to run without it."""
        return {plugin: table["without"] for plugin, table in self.tables.items() if "without" in table}
