"""A session's edits, from the moment before each until the agent has heard of its errors.

The files' old texts are kept, and a server can be shown those at any time. So when one is not done in time, the edit
goes ahead, and the check goes on beside the turn. For the same reason, edits that follow each other in one reply can be
checked as one, and the agent never hears of an error that it has already mended.
"""

import asyncio
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from luxe_core import ConfigError, Session, read_text

from . import Activity, DiagnosticsSettings
from .comparing import Comparer
from .finding import Launch, finder_of
from .pool import Pool
from .reporting import report

_MOST_OTHER_FILES = 20
_MOST_BYTES = 1_000_000
_SHORT_WAIT_SECS = 0.2  # for a server that was late last time

OldTexts = dict[Path, str | None]  # None for a file that did not exist


def _text_of(path: Path) -> str | None:
    """With `\\n` endings and no byte order mark, which moves no error. None if it is no text that a server takes."""
    with suppress(OSError, ConfigError):
        if path.stat().st_size <= _MOST_BYTES:
            return read_text(path)
    return None


def _existing(texts: Mapping[Path, str | None]) -> dict[Path, str]:
    return {path: text for path, text in texts.items() if text is not None}


def _seen_by(session: Session) -> Iterator[Path]:
    """The latest first. A sub-agent's edit can also break the files that its parent is working on."""
    yield from reversed(session.shared(Activity).seen)
    if session.parent:
        yield from _seen_by(session.parent)


def _another_edit_follows(session: Session) -> bool:
    """Whether the reply's next call is one. An edit runs alone, so the present one is the first without a result."""
    following = [session.tools.get(call.name) for call in session.history.open_calls[1:2]]
    return any(tool and tool.kind == "edit" for tool in following)


class ServerCheck:
    """One session's edits that one server has yet to report on."""

    def __init__(self, session: Session, launch: Launch) -> None:
        self._session, self._launch = session, launch
        self._pool = session.app.shared(Pool)
        self._longest_wait = session.app.settings(DiagnosticsSettings).wait_secs
        self._comparer = Comparer()
        self._old_texts: OldTexts = {}  # from before the first of those edits
        self._has_unchecked_edits = False  # no check has been started for them
        self._prepared: set[Path] = set()  # the files whose old errors the server has been asked for
        self._checked: dict[Path, str | None] = {}  # the texts that the report is about
        self._preparing: asyncio.Task[object] | None = None
        self._reporting: asyncio.Task[str] | None = None
        self._waited = 0.0  # by the present edit
        self._is_slow = False
        session.exits.push_async_callback(self._close)

    async def before_edit(self, old_texts: OldTexts) -> None:
        """Learn the old errors while the files are still there: to most servers, a deleted file stays deleted."""
        if not self._old_texts:
            self._waited, self._prepared = 0, set()
        is_prepared = self._prepared and self._prepared >= _existing(old_texts).keys()
        if not (is_prepared or self._is_slow or self._reporting):
            edited = old_texts | self._old_texts
            texts = _existing({path: _text_of(path) for path in self._other_files(edited)} | edited)
            self._prepared = {*texts, *edited}
            self._preparing = asyncio.create_task(self._pool.compare(self._launch, texts, texts))
            await self._wait_for(self._preparing)

    def after_edit(self, old_texts: OldTexts) -> None:
        self._old_texts = old_texts | self._old_texts
        self._has_unchecked_edits |= bool(old_texts)

    async def finish(self) -> str:
        """The report on edits that have not been waited for yet, if the server has it in time."""
        if not self._has_unchecked_edits:
            return ""
        self._has_unchecked_edits = False
        await self._wait_for(self._start_reporting())
        self._waited = 0
        return self.take_report()

    async def wait_once_more(self) -> None:
        """For a server that is known to work. One that has never answered holds nobody up again."""
        if self._reporting and self._pool.has_answered(self._launch):
            with self._session.busy_with(f"Waiting for {self._launch.kind.name}"):
                await asyncio.wait([self._reporting], timeout=self._longest_wait)

    def take_report(self) -> str:
        """Empty while the server works, and if the files have changed since it answered."""
        if not self._reporting or not self._reporting.done():
            return ""
        if self._is_outdated():
            self._start_reporting()
            return ""
        task, self._reporting, self._old_texts = self._reporting, None, {}
        self._has_unchecked_edits = False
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

    def _start_reporting(self) -> asyncio.Task[str]:
        if not self._reporting or self._reporting.done():
            self._reporting = asyncio.create_task(self._report())
        return self._reporting

    async def _report(self) -> str:
        """Compare again until an answer is about the files as they are, or no server is left."""
        finder = finder_of(self._session.app)
        while launch := next(filter(finder.may_start, finder.launches_for(next(iter(self._old_texts)))), None):
            self._launch = launch  # after a failure, it may be the next best
            began = time.monotonic()
            self._checked = {path: _text_of(path) for path in (*self._old_texts, *self._other_files(self._old_texts))}
            before, after = _existing(self._checked | self._old_texts), _existing(self._checked)
            snapshots = await self._pool.compare(launch, before, after)
            self._is_slow = time.monotonic() - began > self._longest_wait
            if snapshots and not self._is_outdated():
                brought_in = self._comparer.brought_in(*snapshots)
                return report(self._session, launch.kind.name, brought_in, edited=self._old_texts)
        self._checked = {path: _text_of(path) for path in self._old_texts}
        return ""

    def _is_outdated(self) -> bool:
        has_more_edits = not self._old_texts.keys() <= self._checked.keys()
        return has_more_edits or any(_text_of(path) != text for path, text in self._checked.items())

    def _other_files(self, edited: OldTexts) -> Iterable[Path]:
        """Those of this server's that the session saw last."""
        finder = finder_of(self._session.app)

        def is_this_servers(path: Path) -> bool:
            return any(launch.key == self._launch.key for launch in finder.launches_for(path))

        seen = (path for path in dict.fromkeys(_seen_by(self._session)) if path not in edited)
        return islice(filter(is_this_servers, seen), _MOST_OTHER_FILES)

    async def _close(self) -> None:
        if running := [task for task in (self._preparing, self._reporting) if task and task.cancel()]:
            await asyncio.wait(running)


class SessionChecks:
    """A session's checks, one for each server."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._checks: dict[object, ServerCheck] = {}
        self._calls: dict[str, dict[ServerCheck, OldTexts]] = {}  # each running call's files, as they were before it

    def remember(self, call_id: str, path: Path, launch: Launch) -> None:
        """Keep a file's text from before a call."""
        if launch.key not in self._checks:
            self._checks[launch.key] = ServerCheck(self._session, launch)
        if (text := _text_of(path)) is not None or not path.exists():
            self._calls.setdefault(call_id, {}).setdefault(self._checks[launch.key], {}).setdefault(path, text)

    def forget(self, call_id: str) -> None:
        self._calls.pop(call_id, None)

    async def before_call(self, call_id: str) -> None:
        await asyncio.gather(*(check.before_edit(texts) for check, texts in self._calls.get(call_id, {}).items()))

    async def after_call(self, call_id: str) -> str | None:
        """The new errors, as far as the servers find them in time. The last of several edits gets those of all."""
        if call_id not in self._calls:
            return None
        for check, old_texts in self._calls.pop(call_id).items():
            changed = {path: text for path, text in old_texts.items() if _text_of(path) != text}
            for path in changed:
                self._session.shared(Activity).saw(path)
            check.after_edit(changed)
        if _another_edit_follows(self._session):
            return None
        return "\n".join(await self._finish()) or None

    async def before_request(self) -> str:
        """What no result has told: the last edit was refused or needed no check, or a server has answered late."""
        return _about_earlier_edits([*await self._finish(), *self._take_reports()])

    async def after_turn(self) -> str:
        """What slow servers have found while the agent wrote its answer. No later request may come to carry it."""
        for check in self._checks.values():
            await check.wait_once_more()
        return _about_earlier_edits(self._take_reports())

    async def _finish(self) -> list[str]:
        return list(filter(None, await asyncio.gather(*(check.finish() for check in self._checks.values()))))

    def _take_reports(self) -> list[str]:
        return list(filter(None, (check.take_report() for check in self._checks.values())))


def _about_earlier_edits(reports: list[str]) -> str:
    return "\n".join(["After your earlier edits:", *reports]) if reports else ""
