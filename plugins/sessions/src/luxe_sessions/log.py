"""One session's file: JSON lines behind a versioned header, appended to and never rewritten."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from threading import Thread

from luxe_core import (
    App,
    ConfigError,
    Record,
    Rewound,
    SessionStarted,
    UserMessage,
    explain,
    refuse_newer_format,
    structure,
    try_to_lock,
    unstructure,
    write_file,
)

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


def read_last_records(path: Path, most_bytes: int) -> Iterator[Record]:
    """The whole records in the last bytes of a log."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - most_bytes))
        file.readline()  # the header, or a part of a line
        for line in file:
            with suppress(*_DAMAGE):
                yield structure(json.loads(line), Record)


def read_prompts(path: Path) -> Iterator[UserMessage]:
    """The user's words, quickly: no other line is parsed. A sub-agent's or a reviewer's session has none."""
    with path.open("rb") as file, suppress(*_DAMAGE):
        header = json.loads(file.readline())
        if header["version"] > FORMAT_VERSION or header.get("parent"):
            return
        for line in file:
            if _may_have_type(line, b'"user_message"'):
                with suppress(*_DAMAGE):
                    message = json.loads(line)
                    yield UserMessage(str(message["text"]), typed=str(message.get("typed", "")))


def last_rewind(path: Path) -> tuple[int, Rewound] | None:
    """The byte at which the log's last rewind begins, and that record."""
    found, offset = None, 0
    with path.open("rb") as file:
        for line in file:
            if _may_have_type(line, b'"rewound"'):
                with suppress(*_DAMAGE):
                    if isinstance(record := structure(json.loads(line), Record), Rewound):
                        found = offset, record
            offset += len(line)
    return found


def _may_have_type(line: bytes, quoted_type: bytes) -> bool:
    return quoted_type in line[:40] + line[-40:]  # a tool that sorts keys puts the type last


def copy_log(source: Path, target: Path, up_to_byte: int | None = None) -> None:
    """Copy a log, or its start. The copy's header has its own id, and says where it came from."""
    first_line, _, rest = source.read_bytes()[:up_to_byte].partition(b"\n")
    _header(source, first_line)
    header = json.loads(first_line) | {"id": target.stem, "parent": None, "forked_from": source.stem}
    whole_lines = rest[: rest.rfind(b"\n") + 1]  # another Luxe may be in the middle of one
    write_file(target, json.dumps(header, separators=(",", ":")).encode() + b"\n" + whole_lines, private=True)


def _header(path: Path, line: bytes) -> SessionStarted:
    try:
        data = json.loads(line)
        refuse_newer_format(path, data["version"], FORMAT_VERSION)
        header: SessionStarted = structure(data, SessionStarted)
    except _DAMAGE:
        raise ConfigError(f"{path} is not a session log: its first line is not a header.") from None
    return header


def logs_folder(app: App) -> Path:
    return app.workspace / ".luxe" / FOLDER


def log_path(app: App, session_id: str) -> Path:
    """Where to write a session's log. Its folder is made, and kept out of git."""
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
        self.has_prompts = False  # a session that never gets a prompt leaves no file

    def reopen(self) -> None:
        """Take over an existing log."""
        self._fd = fd = self._open()
        self.has_prompts = True
        size = os.fstat(fd).st_size
        was_cut_mid_line = size > 0 and os.pread(fd, 1, size - 1) != b"\n"
        if was_cut_mid_line:
            self._unwritten += b"\n"

    def _open(self) -> int:
        self._path = log_path(self._app, self._session_id)
        fd = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        if not try_to_lock(fd):
            os.close(fd)
            raise ConfigError(f"The session {self._session_id} is open in another Luxe.")
        return fd

    def append(self, record: Record) -> None:
        data = unstructure(record)
        if isinstance(record, SessionStarted):
            data = {"version": FORMAT_VERSION, **data}
        # Masked again, for a key that the model itself wrote.
        self._unwritten += self._app.mask(json.dumps(data, separators=(",", ":"))).encode() + b"\n"
        self.has_prompts |= isinstance(record, UserMessage)
        self._flush()

    def _flush(self) -> None:
        try:
            while self.has_prompts and self._unwritten:
                if self._fd is not None and not self._is_in_place():
                    # A command deleted the file. It is still open here, so nothing is lost.
                    self._unwritten[:0] = os.pread(self._fd, os.fstat(self._fd).st_size, 0)
                    self._release()
                if self._fd is None:
                    self._fd = self._open()
                del self._unwritten[: os.write(self._fd, self._unwritten)]
        except OSError as error:
            self._app.warn(f"This session is not being saved ({explain(error)}). Luxe will keep trying.")

    def make_whole(self) -> None:
        """Make sure that the file holds every record so far."""
        if self._path and not self._is_in_place():
            self._unwritten += b"\n"  # something to write, so that the file is put back
        self._flush()
        if self.has_prompts and self._unwritten:
            raise ConfigError("This session's log cannot be written, so it is not whole.")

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
