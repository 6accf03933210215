"""Which lines of denied files the agent could read elsewhere, as `.env.example` has most of `.env`."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from luxe_core import App, LuxeError, git, in_thread, list_files
from luxe_guard.denied.files import DeniedFiles
from luxe_guard.denied.lines import KnownLines, Sighting
from luxe_guard.secret_sources import Stamp, stamp, text_of

_SEARCH_SECS = 5
_FEW_LINES = 50
_FOLDERS_OF_LIBRARIES = ("/node_modules/", "/site-packages/")


class ReadableLines:
    """The lines that are not masked, although a denied file has them."""

    def __init__(self, app: App, denied: DeniedFiles) -> None:
        self._app, self._denied = app, denied
        self._found: set[str] = set()
        # The last search that went through all files: what it did not find, and each file as it was then.
        self._absent: set[str] = set()
        self._searched: dict[str, Stamp] = {}

    def __contains__(self, line: str) -> bool:
        return line in self._found

    def add_models_words(self, text: str) -> None:
        """What the model has written, it knows."""
        for line in text.split("\n"):
            self._found.update(sighting.text for sighting in self._denied.lines.sightings(line))

    async def search(self, sightings: Iterable[Sighting], just_read: Sequence[str]) -> None:
        """Look for these lines in the project's readable files, and in the paths of its files."""
        wanted = {sighting.text: sighting.file for sighting in sightings}
        top = self._app.workspace
        paths = [path for path in just_read if any(folder in path for folder in _FOLDERS_OF_LIBRARIES)]
        tracked: set[str] = set()
        with suppress(LuxeError):  # without git, they all stay masked
            paths += [os.path.join(top, name) for name in await list_files(top, self._app.cache_dir)]
            names = os.fsdecode(await git(top, "ls-files", "-z", ok=(0, 128))).split("\0")
            tracked = {os.path.join(top, name) for name in names}
        paths.sort(key=lambda path: path not in just_read)
        await in_thread(lambda: self._search(paths, tracked, wanted))

    def _search(self, paths: Sequence[str], tracked: set[str], wanted: dict[str, str]) -> None:
        names = "\n".join(paths)
        self._found.update(line for line in wanted if " " not in line and f"/{line}" in names)
        missing = wanted.keys() - self._found
        sought = KnownLines()
        for line in missing:
            sought.add(line, wanted[line])
        has_secrets = any(self._app.secrets.mask_text in line for line in missing)
        unchanged = self._searched if missing <= self._absent else {}  # as when each test run prints the same line
        searched: dict[str, Stamp] = {}
        deadline = time.monotonic() + _SEARCH_SECS
        for path in paths:
            if not missing or time.monotonic() > deadline:
                return
            searched[path] = stamp(path)
            if searched[path] == unchanged.get(path):
                continue
            text = self._app.mask(text_of(path)) if has_secrets else text_of(path)
            may_have_some = len(missing) > _FEW_LINES or any(line in text for line in missing)
            if may_have_some and not any(map(self._denied.covers, (path, os.path.realpath(path)))):
                found = set(_own_lines(path, text, sought, is_tracked=path in tracked))
                self._found |= found
                missing -= found
        self._absent, self._searched = missing, searched


def _own_lines(path: str, text: str, sought: KnownLines, *, is_tracked: bool) -> Iterator[str]:
    """The sought lines that a file has, unless a command may have put them there from the denied file."""
    is_copy_of: dict[str, bool] = {}
    has_hunks = "\n@@ " in text
    for line in text.split("\n"):
        for start, found, file in sought.sightings(line):
            name, before = os.path.basename(file), line[:start]
            if file not in is_copy_of:
                is_copy_of[file] = name == os.path.basename(path) and text_of(path) == text_of(file)
            is_from_search = f"{name}:" in before or f"{name}-" in before
            is_from_diff = has_hunks and before.startswith(("+", "-", " ", "@@"))
            if is_tracked or not (is_copy_of[file] or is_from_search or is_from_diff):
                yield found
