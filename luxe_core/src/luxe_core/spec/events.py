"""Everything a session emits. Messages are events too; a `Record` is an event that a resume replays."""

from collections.abc import Iterable
from typing import Literal

from attrs import field

from ..basics.data import Json, Tagged, snake_case
from ..basics.errors import FailureKind
from ..basics.values import frozen
from .messages import AssistantMessage, ToolCall, ToolResult, Usage, UserMessage
from .screen import Card
from .tools import ToolSpec
from .user import Approval, Decision, Question

STEERING = "The user adds: "
EndReason = Literal[
    "done",  # the model called no more tools
    "tool",  # a tool ended the turn
    "stopped",  # a plugin ended it
    "limit",  # it reached the cap on rounds, or the model's output limit
    "repeating",  # the same calls kept giving the same results
    "context",  # the window is full
    "cancelled",  # the user ended it
    "error",
]


@frozen
class SessionStarted(Tagged):
    """The first record, with the system prompt and the tools before they are fitted to any model."""

    id: str
    system: str
    tools: tuple[ToolSpec, ...]
    parent: str | None = None


@frozen
class Briefed(Tagged):
    """The system prompt and the tools from here on, as plugins fitted them to `model`."""

    model: str
    system: str
    tools: tuple[ToolSpec, ...]


@frozen
class Note(Tagged):
    """Luxe's own words to the model, folded into the message before this record."""

    text: str

    @property
    def steering(self) -> str | None:
        """What the user typed in the middle of the turn, if that is what this note passes on."""
        return self.text.removeprefix(STEERING) if self.text.startswith(STEERING) else None


@frozen
class Compacted(Tagged):
    """History is now `summary` followed by its last `kept` messages."""

    summary: str
    kept: int


@frozen
class Rewound(Tagged):
    """The user's last `turns` messages, and all that followed them, are taken back. See `without_rewound`."""

    turns: int


@frozen
class ModeChanged(Tagged):
    """The session is now in this mode."""

    mode: str


@frozen
class ModelChanged(Tagged):
    """The session is now on this model. A mode with a model of its own may stand in for it."""

    model: str
    thinking: str | None = None


@frozen
class Spent(Tagged):
    """Model requests, a child session's included. `cost` is in dollars, or None if the price is unknown."""

    model: str
    usage: Usage
    cost: float | None
    calls: int = 1

    def __add__(self, other: "Spent") -> "Spent":
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return Spent(self.model, self.usage + other.usage, cost, self.calls + other.calls)


@frozen
class Entry(Tagged):
    """A plugin's value, stored by `Session.put`."""

    key: str
    data: Json
    owner: str = ""  # the stored class's full name; early logs have none
    outlasts_rewind: bool = False

    @staticmethod
    def names(kind: type, key: str = "") -> tuple[str, str]:
        """The `owner` and the `key` that a class's value is stored under."""
        owner: str = getattr(kind, "stored_as", f"{kind.__module__}.{kind.__qualname__}")
        return owner, f"{snake_case(owner.rpartition('.')[2])}:{key}"

    def holds(self, kind: type) -> bool:
        """Whether this is a value of that class."""
        owner, prefix = self.names(kind)
        return self.owner in (owner, "") and self.key.startswith(prefix)


@frozen
class TextDelta(Tagged):
    """The next piece of a reply, as it streams."""

    text: str


@frozen
class ThinkingDelta(Tagged):
    """The next piece of the model's thinking, as it streams."""

    text: str


@frozen
class CallDelta(Tagged):
    """The next piece of a call's arguments, as they stream."""

    name: str
    text: str


@frozen
class Retrying(Tagged):
    """The request failed and goes again in `seconds`. What it had streamed is void."""

    reason: str
    seconds: float

    def __str__(self) -> str:
        wait = f" in {self.seconds:.0f} s" if self.seconds >= 1 else ""
        return f"{self.reason.rstrip('.')}. Trying again{wait}."


@frozen
class ToolStarted(Tagged):
    """A call is being judged, and runs if it is allowed. One `ToolResult` always follows."""

    call: ToolCall
    summary: str


@frozen
class ToolOutput(Tagged):
    """Live output of a running call."""

    call_id: str
    text: str


@frozen
class Answered(Tagged):
    """A question has its answer. `by_default` means that nobody was there."""

    question: Question
    answer: tuple[str, ...]
    by_default: bool


@frozen
class Decided(Tagged):
    """A call that needed approval has its answer. `by_default` means that nobody was there."""

    approval: Approval
    decision: Decision
    by_default: bool


@frozen
class Notice(Tagged):
    """Something for the user alone. `is_result` marks a slash command's answer that `submit` also returns."""

    text: str
    level: Literal["info", "warning"] = "info"
    is_result: bool = field(default=False, eq=False)


@frozen
class Handoff(Tagged):
    """Asks the frontend to go on in a new session or the one to `resume`, in `mode`, starting with `prompt`."""

    prompt: str = ""
    mode: str | None = None
    resume: str | None = None


@frozen
class TurnEnded(Tagged):
    """A turn is over. `text` is its last reply, and `detail` says why, unless the model or a tool ended it."""

    reason: EndReason
    text: str = ""
    detail: str = ""
    exit_code: int = 0
    failure: FailureKind | None = None  # the kind of error, if it was the model's service that failed
    # Until a person acts, any request to this model would fail too: for its key, its quota or its address.
    no_access: bool = False


# The events that a session's log stores, and that a resume replays.
Record = (
    SessionStarted
    | Briefed
    | UserMessage
    | AssistantMessage
    | ToolResult
    | Note
    | Compacted
    | Rewound
    | ModeChanged
    | ModelChanged
    | Spent
    | Entry
)
# Everything that a session emits.
Event = (
    Record
    | TextDelta
    | ThinkingDelta
    | CallDelta
    | Retrying
    | ToolStarted
    | ToolOutput
    | Answered
    | Decided
    | Notice
    | Card
    | Handoff
    | TurnEnded
)


def without_rewound(records: Iterable[Record]) -> list[Record]:
    """The records that stand. A rewind takes back neither what was spent, nor the user's choice of mode and model."""
    standing: list[Record] = []
    starts: list[int] = []  # where each turn that stands begins
    for record in records:
        if isinstance(record, UserMessage):
            starts.append(len(standing))
        if not isinstance(record, Rewound):
            standing.append(record)
        elif starts and record.turns > 0:
            cut = starts[-record.turns :][0]
            standing[cut:] = filter(_outlasts_rewind, standing[cut:])
            del starts[-record.turns :]
    return standing


def _outlasts_rewind(record: Record) -> bool:
    if isinstance(record, Entry):
        return record.outlasts_rewind
    return isinstance(record, Spent | ModeChanged | ModelChanged)
