"""Gather what each standard plugin says that it owns, so that the core can name one that is missing.

The result goes in the distribution's metadata, where `luxe_core.host.standard` reads it.
"""

import json
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

INDEX = "standard-plugins.json"


def luxe_table(folder: Path) -> Any:
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8")).get("tool", {}).get("luxe", {})


def write_index(repository: Path, folder: Path) -> Path:
    plugins = sorted(manifest.parent for manifest in repository.glob("plugins/*/pyproject.toml"))
    index = {**luxe_table(repository), "plugins": {plugin.name: luxe_table(plugin) for plugin in plugins}}
    (folder / INDEX).write_text(json.dumps(index), "utf-8")
    return folder / INDEX


class Build(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        index = Path(self.root, INDEX)  # a source distribution has no plugins beside it, so it carries the index
        if not index.exists():
            index = write_index(Path(self.root).parent, Path(self._scratch.name))
        build_data["extra_metadata" if self.target_name == "wheel" else "force_include"][str(index)] = INDEX

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
