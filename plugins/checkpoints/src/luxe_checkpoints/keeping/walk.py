"""The walk over a workspace, which decides what checkpoints cover."""

import glob
import os
from collections import deque
from collections.abc import Iterator
from itertools import islice

from luxe_core import App

from .ignoring import Ignoring
from .repository import Repositories
from .store import Store
from .versions import name_of

# Why a folder is left out
OWN, REBUILDABLE, UNREADABLE, TOO_MANY = "Luxe's own", "can be rebuilt", "unreadable", "over checkpoints.max_files"

# A folder can be rebuilt if git ignores it, and it has one of these names or holds one of these files.
_REBUILDABLE_NAMES = {
    *("node_modules", "bower_components", "jspm_packages", "Pods", "Carthage", "elm-stuff"),
    *(".yarn", ".pnpm-store", ".tox", ".nox", ".pixi", ".eggs", "site-packages", "__pypackages__", ".direnv"),
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".cache", ".parcel-cache"),
    *(".turbo", ".nx", ".vite", ".gradle", ".dart_tool", ".zig-cache", ".ccls-cache", ".terraform", ".stack-work"),
    *("_build", ".build", "dist-newstyle", "zig-out", "DerivedData", "_site", "htmlcov", ".nyc_output"),
    *(".next", ".nuxt", ".output", ".svelte-kit", ".angular", ".astro", ".docusaurus", "storybook-static"),
}
_REBUILDABLE_MARKS = {"CACHEDIR.TAG", "pyvenv.cfg", "conda-meta", "CMakeCache.txt"}
# These are everyday words too, as in `data/target`. So each counts only beside a file of a tool that makes it.
_BUILD_FILES = (
    *("package.json", "pyproject.toml", "setup.py", "Makefile", "CMakeLists.txt", "meson.build", "pubspec.yaml"),
    *("build.gradle", "build.gradle.kts", "*.xcodeproj", "*.cabal", ".git"),
)
_REBUILDABLE_BESIDE = {
    **dict.fromkeys(("build", "dist"), _BUILD_FILES),
    "target": ("Cargo.toml", "pom.xml", "build.sbt", "project.clj", "deps.edn", "dbt_project.yml", ".git"),
    "vendor": ("go.mod", "composer.json", "Gemfile", "Cargo.toml"),
    "deps": ("mix.exs", "rebar.config"),
    "obj": ("*.csproj", "*.fsproj", "Makefile"),
    "coverage": ("package.json", "Gemfile"),
}


def own_folders(app: App) -> set[str]:
    """The names of Luxe's own records, which are no part of anybody's work."""
    homes = (name_of(app.workspace, folder) for folder in (app.state_root, app.config_dir, app.cache_dir))
    return {*homes, *(own.path for own in app.own_files if own.kind == "records")}


class Walk:
    """Lists all that is covered. A folder that one walk leaves out stays out, so that walks can be compared."""

    def __init__(self, store: Store, repositories: Repositories, left_out: dict[str, str]) -> None:
        self._store, self._repositories = store, repositories
        self._workspace = str(store.app.workspace)
        self.left_out = dict.fromkeys(own_folders(store.app), OWN) | left_out  # with the reason for each
        self._not_ignored: set[str] = set()  # folders that only look as if they could be rebuilt
        self._count = 0

    def __call__(self, ignoring: Ignoring) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Each file and folder, with its name. Shallow ones come first."""
        self._count = 0
        folders = deque(["", *filter(None, [self._repositories.outside])])
        while folders:
            doubtful: list[str] = []
            while folders:
                folder = folders.popleft()
                prefix = f"{folder}/" if folder else ""
                for entry in self._open(folder, ignoring, doubtful):
                    name = prefix + entry.name
                    if name not in self.left_out:
                        yield name, entry
                        if entry.is_dir(follow_symlinks=False):
                            folders.append(name)
            ignored = ignoring.ignored_folders(doubtful) if doubtful else set()
            self.left_out |= dict.fromkeys(ignored, REBUILDABLE)
            folders += (folder for folder in doubtful if folder not in ignored)
            self._not_ignored.update(folders)

    def _open(self, folder: str, ignoring: Ignoring, doubtful: list[str]) -> list[os.DirEntry[str]]:
        """A folder's entries, unless it is left out or goes in `doubtful` until git has been asked about it."""
        if folder in self.left_out:
            return []
        is_gits = self._repositories.find(f"{folder}/") is not None
        may_be_rebuildable = bool(folder) and not is_gits and folder not in self._not_ignored
        if may_be_rebuildable and self._is_named_as_rebuildable(folder):
            doubtful.append(folder)
            return []
        most = self._store.settings.max_files
        try:
            with os.scandir(os.path.join(self._workspace, folder)) as listing:
                entries = list(listing if is_gits else islice(listing, most + 1))
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError:
            self.left_out[folder] = UNREADABLE
            return []
        if is_gits:
            return entries
        if may_be_rebuildable and not _REBUILDABLE_MARKS.isdisjoint([entry.name for entry in entries]):
            doubtful.append(folder)
            return []
        count = self._count + len(entries)
        # Ignored folders get only half of the room, so that they cannot crowd the project out.
        if count > most or (count > most // 2 and folder not in ignoring.folders):
            self.left_out[folder] = TOO_MANY
            return []
        self._count = count
        return entries

    def _is_named_as_rebuildable(self, folder: str) -> bool:
        parent, name = os.path.split(os.path.join(self._workspace, folder))
        companions = _REBUILDABLE_BESIDE.get(name, ())
        return name in _REBUILDABLE_NAMES or any(glob.glob(pattern, root_dir=parent) for pattern in companions)
