"""What each phase's agent has said and done, kept for a screen in another process: one event a line, a file a phase."""

import json
import os
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from pathlib import Path

from luxe_core import App, Event, TextDelta, ThinkingDelta, ToolOutput, in_thread, structure, unstructure

from . import doorbell
from .folder import loop_file
from .state import Progress, State

_VERSION = 1
_PIECES = (TextDelta, ThinkingDelta, ToolOutput)  # a later event has the whole of each
_PIECE_MARK = b'{"piece": true'
_REPLAYED_BYTES = 2_000_000


def _name(state: State, phase: Progress) -> str:
    return f"{state.id}-{phase.number}-{phase.digest[:12]}.jsonl"


def _topic(phase: Progress) -> str:
    return f"phase-{phase.number}"


class ActivityLog:
    """Adds to the files of a plan's phases, and drops all others. A file that cannot be written stops nothing."""

    def __init__(self, app: App, state: State) -> None:
        self._app, self._state, self._folder = app, state, loop_file(app, "activity")
        wanted = {_name(state, phase) for phase in state.phases}
        with suppress(OSError):
            self._folder.mkdir(0o700, exist_ok=True)
            for path in self._folder.iterdir():
                if path.name not in wanted:
                    path.unlink()

    def write(self, phase: Progress, event: Event) -> None:
        is_piece = isinstance(event, _PIECES)
        if is_piece and not doorbell.has_followers(self._app, _topic(phase)):
            return
        line = json.dumps({"piece": is_piece, "version": _VERSION, **unstructure(event)})
        with suppress(OSError), (self._folder / _name(self._state, phase)).open("a") as file:
            file.write(f"{self._app.mask(line)}\n")
        doorbell.ring(self._app, _topic(phase))


async def follow_activity(app: App, state: State, phase: Progress) -> AsyncGenerator[Sequence[Event]]:
    """The phase's recent events, of which there may be none, and then each batch of new ones."""
    path = loop_file(app, "activity") / _name(state, phase)
    with doorbell.listening(app, _topic(phase)) as rung:
        events, offset = await in_thread(lambda: _recent(path))
        yield events
        while True:
            await rung.wait()
            rung.clear()
            lines, offset = _lines_from(path, offset)
            if events := _parse(lines):
                yield events


def _recent(path: Path) -> tuple[list[Event], int]:
    try:
        start = max(0, os.path.getsize(path) - _REPLAYED_BYTES)
    except FileNotFoundError:
        start = 0
    lines, offset = _lines_from(path, start)
    last_whole = max((index for index, line in enumerate(lines) if not line.startswith(_PIECE_MARK)), default=0)
    settled = [line for line in lines[:last_whole] if not line.startswith(_PIECE_MARK)]
    return _parse(settled + lines[last_whole:]), offset


def _lines_from(path: Path, offset: int) -> tuple[list[bytes], int]:
    """The lines that are complete, and where the next begins."""
    try:
        with path.open("rb") as file:
            file.seek(offset)
            data = file.read()
    except FileNotFoundError:
        return [], 0
    *lines, unfinished = data.split(b"\n")
    return lines, offset + len(data) - len(unfinished)


def _parse(lines: Sequence[bytes]) -> list[Event]:
    """Without the lines that were cut short, or that a newer Luxe wrote."""
    events = []
    for line in lines:
        with suppress(ValueError):
            events.append(structure(json.loads(line), Event))
    return events
