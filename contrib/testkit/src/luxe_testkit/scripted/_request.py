"""A recorded request, read the same way whichever protocol it used."""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from ._chat import CHAT
from ._gemini import GEMINI
from ._messages import MESSAGES
from ._responses import RESPONSES
from ._steps import Json
from ._wire import Conversation, Protocol, without_breakpoints

_PROTOCOLS = (CHAT, RESPONSES, MESSAGES, GEMINI)


@dataclass
class Request:
    """One HTTP request. Times are `time.monotonic()` seconds."""

    method: str
    path: str
    raw: bytes = field(repr=False)
    arrived: float  # the last byte of the body was read
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)  # with names in lower case
    query: Mapping[str, str] = field(default_factory=dict)
    answered: float = 0.0  # the response was handed to the socket
    scripted: bool = False  # the script answered it: it was not refused, nor a side request

    @cached_property
    def body(self) -> Json:
        """The parsed body; empty unless it is a JSON object."""
        with contextlib.suppress(ValueError):
            if isinstance(parsed := json.loads(self.raw), dict):
                return parsed
        return {}

    @property
    def protocol(self) -> Protocol | None:
        """None unless this asks a model for a reply."""
        if self.method != "POST":
            return None
        return next((protocol for protocol in _PROTOCOLS if protocol.path.search(self.path)), None)

    @cached_property
    def conversation(self) -> Conversation:
        if self.protocol is None:
            raise ValueError(f"{self.method} {self.path} is not a request to a model")
        return self.protocol.read(self.body)

    @property
    def model(self) -> str:
        in_path = GEMINI.path.search(self.path)
        return in_path["model"] if in_path else str(self.body.get("model", ""))

    @property
    def streams(self) -> bool:
        in_path = GEMINI.path.search(self.path)
        return bool(in_path["stream"] if in_path else self.body.get("stream"))

    @property
    def system(self) -> str:
        return self.conversation.system

    @property
    def tool_names(self) -> list[str]:
        return self.conversation.tool_names

    @property
    def allows_tools(self) -> bool:
        """Whether tools are offered and the model may call them."""
        return self.conversation.allows_tools

    @property
    def results(self) -> list[str]:
        """The text of every tool result, in order."""
        return [turn.text for turn in self.conversation.turns if turn.role == "tool"]

    @property
    def last(self) -> str:
        """The text of the last message, the user's or a tool result, with any of Luxe's notes that follow it."""
        *earlier, last = self.conversation.turns
        if last.role == "user" and last.text.startswith("<luxe-note>"):
            results = [turn for turn in earlier[-2:] if turn.role == "tool"]  # a one-line reply may stand between
            if results:
                return f"{results[-1].text}\n\n{last.text}"
        return last.text

    @property
    def text(self) -> str:
        """The text of every message and tool result, without the system prompt."""
        return "\n".join(turn.text for turn in self.conversation.turns)

    def extends(self, earlier: Self) -> bool:
        """Whether this is `earlier` plus a tail, so that a cached prefix holds."""
        earlier_history = earlier.conversation.history
        start_of_history = self.conversation.history[: len(earlier_history)]
        same_tools = without_breakpoints(self.body.get("tools")) == without_breakpoints(earlier.body.get("tools"))
        same_start = without_breakpoints(start_of_history) == without_breakpoints(earlier_history)
        return self.system == earlier.system and same_tools and same_start

    def forget_body(self) -> None:
        self.raw, self.headers = b"", {}
        for cached in ("body", "conversation"):
            vars(self).pop(cached, None)
