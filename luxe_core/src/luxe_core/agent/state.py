"""All that a session's events add up to. A live session and a resumed one get there by the same code."""

from collections.abc import Iterable

from ..basics.data import Json
from ..spec.events import (
    Briefed,
    Compacted,
    Entry,
    Event,
    ModeChanged,
    ModelChanged,
    Note,
    Record,
    SessionStarted,
    Spent,
)
from ..spec.messages import AssistantMessage, ToolResult, UserMessage
from ..spec.models import Brief
from .history import History


class SessionState:
    """The sum of a session's events so far."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.id = ""
        self.history = History()
        self.ledger: dict[str, Spent] = {}
        self.entries: dict[tuple[str, str], Json] = {}  # by owner and key
        self.plain_brief = Brief("", ())  # before it is fitted to any model
        self.briefed_model = ""  # the model that the history's brief is fitted to
        self.last_mode = ""
        self.last_model: ModelChanged | None = None
        for record in records:
            self.apply(record)

    def apply(self, event: Event) -> None:
        match event:
            case UserMessage() | AssistantMessage() | ToolResult():
                self.history.add(event)
            case Note(text):
                self.history.add_note(text)
            case Spent(model):
                self.ledger[model] = self.ledger[model] + event if model in self.ledger else event
            case Compacted(summary, kept):
                self.history.compact(summary, kept)
            case Entry(key, data, owner):
                self.entries[owner, key] = data
            case ModeChanged(mode):
                self.last_mode = mode
            case ModelChanged():
                self.last_model = event
            case SessionStarted(session_id, system, tools):
                self.id, self.plain_brief = session_id, Brief(system, tools)
                self.history.set_brief(system, tools)
            case Briefed(model, system, tools):
                self.briefed_model = model
                self.history.set_brief(system, tools)
