"""What each phase's agent has said and done, kept for a screen in another process: one event a line, a file a phase."""

import json
import os
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

from luxe_core import App, Event, TextDelta, ThinkingDelta, ToolOutput, in_thread, structure, unstructure

from . import doorbell
from .folder import loop_file
from .state import Progress, State

_VERSION = 1
_PIECES = (TextDelta, ThinkingDelta, ToolOutput)  # a later event has the whole of each
_PIECE_MARK = b'{"piece": true'
_FILE_BYTES = 1_000_000  # a phase keeps one full file, and the one that it is filling
_FLOOD_CHARS, _GLIMPSE_SECS = 100_000, 0.5


def _name(state: State, phase: Progress) -> str:
    return f"{state.id}-{phase.number}-{phase.digest[:12]}.jsonl"


def _older(path: Path) -> Path:
    return path.with_suffix(".old")


def _topic(phase: Progress) -> str:
    return f"phase-{phase.number}"


class ActivityLog:
    """Adds to the files of a plan's phases, and drops all others. A file that cannot be written stops nothing."""

    def __init__(self, app: App, state: State) -> None:
        self._app, self._state, self._folder = app, state, loop_file(app, "activity")
        self._streamed: dict[int, tuple[int, float]] = {}  # how much each phase's command has printed, and when last
        wanted = {_name(state, phase) for phase in state.phases}
        with suppress(OSError):
            self._folder.mkdir(0o700, exist_ok=True)
            for path in self._folder.iterdir():
                if path.with_suffix(".jsonl").name not in wanted:
                    path.unlink()

    def write(self, phase: Progress, event: Event) -> None:
        is_piece = isinstance(event, _PIECES)
        if is_piece and not (doorbell.has_followers(self._app, _topic(phase)) and self._has_room(phase, event)):
            return
        if not is_piece:
            self._streamed.pop(phase.number, None)
        line = json.dumps({"piece": is_piece, "version": _VERSION, **unstructure(event)})
        path = self._folder / _name(self._state, phase)
        with suppress(OSError), path.open("a") as file:
            file.write(f"{self._app.mask(line)}\n")
            if file.tell() > _FILE_BYTES:
                file.flush()
                path.replace(_older(path))
        doorbell.ring(self._app, _topic(phase))

    def _has_room(self, phase: Progress, piece: Event) -> bool:
        """Of a command that floods its output, the screen gets the start and then a glimpse now and again."""
        if not isinstance(piece, ToolOutput):
            return True
        characters, last_at = self._streamed.get(phase.number, (0, 0.0))
        if characters > _FLOOD_CHARS and time.monotonic() - last_at < _GLIMPSE_SECS:
            return False
        self._streamed[phase.number] = characters + len(piece.text), time.monotonic()
        return True


async def follow_activity(app: App, state: State, phase: Progress) -> AsyncGenerator[Sequence[Event]]:
    """The phase's recent events, of which there may be none, and then each batch of new ones."""
    path = loop_file(app, "activity") / _name(state, phase)
    with doorbell.listening(app, _topic(phase)) as rung, closing(_Tail(path)) as tail:
        with closing(_Tail(_older(path))) as older:
            so_far = older.new_lines() + tail.new_lines()
        yield await in_thread(lambda: _parse(_without_stale_pieces(so_far)))
        while True:
            await rung.wait()
            rung.clear()
            if events := _parse(tail.new_lines()):
                yield events


class _Tail:
    """Reads on in a file, and then in the one that takes its name."""

    def __init__(self, path: Path) -> None:
        self._path, self._unfinished = path, b""
        self._file: BinaryIO | None = None

    def new_lines(self) -> list[bytes]:
        data = b""
        with suppress(FileNotFoundError):
            if self._file:
                data = self._file.read()
            if not self._file or not os.path.samestat(os.fstat(self._file.fileno()), self._path.stat()):
                data += self._file.read() if self._file else b""  # it may have grown just before it was moved
                self.close()
                self._file = self._path.open("rb")
                data += self._file.read()
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        return lines

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None


def _without_stale_pieces(lines: list[bytes]) -> list[bytes]:
    last_whole = max((index for index, line in enumerate(lines) if not line.startswith(_PIECE_MARK)), default=0)
    return [line for line in lines[:last_whole] if not line.startswith(_PIECE_MARK)] + lines[last_whole:]


def _parse(lines: Sequence[bytes]) -> list[Event]:
    """Without the lines that were cut short, or that a newer Luxe wrote."""
    events = []
    for line in lines:
        with suppress(ValueError):
            events.append(structure(json.loads(line), Event))
    return events
