"""The workspace's sessions, in `.luxe/sessions/`."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from luxe_core import (
    PICK_SESSION,
    App,
    ConfigError,
    Record,
    Session,
    SessionInfo,
    SessionStarted,
    UserMessage,
    one_line,
    without_rewound,
)

from .log import Log, copy_log, last_rewind, log_path, logs_folder, read_last_records, read_prompts, read_records

if TYPE_CHECKING:
    from .labels import Labels

_TITLE_CHARS = 70
_GLIMPSE_BYTES = 200_000


class Store:
    """The `SessionStore` and `SessionArchive` services, and the logs of the sessions that are open."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._folder = logs_folder(app)
        self._logs: dict[str, Log] = {}

    @property
    def _labels(self) -> "Labels":
        from .labels import Labels

        return Labels(self._app)

    def record(self, session: Session, record: Record) -> None:
        if (log := self._logs.get(session.id)) is None:
            self._logs[session.id] = log = Log(self._app, session.id)
            session.exits.callback(lambda: self._logs.pop(session.id).close())
            is_resumed = not isinstance(record, SessionStarted)
            if is_resumed:
                log.reopen()
        if isinstance(record, UserMessage) and log.has_prompts and len(session.history.messages) == 1:
            # It was rewound to its start, so the log's first prompt no longer stands for it.
            self._labels.set("titles", session.id, one_line(record.gist, _TITLE_CHARS))
        log.append(record)

    def sync(self, session: Session) -> None:
        if log := self._logs.get(session.id):
            log.sync()

    def recent(self) -> Iterator[SessionInfo]:
        names, titles = self._labels.read("names"), self._labels.read("titles")
        files = [(path.stat().st_mtime, path) for path in self._folder.glob("*.jsonl") if path.is_file()]
        for updated, path in sorted(files, reverse=True):
            with suppress(OSError):
                if (first := next(read_prompts(path), None)) is not None:
                    title = titles.get(path.stem) or one_line(first.gist, _TITLE_CHARS)
                    yield SessionInfo(path.stem, updated, title, names.get(path.stem, ""))

    def find(self, wanted: str) -> Path:
        """A session's log. `wanted` is an id, a name, or any part of an id that no other session has."""
        if wanted == PICK_SESSION:
            raise ConfigError("Only the app can offer a list. Pass --resume ID, with one that `luxe sessions` lists.")
        if "/" not in wanted and os.path.isfile(exact := self._folder / f"{wanted}.jsonl"):
            return exact
        names = self._labels.read("names")
        paths = [path for path in self._folder.glob("*.jsonl") if path.is_file()]
        named = [path for path in paths if wanted and names.get(path.stem, "").casefold() == wanted.casefold()]
        found = named or [path for path in paths if wanted in path.stem]
        if len(found) != 1:
            problem = "Several sessions match" if found else "No session matches"
            raise ConfigError(f'{problem} "{wanted}". `luxe sessions` lists them.')
        return found[0]

    def _find_up_to_date(self, wanted: str) -> Path:
        """Like `find`, for a log that must hold every record so far, even if its session is open here."""
        if log := self._logs.get(wanted):
            log.make_whole()
        return self.find(wanted)

    def load(self, session_id: str) -> list[Record]:
        path = self.find(session_id)
        probe = Log(self._app, path.stem)
        probe.reopen()  # refuses if another Luxe has it
        probe.close()
        return self.records(path.stem)

    def records(self, session_id: str) -> list[Record]:
        path = self._find_up_to_date(session_id)
        records = read_records(path, self._app.warn)
        if not isinstance(header := next(records, None), SessionStarted):
            raise ConfigError(f"{path} is empty.")
        # The file's name is its id, whatever a copied or edited header says.
        return [SessionStarted(path.stem, header.system, header.tools, header.parent), *without_rewound(records)]

    def glimpse(self, session_id: str) -> list[Record]:
        return without_rewound(read_last_records(self.find(session_id), _GLIMPSE_BYTES))

    def prompts(self, session_id: str) -> list[str]:
        return [prompt.text for prompt in read_prompts(self.find(session_id))]

    def fork(self, session_id: str, name: str = "") -> str:
        source = self._find_up_to_date(session_id)
        copy_id = self._copy(source)
        if title := self._labels.read("titles").get(source.stem):
            self._labels.set("titles", copy_id, title)
        self.rename(copy_id, name or f"{self._name_of(source)} fork")
        return copy_id

    def fork_before_rewind(self, session_id: str) -> tuple[str, int]:
        has_no_file_yet = session_id in self._logs and not self._logs[session_id].has_prompts
        if has_no_file_yet or not (found := last_rewind(source := self._find_up_to_date(session_id))):
            raise ConfigError("This conversation has not been rewound. /redo puts back files that were.")
        offset, rewind = found
        copy_id = self._copy(source, up_to_byte=offset)
        self.rename(copy_id, f"{self._name_of(source)} before the rewind")
        return copy_id, rewind.turns

    def _copy(self, source: Path, up_to_byte: int | None = None) -> str:
        copy_id = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
        copy_log(source, log_path(self._app, copy_id), up_to_byte)
        return copy_id

    def _name_of(self, log: Path) -> str:
        return self._labels.read("names").get(log.stem, "")

    def rename(self, session_id: str, name: str) -> None:
        self._labels.set("names", session_id, one_line(self._app.mask(name), _TITLE_CHARS))
