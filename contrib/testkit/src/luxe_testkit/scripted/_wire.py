"""What the four protocols have in common."""

import base64
import hashlib
import json
import re
import struct
import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ._steps import Failure, Json, Reply

BYTES_PER_TOKEN = 4
DELTA_CHARS = 32


class RefusedError(Exception):
    """A real service would answer this request with a 400."""


@dataclass(frozen=True)
class Turn:
    """One message, or one tool result, in no protocol's terms."""

    role: str  # system, user, assistant or tool
    text: str = ""
    ids: Sequence[str] = ()  # of the calls an assistant makes, or the one that a result answers


@dataclass(frozen=True)
class Conversation:
    """What a request says, in no protocol's terms."""

    system: str
    turns: Sequence[Turn]
    tool_names: list[str]
    allows_tools: bool
    history: list[Json]  # the messages as they were sent


@dataclass(frozen=True)
class Exchange:
    """Everything that a response is made from."""

    reply: Reply
    body: Json
    model: str
    serial: int
    input_tokens: int


@dataclass(frozen=True)
class Protocol:
    """How one vendor's service reads, checks and answers a request."""

    name: Literal["openai-completions", "openai-responses", "anthropic-messages", "google-gemini"]
    path: re.Pattern[str]
    read: Callable[[Json], Conversation]
    check: Callable[[Json, str], None]
    """Given a body and the model it names, raises `RefusedError` as this vendor would."""
    respond: Callable[[Exchange], Json]
    stream: Callable[[Exchange], Iterable[Json | str]]
    error: Callable[[Failure], Json]
    overflow: Callable[[int, int], Failure]
    """Given the prompt's tokens and the window."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise RefusedError(otherwise)


def require_known(fields: Json, known: Collection[str]) -> None:
    for name in fields:
        require(name in known, f"Unsupported parameter: '{name}'.")


def check_order(conversation: Conversation, resumes_a_reply: bool = False) -> None:
    """Hold the messages to the strictest order that any service or chat template asks for."""
    unanswered: list[str] = []
    previous_role = "system"
    for turn in conversation.turns:
        require(turn.role != "system", "A system message may only come first.")
        if turn.role == "tool":
            (call_id,) = turn.ids
            require(call_id in unanswered, f"The tool result {call_id!r} answers no call before it.")
            unanswered.remove(call_id)
        else:
            require(not unanswered, f"Tool calls without a result straight after them: {unanswered}.")
            require(turn.role != previous_role, f"Roles must alternate: two {turn.role} messages in a row.")
            if previous_role == "system":
                require(turn.role == "user", "The first message must be the user's.")
            unanswered = list(turn.ids)
        previous_role = turn.role
    require(not unanswered, f"Tool calls without a result straight after them: {unanswered}.")
    ends_well = previous_role in ("user", "tool") or resumes_a_reply
    require(ends_well, "The last message must be the user's or a tool result.")


def check_tool_names(conversation: Conversation) -> None:
    for name in conversation.tool_names:
        require(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII), f"Invalid tool name {name!r}.")
    require(len(set(conversation.tool_names)) == len(conversation.tool_names), "Tool names must be unique.")


def require_json_object(arguments: str) -> None:
    try:
        parsed = json.loads(arguments)
    except ValueError:
        parsed = None
    require(isinstance(parsed, dict), f"Tool call arguments are not a JSON object: {arguments!r}.")


def text_of(content: str | list[Json] | None) -> str:
    """The text of a message's content, which is a string or a list of parts."""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or () if "text" in part)


def without_breakpoints(value: Any) -> Any:
    """A value without its cache breakpoints, and with each lone text block as a string."""
    match value:
        case dict():
            return {key: without_breakpoints(item) for key, item in value.items() if key != "cache_control"}
        case [{"type": "text", "text": text}]:
            return text
        case list():
            return [without_breakpoints(item) for item in value]
    return value


def sign(*facts: object) -> str:
    """A signature that holds only for these same facts."""
    return base64.b64encode(hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).digest()).decode()


def pieces(text: str) -> list[str]:
    """A text cut into the deltas of a stream."""
    return [text[start : start + DELTA_CHARS] for start in range(0, len(text), DELTA_CHARS)]


def event_stream(events: Iterable[Json | str]) -> bytes:
    """Encode server-sent events; those with a "type" are named after it."""

    def encode(event: Json | str) -> str:
        if isinstance(event, str):
            return f"data: {event}\n\n"
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event)}\n\n"

    return "".join(map(encode, events)).encode()


def amazon_stream(events: Iterable[Json | str]) -> bytes:
    """Encode events as Bedrock does: each in base64, in a binary frame with two checksums."""
    fields = {b":event-type": b"chunk", b":content-type": b"application/json", b":message-type": b"event"}
    is_string = 7
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH", len(name), name, is_string, len(value)) + value
        for name, value in fields.items()
    )

    def with_checksum(data: bytes) -> bytes:
        return data + struct.pack(">I", zlib.crc32(data))

    def frame(event: Json | str) -> bytes:
        payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
        lengths = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
        return with_checksum(with_checksum(lengths) + headers + payload)

    return b"".join(map(frame, events))
