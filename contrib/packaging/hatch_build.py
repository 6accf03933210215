"""Build the full product from luxe_core/ and every plugins/*/pyproject.toml, so that the root lists nothing twice."""

import runpy
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

# Bundled plugins get a folder of their own, so one that is also installed alone shares no file with them.
BUNDLE = "luxe_standard"
# Optional where its plugin is installed alone, and part of the full product.
INCLUDED_EXTRA = "syntax"


def plugin_folders(root: str) -> list[Path]:
    return sorted(manifest.parent for manifest in Path(root).glob("plugins/*/pyproject.toml"))


def project(folder: Path) -> Any:
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]


class Metadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        core = project(Path(self.root, "luxe_core"))
        parts = [core, *map(project, plugin_folders(self.root))]
        needed = {dependency for part in parts for dependency in part["dependencies"]}
        for part in parts:
            needed.update(part.get("optional-dependencies", {}).get(INCLUDED_EXTRA, ()))
        metadata["version"], metadata["scripts"] = core["version"], core["scripts"]
        metadata["dependencies"] = sorted(needed - {f"luxe=={core['version']}"})
        extras = metadata["optional-dependencies"] = {}
        groups = metadata["entry-points"] = {}
        for part in parts:
            for extra, dependencies in part.get("optional-dependencies", {}).items():
                extras.setdefault(extra, []).extend(dependencies)
            for group, entries in part.get("entry-points", {}).items():
                if clash := groups.setdefault(group, {}).keys() & entries.keys():
                    raise ValueError(f"{part['name']} repeats the entry points {sorted(clash)}")
                groups[group].update(entries)


class Build(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sources = [str(folder / "src") for folder in plugin_folders(self.root)]
        if version != "editable":
            build_data["force_include"].update(dict.fromkeys(sources, BUNDLE))
        self._scratch = tempfile.TemporaryDirectory()
        pth = Path(self._scratch.name, f"{BUNDLE}.pth")
        pth.write_text("".join(f"{path}\n" for path in (sources if version == "editable" else [BUNDLE])), "utf-8")
        build_data["force_include"][str(pth)] = pth.name
        write_index = runpy.run_path(str(Path(self.root, "luxe_core/hatch_build.py")))["write_index"]
        index = write_index(Path(self.root), Path(self._scratch.name))
        build_data["extra_metadata"][str(index)] = index.name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
