"""Taking what denied files hold out of a result, but for the lines that the agent could read elsewhere."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from luxe_core import App, Effect, LuxeError, Read, Run, git, in_thread, list_files
from luxe_guard.denied.diffs import FILE_IN_A_DIFF
from luxe_guard.denied.files import DeniedFiles
from luxe_guard.denied.lines import KnownLines, Sighting
from luxe_guard.secret_sources import text_of

_NOTE = "[Text from files that the user's rules keep from you is masked or left out. Do not work round that.]"
_HISTORY_THROUGH_A_PIPE = (
    r"\bgit\b.{0,200}?\s(show|diff|grep|archive|-p|--patch)\b"
    r".{0,500}?(\|(?!\s*(head|cat|wc)\b|\|)|(?<!2)>)"  # `head` keeps the headers that name the files
)
_SEARCH_SECS = 5
_FEW_LINES = 50


class Screen:
    """Stands between one workspace's tools and the model."""

    def __init__(self, app: App, denied: DeniedFiles) -> None:
        self.denied = denied
        self._app = app
        self._public: set[str] = set()  # lines of denied files that other files have too

    async def before_call(self, effects: Sequence[Effect]) -> None:
        self.denied.refresh()  # now, since the call may move or delete them
        if any(isinstance(effect, Run) and re.search(_HISTORY_THROUGH_A_PIPE, effect.script) for effect in effects):
            await self.denied.learn_history()

    async def screened(self, text: str, effects: Sequence[Effect]) -> str:
        if any(isinstance(effect, Run) for effect in effects):
            self.denied.refresh()
        text = self._app.mask(text)  # with the secrets that have just been learnt
        without_diffs = FILE_IN_A_DIFF.sub(self._without_denied_changes, text)
        masked = await self._with_lines_masked(without_diffs, effects)
        return text if masked == text else f"{masked}\n{_NOTE}"

    def _without_denied_changes(self, part: re.Match[str]) -> str:
        return part["header"] if self.denied.file_of(part) else part[0]

    async def _with_lines_masked(self, text: str, effects: Sequence[Effect]) -> str:
        if not self.denied.lines.characters:
            return text
        lines = text.split("\n")
        seen = {line: found for line in set(lines) if (found := list(self.denied.lines.sightings(line)))}
        files_by_line = {line[start:end]: file for line, found in seen.items() for start, end, file in found}
        await self._find_public(files_by_line, [str(effect.path) for effect in effects if isinstance(effect, Read)])
        return "\n".join(self._masked(line, seen[line]) if line in seen else line for line in lines)

    def _masked(self, line: str, sightings: Iterable[Sighting]) -> str:
        kept, position = [], 0
        for start, end, _ in sorted(sightings):
            if line[start:end] not in self._public:
                if start >= position:
                    kept += [line[position:start], self._app.secrets.mask_text]
                position = max(position, end)
                self._app.secrets.has_masked = True  # so the mask is never written in place of the line
        return "".join([*kept, line[position:]])

    async def _find_public(self, files_by_line: dict[str, str], likeliest: Sequence[str]) -> None:
        """Look for these lines in the project's readable files, as `.env.example` has most of `.env`."""
        wanted = {line: file for line, file in files_by_line.items() if line not in self._public}
        if not wanted:
            return
        top = self._app.workspace
        listed: list[str] = []
        tracked: set[str] = set()
        with suppress(LuxeError):  # without git, they all stay masked
            listed = [os.path.join(top, name) for name in await list_files(top, self._app.cache_dir)]
            names = os.fsdecode(await git(top, "ls-files", "-z", ok=(0, 128))).split("\0")
            tracked = {os.path.join(top, name) for name in names}
        listed.sort(key=lambda path: path not in likeliest)
        self._public |= await in_thread(lambda: self._found_in(listed, tracked, wanted))

    def _found_in(self, paths: Iterable[str], tracked: set[str], wanted: dict[str, str]) -> set[str]:
        sought, missing = KnownLines(), set(wanted)
        for line, file in wanted.items():
            sought.add(line, file)
        has_secrets = any(self._app.secrets.mask_text in line for line in wanted)
        deadline = time.monotonic() + _SEARCH_SECS
        for path in paths:
            if not missing or time.monotonic() > deadline:
                break
            text = self._app.mask(text_of(path)) if has_secrets else text_of(path)
            may_have_some = len(missing) > _FEW_LINES or any(line in text for line in missing)
            if may_have_some and not any(map(self.denied.covers, (path, os.path.realpath(path)))):
                missing.difference_update(_own_lines(path, text, sought, is_tracked=path in tracked))
        return wanted.keys() - missing


def _own_lines(path: str, text: str, sought: KnownLines, *, is_tracked: bool) -> Iterator[str]:
    """The sought lines that a file has, unless a command may have put them there from the denied file."""
    is_copy_of: dict[str, bool] = {}
    for line in text.split("\n"):
        for start, end, file in sought.sightings(line):
            name, before = os.path.basename(file), line[:start]
            if file not in is_copy_of:
                is_copy_of[file] = name == os.path.basename(path) and text_of(path) == text_of(file)
            is_from_search = f"{name}:" in before or f"{name}-" in before
            is_from_diff = "\n@@ " in text and before.startswith(("+", "-", " ", "@@"))
            if is_tracked or not (is_copy_of[file] or is_from_search or is_from_diff):
                yield line[start:end]
