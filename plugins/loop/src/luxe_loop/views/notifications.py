"""Telling a person who is away that a phase is parked, or that the run has ended."""

import asyncio
import re
import sys
from types import TracebackType
from typing import Self

from luxe_core import App, one_line

from ..notify import notify
from ..records.events import LoopEvent, PhaseParked, RunEnded, RunStarted, Setup
from .wording import phases_named, sentence

_TEXT_CHARS = 1000  # well within what chat services take
# What would call a whole channel, or hide a link's address: Slack's <!here> and <URL|text>, and others' @here.
_CHAT_MARKUP = re.compile(r"<(?=[!@#]|\w+:)|(?<!\w)@(?=(?:all|channel|everyone|here)\b)")
_LOOKALIKES = {"<": "‹", "@": "＠"}


class Notifications:
    """Sends a notification for the events that call for one. Leaving waits for those that are on their way."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._setup: Setup | None = None
        self._sending: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        await asyncio.gather(*self._sending)

    def __call__(self, event: LoopEvent) -> None:
        match event:
            case RunStarted(setup):
                self._setup = setup
            case PhaseParked(title, reason, holds_up):
                waiting = f" It holds up {phases_named(holds_up)}." if holds_up else ""
                name = f"phase {event.label} ({one_line(title, 80)})" if title else f"phase {event.label}"
                text = f"{name} is parked: {sentence(one_line(reason, _TEXT_CHARS))}{waiting}"
                self._send("parked", text, phase=event.phase, reason=reason)
            case RunEnded() if self._setup and not _was_ended_by_a_person(event):
                text = f"{sentence(one_line(event.why, _TEXT_CHARS))} Next: {event.next}"
                self._send(event.outcome, text, phase=event.phase, next=event.next, exit_code=event.exit_code)

    def _send(self, kind: str, text: str, **fields: object) -> None:
        project = self._app.workspace.name
        text = _CHAT_MARKUP.sub(lambda sign: _LOOKALIKES[sign[0]], text)
        fields |= {"event": kind, "project": project, "branch": self._setup and self._setup.branch}

        async def deliver() -> None:
            for failure in await notify(self._app, f"Luxe in {project}: {text}", **fields):
                self._app.warn(failure)

        self._sending.append(asyncio.create_task(deliver()))


def _was_ended_by_a_person(event: RunEnded) -> bool:
    """Without a terminal, a signal is no ctrl+c: the connection has dropped, or the machine is shutting down."""
    return event.outcome == "stopped" or (event.outcome == "interrupted" and sys.stderr.isatty())
