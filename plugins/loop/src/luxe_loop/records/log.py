"""The latest run's events on disk, one JSON object a line, so that another process can follow it."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress

from attrs import evolve

from luxe_core import App, Compacted, Json, Notice, Retrying, ToolResult, ToolStarted, clip, structure, unstructure

from . import events
from .control import is_running
from .events import AgentActed, LoopEvent, RunEnded
from .folder import loop_file

_VERSION = 1
_POLL_SECS = 0.1
_KINDS: dict[str, type[LoopEvent]] = {
    "run_started": events.RunStarted,
    "phase_started": events.PhaseStarted,
    "agent_acted": events.AgentActed,
    "answered_by_default": events.AnsweredByDefault,
    "phase_claimed": events.PhaseClaimed,
    "remark": events.Remark,
    "merge_conflicted": events.MergeConflicted,
    "phase_escalated": events.PhaseEscalated,
    "phase_parked": events.PhaseParked,
    "phase_accepted": events.PhaseAccepted,
    "run_ended": events.RunEnded,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}


def as_json(event: LoopEvent) -> Json:
    return {"type": _NAMES[type(event)], **unstructure(event)}


def _as_logged(event: LoopEvent) -> LoopEvent | None:
    """The conversation itself is in the session's file, so the log has only its outline."""
    if not isinstance(event, AgentActed):
        return event
    match inner := event.event:
        case ToolStarted(call):
            return evolve(event, event=evolve(inner, call=evolve(call, arguments={})))
        case ToolResult(refused=True) | ToolResult(is_error=True):
            return evolve(event, event=evolve(inner, text=clip(inner.text, 2000), images=(), diff=""))
        case Compacted():
            return evolve(event, event=evolve(inner, summary=""))
        case Retrying() | Notice():
            return event
    return None


class EventLog:
    """Writes a run's events in place of the last run's. A log that cannot be written stops nothing."""

    def __init__(self, app: App) -> None:
        self._path, self._mask = loop_file(app, "events.jsonl"), app.mask
        self._path.unlink(missing_ok=True)  # whoever still reads the old one keeps it
        self._path.touch(0o600)

    def write(self, event: LoopEvent) -> None:
        if logged := _as_logged(event):
            with suppress(OSError), self._path.open("a") as file:
                file.write(self._mask(json.dumps({"version": _VERSION, **as_json(logged)})) + "\n")


def _parse(line: bytes) -> LoopEvent | None:
    """None for a line that a full disk cut short, or that a newer Luxe wrote."""
    try:
        data = json.loads(line)
        event: LoopEvent = structure(data, _KINDS[data["type"]])
    except (ValueError, KeyError):
        return None
    return event


async def follow(app: App) -> AsyncIterator[LoopEvent]:
    """The latest run's events from its start, and new ones as they come. A run that was killed has no `RunEnded`."""
    path = loop_file(app, "events.jsonl")
    while not path.exists():
        if not is_running(app):
            return
        await asyncio.sleep(_POLL_SECS)
    with path.open("rb") as file:
        unfinished = b""
        while True:
            was_running = is_running(app)  # asked first, so that nothing is written after the last read
            *lines, unfinished = (unfinished + file.read()).split(b"\n")
            for event in filter(None, map(_parse, lines)):
                yield event
                if isinstance(event, RunEnded):
                    return
            if not was_running:
                return
            await asyncio.sleep(_POLL_SECS)
