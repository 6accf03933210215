"""What a script can answer with."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    """One call in a scripted reply."""

    name: str
    arguments: Json | str
    """A string is streamed as it is, so it may be broken JSON."""

    @property
    def text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass(frozen=True)
class Reply:
    """A model's answer, sent in whichever protocol the request used."""

    text: str = ""
    tool_calls: Sequence[ToolCall] = ()
    reasoning: str = ""
    """Signed on the protocols that sign it."""
    input_tokens: int | None = None
    """The whole prompt, cached parts included. By default, a quarter of the request's bytes."""
    output_tokens: int = 10
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    hour_write_tokens: int = 0
    """Those of `cache_write_tokens` that are kept for an hour. Only Messages reports them."""
    cut: bool = False
    """The reply ended at the output limit."""
    refusal: str | None = None
    """The service declined, for this reason."""
    paused: bool = False
    """The service paused the reply, and the next step is the rest of it. Only Messages and Gemini do."""
    lost_call: bool = False
    """The reason for stopping is a tool call, though there is none. Only Chat Completions and Messages give one."""
    cost: float | None = None
    """The dollars that the service reports, as OpenRouter does over Chat Completions."""


@dataclass(frozen=True)
class Failure:
    """An HTTP error with a body in the vendor's shape."""

    status: int
    message: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    code: str | None = None
    """The vendor's name for the error, such as `insufficient_quota`."""
    param: str | None = None
    """The field at fault, on OpenAI's protocols."""


@dataclass(frozen=True)
class Raw:
    """Exact bytes: a capture, a stream that is cut short, or one that stalls."""

    body: bytes | str | Iterable[bytes]
    """Each piece of an iterable is sent as it is produced, so a generator can pace a stream."""
    status: int = 200
    content_type: str = "text/event-stream"
    drop: bool = False
    """After the body, close the connection without ending the response."""
    stall: bool = False
    """After the body, send nothing more until the client hangs up."""
    headers: Mapping[str, str] = field(default_factory=dict)
    damage: bool = False
    """After the body, send bytes that are no valid TLS record. The server must have `tls`."""


def call(name: str, /, **arguments: Any) -> Reply:
    """A reply that makes one tool call."""
    return Reply(tool_calls=(ToolCall(name, arguments),))
