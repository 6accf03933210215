"""Finding the denied files, and learning their lines as they are now and as they were."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from luxe_core import App, LuxeError, git, printable
from luxe_guard.denied import diffs
from luxe_guard.denied.lines import KnownLines
from luxe_guard.paths import fold, inside
from luxe_guard.searches import files_below
from luxe_guard.secret_sources import MOST_FILE_BYTES, SecretSources, Stamp, changed, text_of

# Programs print what these hold, or their sources hold it, so masking their lines would garble honest output.
_MADE_BY_PROGRAMS = re.compile(
    r"(^|/)(logs?|dist|build|target|coverage|htmlcov|test-results)/"
    r"|(\.(log(\.\d+)?|out|lock|map|min\.\w+)|-lock\.\w+|(^|/)junit[^/]*\.xml)$"
)
_SETTINGS_FILE = re.compile(r"(/\.?[^./]+|\.(json|ya?ml|toml|ini|cfg|conf|properties|xml|txt|pem|key))$")
_LONGEST_SETTINGS = 100_000
_WILDCARD = r"\[.*?\]|\{.*\}|[*?]"
_MOST_FILES = 2000
_MOST_BYTES = 5_000_000
_HISTORY_SECS = 3


class DeniedFiles:
    """The lines of one workspace's denied files. A line stays known after its file has changed."""

    def __init__(
        self, app: App, patterns: Sequence[str], denies: Callable[[str], bool], sources: SecretSources
    ) -> None:
        """`patterns` are those of the rules that deny, and `denies` has the last word on a path."""
        self.lines = KnownLines()
        self._app, self._denies, self._sources = app, denies, sources
        self._top = str(app.workspace)
        spelled = [os.path.join(self._top, os.path.expanduser(pattern)) for pattern in patterns]
        spelled += [os.path.realpath(pattern) for pattern in spelled]
        self._clues = {_clue(os.path.relpath(pattern, self._top)) for pattern in spelled}
        self._has_a_clue = re.compile("|".join(re.escape(fold(clue)) for clue in self._clues)).search
        self._unlisted_elsewhere = {_fixed_start(pattern) for pattern in spelled if not inside(pattern, self._top)}
        # Git names a file from the top of the repository, which may be above the workspace.
        upwards = (app.workspace, *app.workspace.parents)
        self._repository = next((str(folder) for folder in upwards if (folder / ".git").exists()), self._top)
        self._folders: dict[str, Stamp] = {}
        self._files: dict[str, Stamp] = {}
        self._knows_history = False

    def covers(self, path: str) -> bool:
        """Whether a rule denies it. Asked of every file, so most are passed over by a quick look."""
        return bool(self._has_a_clue(fold(path))) and self._denies(path)

    def file_of(self, part: re.Match[str]) -> str | None:
        """The denied file that a part of a diff is about, if there is one."""
        return next(filter(self.covers, diffs.paths_of(part, self._top, self._repository)), None)

    def find_all(self) -> None:
        """`refresh`, outside a tool call, when the workspace's folders may not have been gone through yet."""
        self._sources.before_call(())
        self.refresh()

    def refresh(self) -> None:
        """Learn the files that are new or have changed, the smallest first."""
        for path in self._unjudged_paths():
            if path not in self._files and self.covers(path) and self._is_written_by_people(path):
                if len(self._files) == _MOST_FILES:
                    self._warn_of_limit()
                    break
                self._files[path] = None
        sizes = {path: stamp[1] for path in changed(self._files) if (stamp := self._files[path])}
        bytes_read = 0
        for size, path in sorted((size, path) for path, size in sizes.items()):
            bytes_read += min(size, MOST_FILE_BYTES)
            if bytes_read > _MOST_BYTES:
                self._warn_of_limit()
                break
            if "\0" not in (text := text_of(path)):
                self._learn(text, path)

    def learn_from_diffs(self, output: str) -> None:
        """A diff shows lines that a file had in some commit, which may be in no file now."""
        if "+++ " in output:
            for part in diffs.FILE_IN_A_DIFF.finditer(printable(output)):
                if (path := self.file_of(part)) and self._is_written_by_people(path):
                    self._learn(diffs.text_of(part), path)

    async def learn_history(self) -> None:
        """For diffs that have lost their headers on the way through a pipe. It is done once."""
        if self._knows_history:
            return
        paths = [f"*{clue}*" for clue in self._clues]
        arguments = ("--all", "--patch", "--unified=0", "--format=", "--no-renames", "--", *paths)
        with suppress(LuxeError, TimeoutError):  # it is no repository, or a huge one
            log = git(self._app.workspace, "log", *arguments, limit=_MOST_BYTES)
            self.learn_from_diffs((await asyncio.wait_for(log, _HISTORY_SECS)).decode(errors="replace"))
        self._knows_history = True  # only now, so that a call that runs beside this one does not go ahead without it

    def _unjudged_paths(self) -> list[str]:
        paths: list[str] = []
        while self._unlisted_elsewhere:
            start = self._unlisted_elsewhere.pop()
            if not inside(os.path.expanduser("~"), start):  # too much to go through
                paths += [start, *islice(files_below(start), _MOST_FILES)]
        folders = self._sources.folders
        if folders != self._folders:
            paths += [path for folder, _ in folders.items() - self._folders.items() for path in _files_in(folder)]
            self._folders = dict(folders)
        return sorted(paths, key=lambda path: path.count("/"))

    def _is_written_by_people(self, path: str) -> bool:
        return not _MADE_BY_PROGRAMS.search(os.path.relpath(path, self._top))

    def _learn(self, text: str, path: str) -> None:
        if self.lines.characters + len(text) > _MOST_BYTES:
            self._warn_of_limit()
            return
        if len(text) <= _LONGEST_SETTINGS and _SETTINGS_FILE.search(path):
            self._sources.add_from_denied_settings(text)  # a program may print a value without the rest of its line
        self.lines.add_text(self._app.mask(text), path)  # masked, as the results are

    def _warn_of_limit(self) -> None:
        self._app.warn(
            f"The files that `read` rules deny are more than {_MOST_FILES:,}, or hold over "
            f"{_MOST_BYTES // 10**6} MB. The lines of some are not masked where a command prints them."
        )


def _clue(pattern: str) -> str:
    """Text that is in every path that the pattern matches. It may be empty."""
    return max(re.split(rf"\.\./|/|{_WILDCARD}", pattern), key=len)


def _fixed_start(pattern: str) -> str:
    """The file or folder that holds all that the pattern matches."""
    start, *rest = re.split(_WILDCARD, pattern)
    return os.path.dirname(start) if rest else start


def _files_in(folder: str) -> Iterator[str]:
    with suppress(OSError):
        yield from (entry.path for entry in list(os.scandir(folder)) if not entry.is_dir())
