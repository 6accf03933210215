"""A run's events as the cards of its phases, which the app draws as it does a conversation's."""

from collections.abc import Iterator

from attrs import evolve

from luxe_core import (
    App,
    AssistantMessage,
    Card,
    Compacted,
    Event,
    Note,
    Notice,
    Reasoning,
    Retrying,
    Text,
    TextDelta,
    ThinkingDelta,
    ToolOutput,
    ToolResult,
    ToolStarted,
    TurnEnded,
    clip,
)

from ..records import events
from ..records.activity import ActivityLog
from ..records.events import LoopEvent
from ..records.state import State
from .steps import step_lines

_GLIMPSE_CHARS, _TEXT_CHARS = 4000, 20_000  # the session's own file has the whole


class Cards:
    """Keeps each event of a run that it is called with, for the screen."""

    def __init__(self, app: App, state: State) -> None:
        self._state, self._log = state, ActivityLog(app, state)

    def __call__(self, event: LoopEvent) -> None:
        if event.phase is None or isinstance(event, events.RunEnded):
            return
        shown = _of_the_agent(event.event) if isinstance(event, events.AgentActed) else _of_the_loop(event)
        for one in shown:
            self._log.write(self._state.phase(event.phase), one)


def _of_the_agent(event: Event) -> Iterator[Event]:
    match event:
        case TextDelta() | ThinkingDelta() | Retrying() | Notice() | Card() | Note(steering=str()):
            yield event
        case ToolOutput(text=text):
            yield evolve(event, text=text[-_GLIMPSE_CHARS:])
        case AssistantMessage(parts):
            thoughts = [Reasoning(clip(part.text, _TEXT_CHARS)) for part in parts if isinstance(part, Reasoning)]
            yield AssistantMessage((*thoughts, Text(clip(event.text, _TEXT_CHARS))))
        case ToolStarted(call) if not call.name.startswith("phase_"):  # the loop's own events tell of those
            arguments = {name: _short(value) for name, value in call.arguments.items()}
            yield evolve(event, call=evolve(call, arguments=arguments, signature=""))
        case ToolResult() if not event.name.startswith("phase_"):
            diff = event.diff if len(event.diff) <= _TEXT_CHARS else event.diff[:_TEXT_CHARS].rpartition("\n")[0]
            yield evolve(event, text=clip(event.text, _TEXT_CHARS), diff=diff, images=(), notes=())
        case Compacted():
            yield evolve(event, summary="")
        case TurnEnded():
            yield evolve(event, text="")


def _short(argument: object) -> object:
    return clip(argument, _GLIMPSE_CHARS) if isinstance(argument, str) else argument


def _of_the_loop(event: LoopEvent) -> Iterator[Event]:
    first, *details = [line.text for line in step_lines(event)]
    match event:
        case events.PhaseStarted():
            yield TurnEnded("done")  # a killed run may have left a reply or a call unfinished
        case events.PhaseClaimed(summary):
            yield Card(first, summary)
        case events.PhaseAccepted():
            title = f"phase {event.label} {'verified' if event.verified else 'accepted, unverified'}"
            yield Card(title, "\n".join(details), "warning" if event.attention else "good")
        case events.PhaseParked(reason=reason):
            yield Card(f"phase {event.label} parked", "\n".join([reason, *details]), "warning")
        case _ if details:
            yield Card(first, "\n".join(details), "warning")
        case _:
            yield Notice(first)
