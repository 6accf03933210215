"""The workspace's sessions, in `.luxe/sessions/`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from luxe_core import App, ConfigError, Record, Session, SessionInfo, SessionStarted, UserMessage, one_line

from .log import FOLDER, Log, read_records


class Store:
    """The `SessionStore` service, and the logs of the sessions that are open."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._folder = app.workspace / ".luxe" / FOLDER
        self._logs: dict[str, Log] = {}

    def record(self, session: Session, record: Record) -> None:
        if (log := self._logs.get(session.id)) is None:
            self._logs[session.id] = log = Log(self._app, session.id)
            session.exits.callback(lambda: self._logs.pop(session.id).close())
            is_resumed = not isinstance(record, SessionStarted)
            if is_resumed:
                log.reopen()
        log.append(record)

    def sync(self, session: Session) -> None:
        if log := self._logs.get(session.id):
            log.sync()

    def recent(self) -> Iterator[SessionInfo]:
        files = [(path.stat().st_mtime, path) for path in self._folder.glob("*.jsonl") if path.is_file()]
        for updated, path in sorted(files, reverse=True):
            with suppress(ConfigError):
                if (title := self._title(path)) is not None:
                    yield SessionInfo(path.stem, updated, title)

    def _title(self, path: Path) -> str | None:
        """The first prompt. None for a sub-agent's or a reviewer's session, which is not listed."""
        for record in read_records(path, lambda problem: None):
            if isinstance(record, SessionStarted) and record.parent:
                return None
            if isinstance(record, UserMessage):
                return one_line(record.text, 70)
        return None

    def load(self, session_id: str) -> Iterator[Record]:
        """`session_id` may be any part of an id that no other session has."""
        found = [path for path in self._folder.glob("*.jsonl") if session_id in path.stem and path.is_file()]
        if len(found) != 1:
            problem = "Several sessions match" if found else "No session matches"
            raise ConfigError(f'{problem} "{session_id}". `luxe sessions` lists them.')
        (path,) = found
        probe = Log(self._app, path.stem)
        probe.reopen()  # refuses if another Luxe has it
        probe.close()
        records = read_records(path, self._app.warn)
        if not isinstance(header := next(records, None), SessionStarted):
            raise ConfigError(f"{path} is empty.")
        # The file's name is its id, whatever a copied or edited header says.
        yield SessionStarted(path.stem, header.system, header.tools, header.parent)
        yield from records
