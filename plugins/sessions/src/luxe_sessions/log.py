"""One session's file: JSON lines behind a versioned header, appended to and never rewritten."""

import fcntl
import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from threading import Thread

from luxe_core import App, ConfigError, Record, SessionStarted, UserMessage, explain, structure, unstructure

FORMAT_VERSION = 1
FOLDER = "sessions"  # in the workspace's `.luxe`
_DAMAGE = (ValueError, LookupError, TypeError)  # what a line that is no record raises


def read_records(path: Path, warn: Callable[[str], None]) -> Iterator[Record]:
    """Every whole record. A line that a crash cut short is passed over: history repairs itself round the gap."""
    with path.open("rb") as file:
        if first_line := file.readline():
            yield _header(path, first_line)
        for number, line in enumerate(file, start=2):
            try:
                yield structure(json.loads(line), Record)
            except _DAMAGE:
                if line.strip():
                    warn(f"{path}, line {number}, is damaged and was skipped.")


def _header(path: Path, line: bytes) -> SessionStarted:
    try:
        data = json.loads(line)
        if data["version"] > FORMAT_VERSION:
            raise ConfigError(f"{path} was written by a newer Luxe (format {data['version']}). Upgrade to open it.")
        header: SessionStarted = structure(data, SessionStarted)
    except _DAMAGE:
        raise ConfigError(f"{path} is not a session log: its first line is not a header.") from None
    return header


def log_path(app: App, session_id: str) -> Path:
    return app.current_workspace.private_path(FOLDER, f"{session_id}.jsonl")


class Log:
    """Appends to one session's file, and holds a lock on it, which a crash releases.

    What cannot be written is tried again later.
    """

    def __init__(self, app: App, session_id: str) -> None:
        self._app, self._session_id = app, session_id
        self._path: Path | None = None  # once it has been opened
        self._fd: int | None = None
        self._unwritten = bytearray()
        self._worth_keeping = False  # a session that never gets a prompt leaves no file

    def reopen(self) -> None:
        """Take over an existing log."""
        self._fd = fd = self._open()
        self._worth_keeping = True
        size = os.fstat(fd).st_size
        was_cut_mid_line = size > 0 and os.pread(fd, 1, size - 1) != b"\n"
        if was_cut_mid_line:
            self._unwritten += b"\n"

    def _open(self) -> int:
        self._path = log_path(self._app, self._session_id)
        fd = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(fd)
            raise ConfigError(f"The session {self._session_id} is open in another Luxe.") from None
        return fd

    def append(self, record: Record) -> None:
        data = unstructure(record)
        if isinstance(record, SessionStarted):
            data = {"version": FORMAT_VERSION, **data}
        # Masked again, for a key that the model itself wrote.
        self._unwritten += self._app.mask(json.dumps(data, separators=(",", ":"))).encode() + b"\n"
        self._worth_keeping |= isinstance(record, UserMessage)
        self._flush()

    def _flush(self) -> None:
        try:
            while self._worth_keeping and self._unwritten:
                if self._fd is not None and not self._is_in_place():
                    # A command deleted the file. It is still open here, so nothing is lost.
                    self._unwritten[:0] = os.pread(self._fd, os.fstat(self._fd).st_size, 0)
                    self._release()
                if self._fd is None:
                    self._fd = self._open()
                del self._unwritten[: os.write(self._fd, self._unwritten)]
        except OSError as error:
            self._app.warn(f"This session is not being saved ({explain(error)}). Luxe will keep trying.")

    def _is_in_place(self) -> bool:
        return self._path is not None and os.path.exists(self._path)

    def sync(self) -> None:
        """Start writing it to the disk itself, where a power cut cannot take it. Nobody waits for that."""
        if self._path:
            Thread(target=self._sync, args=[self._path]).start()

    @staticmethod
    def _sync(path: Path) -> None:
        with suppress(OSError), path.open("rb") as file:
            os.fsync(file.fileno())

    def _release(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None

    def close(self) -> None:
        self._flush()
        self._release()
