"""Noticing what commands, undo and the user have changed. Most servers count on their client for that."""

import os
import re
from collections.abc import Collection, Iterable
from fnmatch import translate
from pathlib import Path

from luxe_core import App, in_thread, list_files

from .finding import Launch

_CREATED, _CHANGED, _DELETED = 1, 2, 3  # the protocol's numbers

Stamp = tuple[int, int]


def _stamp(path: str | Path) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size


class Watch:
    """The files below a server's root that matter to it, as it last heard of them."""

    def __init__(self, app: App, launch: Launch) -> None:
        self._app, self._launch = app, launch
        names = [pattern.rpartition("/")[2] for pattern in (*launch.kind.patterns, *launch.kind.project_files)]
        self._matters = re.compile("|".join(translate(f"*/{name}") for name in names)).match
        self._stamps: dict[str, Stamp] = {}
        self._folders = {str(launch.root)}  # those that hold such files
        self._packages = self._package_stamps()

    async def scan(self, *, but_for: Collection[Path] = ()) -> dict[Path, int]:
        """What has changed since the last look."""
        root = self._launch.root
        listed = [f"{root}/{name}" for name in await list_files(root, self._app.cache_dir)]
        paths = {*filter(self._matters, listed), *self._stamps}.difference(map(str, but_for))
        return await in_thread(lambda: self.look_at(paths))

    def look_among(self, paths: Iterable[Path]) -> dict[Path, int]:
        """What has changed of those that matter, which takes far less time than a scan."""
        below = f"{self._launch.root}/"
        return self.look_at(path for path in map(str, paths) if path.startswith(below) and self._matters(path))

    def look_at(self, paths: Iterable[str | Path]) -> dict[Path, int]:
        """What has changed of these, and the folders that came or went with them."""
        changes: dict[str, int] = {}
        for path in map(str, paths):
            old, new = self._stamps.pop(path, None), _stamp(path)
            if new:
                self._stamps[path] = new
            if new and not old:
                changes |= dict.fromkeys([*self._learn_folders_of(path), path], _CREATED)
            if old and not new:
                changes |= dict.fromkeys([*self._forget_folders_of(path), path], _DELETED)
            if old and new and old != new:
                changes[path] = _CHANGED
        return {Path(path): change for path, change in changes.items()}

    def _learn_folders_of(self, path: str) -> list[str]:
        """The new ones, from the top down. Until ty hears of a folder, it takes it for no package."""
        folders = []
        while (path := os.path.dirname(path)) not in self._folders:
            self._folders.add(path)
            folders.append(path)
        return folders[::-1]

    def _forget_folders_of(self, path: str) -> list[str]:
        """Those that have gone with it."""
        folders = []
        while (path := os.path.dirname(path)) in self._folders and not os.path.isdir(path):
            self._folders.remove(path)
            folders.append(path)
        return folders

    def packages_have_changed(self) -> bool:
        """Whether something was installed in the virtual environment, whose files git ignores."""
        return self._packages != self._package_stamps()

    def _package_stamps(self) -> list[Stamp | None]:
        environment = self._launch.virtual_environment
        return [_stamp(folder) for folder in environment.glob("lib/*/site-packages")] if environment else []
