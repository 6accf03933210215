"""A session's edits, from the moment before each until the agent has heard of its errors.

The files' old texts are kept, and a server can be shown those at any time. So when one is not done in time, the edit
goes ahead, and the check goes on beside the turn.
"""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from luxe_core import ConfigError, Session, read_text

from . import Activity, DiagnosticsSettings
from .finding import Launch, finder_of
from .pool import Pool
from .reporting import report

_MOST_OTHER_FILES = 20
_MOST_BYTES = 1_000_000
_SHORT_WAIT_SECS = 0.2  # for a server that was late last time


def _text_of(path: Path) -> str | None:
    """With `\\n` endings and no byte order mark, which moves no error. None if it is no text that a server takes."""
    with suppress(OSError, ConfigError):
        if path.stat().st_size <= _MOST_BYTES:
            return read_text(path)
    return None


def _texts_of(paths: Iterable[Path]) -> dict[Path, str]:
    return {path: text for path in paths if (text := _text_of(path)) is not None}


class Check:
    """One session's edits that one server has yet to report on."""

    def __init__(self, session: Session, launch: Launch) -> None:
        self._session, self._launch = session, launch
        self._pool = session.app.shared(Pool)
        self._longest_wait = session.app.settings(DiagnosticsSettings).wait_secs
        self._old_texts: dict[Path, str] = {}  # from before the first of those edits
        self._checked: dict[Path, str | None] = {}  # the texts that the report is about
        self._preparing: asyncio.Task[object] | None = None
        self._reporting: asyncio.Task[str] | None = None
        self._waited = 0.0  # by the present edit
        self._is_slow = False
        session.exits.push_async_callback(self._close)

    async def before_edit(self, old_texts: dict[Path, str]) -> None:
        """Learn the old errors while the files are still there: to most servers, a deleted file stays deleted."""
        self._waited = 0
        if not self._is_slow and not self._old_texts:
            texts = _texts_of(self._other_files(old_texts)) | old_texts
            self._preparing = asyncio.create_task(self._pool.compare(self._launch, texts, texts))
            await self._wait_for(self._preparing)

    async def after_edit(self, old_texts: dict[Path, str]) -> str:
        """The report, if the server has it in time."""
        self._old_texts = old_texts | self._old_texts
        if self._old_texts:
            await self._wait_for(self._run())
        self._waited = 0
        return self.take_report()

    def take_report(self) -> str:
        """Empty while the server works, and if the files have changed since it answered."""
        if not self._reporting or not self._reporting.done():
            return ""
        if self._is_outdated():
            self._run()
            return ""
        task, self._reporting, self._old_texts = self._reporting, None, {}
        return task.result()

    async def _wait_for(self, task: asyncio.Task[object]) -> None:
        began = time.monotonic()
        longest = min(self._longest_wait, _SHORT_WAIT_SECS) if self._is_slow else self._longest_wait
        await asyncio.wait([task], timeout=max(0, longest - self._waited))
        self._waited += time.monotonic() - began
        if not task.done():
            self._is_slow = True
            notice = f"The language server {self._launch.kind.name} is slow, so its errors reach the agent later."
            self._pool.tell_once(self._launch, notice)

    def _run(self) -> asyncio.Task[str]:
        if not self._reporting or self._reporting.done():
            self._reporting = asyncio.create_task(self._catch_up())
        return self._reporting

    async def _catch_up(self) -> str:
        finder = finder_of(self._session.app)
        while launch := next(filter(finder.may_start, finder.launches_for(next(iter(self._old_texts)))), None):
            self._launch = launch  # after a failure, it may be the next best
            began = time.monotonic()
            self._checked = {path: _text_of(path) for path in (*self._old_texts, *self._other_files(self._old_texts))}
            now = {path: text for path, text in self._checked.items() if text is not None}
            moments = await self._pool.compare(launch, now | self._old_texts, now)
            self._is_slow = time.monotonic() - began > self._longest_wait
            if moments and not self._is_outdated():
                return report(self._session, launch.kind.name, *moments, edited=self._old_texts)
        self._checked = {path: _text_of(path) for path in self._old_texts}
        return ""

    def _is_outdated(self) -> bool:
        has_more_edits = not self._old_texts.keys() <= self._checked.keys()
        return has_more_edits or any(_text_of(path) != text for path, text in self._checked.items())

    def _other_files(self, edited: dict[Path, str]) -> Iterable[Path]:
        """Those of this server's that the session saw last."""
        finder = finder_of(self._session.app)

        def is_this_servers(path: Path) -> bool:
            return any(launch.key == self._launch.key for launch in finder.launches_for(path))

        seen = (path for path in reversed(self._session.shared(Activity).seen) if path not in edited)
        return islice(filter(is_this_servers, seen), _MOST_OTHER_FILES)

    async def _close(self) -> None:
        if running := [task for task in (self._preparing, self._reporting) if task and task.cancel()]:
            await asyncio.wait(running)


class Checks:
    """A session's checks, one for each server."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._checks: dict[object, Check] = {}
        self._calls: dict[str, dict[Check, dict[Path, str]]] = {}  # each running call's files, as they were before it

    def remember(self, call_id: str, path: Path, launch: Launch) -> None:
        """Keep a file's text from before a call. One that does not exist yet counts as empty."""
        if launch.key not in self._checks:
            self._checks[launch.key] = Check(self._session, launch)
        if (text := _text_of(path) if path.exists() else "") is not None:
            self._calls.setdefault(call_id, {}).setdefault(self._checks[launch.key], {}).setdefault(path, text)

    def forget(self, call_id: str) -> None:
        self._calls.pop(call_id, None)

    async def before_call(self, call_id: str) -> None:
        await asyncio.gather(*(check.before_edit(texts) for check, texts in self._calls.get(call_id, {}).items()))

    async def after_call(self, call_id: str) -> str | None:
        """The new errors, as far as the servers find them in time."""
        waits = []
        for check, old_texts in self._calls.pop(call_id, {}).items():
            changed = {path: text for path, text in old_texts.items() if (_text_of(path) or "") != text}
            for path in changed:
                self._session.shared(Activity).saw(path)
            waits.append(check.after_edit(changed))
        return "\n".join(filter(None, await asyncio.gather(*waits))) or None

    def late_report(self) -> str:
        """What servers have found since the edits stopped waiting for them."""
        reports = list(filter(None, (check.take_report() for check in self._checks.values())))
        return "\n".join(["After your earlier edits:", *reports]) if reports else ""
