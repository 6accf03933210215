"""The conversation as the model sees it. Whatever is added, it stays a request that every service takes."""

from collections.abc import Callable, Iterator, Sequence

from attrs import evolve

from ..basics.data import unstructure
from ..spec.messages import (
    AssistantMessage,
    Message,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
    UserMessage,
    estimate_tokens,
    portable_id,
    text_tokens,
)
from ..spec.tools import ToolSpec

UNFINISHED = "Interrupted before it finished. It may have run in part: check before you repeat it."
# Some servers refuse a user message that follows anything but a reply.
_BRIDGE = AssistantMessage((Text("(The turn ended here.)"),))


def _fit_for(model: str, messages: Sequence[Message], start: int) -> Iterator[Message]:
    """The messages from `start` on. Other models' rounds lose their reasoning, and get ids that any service takes."""
    earlier = (messages[index] for index in reversed(range(start)))
    origin = next((message.origin for message in earlier if isinstance(message, AssistantMessage)), model)
    for message in messages[start:]:
        if isinstance(message, AssistantMessage):
            origin = message.origin
        if origin == model or isinstance(message, UserMessage):
            yield message
        elif isinstance(message, ToolResult):
            yield evolve(message, call_id=portable_id(message.call_id))
        else:
            yield evolve(message, parts=tuple(map(_with_portable_id, message.unsigned().parts)))


def _with_portable_id(part: Part) -> Part:
    return evolve(part, id=portable_id(part.id)) if isinstance(part, ToolCall) else part


class History:
    """The system prompt, the tools and the messages. It only grows, until it is compacted."""

    def __init__(self) -> None:
        self.system = ""
        self.tools: Sequence[ToolSpec] = ()
        self.fixed_tokens = 0  # what the system prompt and the tools take
        self._encoded_for: object = None
        self._encoded_messages: list[Message] = []
        self._encodings: list[bytes] = []
        self._reset()

    def _reset(self) -> None:
        self.messages: list[Message] = []
        self.call_ids: set[str] = set()
        self.open_calls: list[ToolCall] = []  # the last reply's calls that have no result yet
        self._estimate = self.fixed_tokens
        self._correction = 0  # how far the provider's last count was from the estimate

    def set_brief(self, system: str, tools: Sequence[ToolSpec]) -> None:
        fixed_tokens = text_tokens(f"{system}{unstructure(tuple(tools))}")
        self._estimate += fixed_tokens - self.fixed_tokens
        self.system, self.tools, self.fixed_tokens = system, tools, fixed_tokens

    @property
    def tokens(self) -> int:
        """The size of the context: the provider's last count, and an estimate of what came after."""
        return self._estimate + self._correction

    def add(self, message: Message) -> None:
        """Append, first answering any call that was left without a result."""
        if isinstance(message, ToolResult):
            if answered := [call for call in self.open_calls if call.id == message.call_id]:
                self.open_calls.remove(answered[0])
                self._append(message)
            return
        for call in self.open_calls:
            self._append(ToolResult(call.id, call.name, UNFINISHED, is_error=True))
        self.open_calls = []
        after_reply = not self.messages or isinstance(self.messages[-1], AssistantMessage)
        if isinstance(message, UserMessage):
            if not after_reply:
                self._append(_BRIDGE)
            self._append(message)
            return
        if after_reply:
            self._append(UserMessage("Go on."))
        self._append(message)
        self.open_calls = message.calls
        self.call_ids.update(call.id for call in self.open_calls)
        # A count far below the text's size comes from a server that cut the prompt, or counts nothing.
        if message.usage.total * 2 > self._estimate:
            self._correction = message.usage.total - self._estimate

    def _append(self, message: Message) -> None:
        self.messages.append(message)
        self._estimate += estimate_tokens(message)

    def add_note(self, text: str) -> None:
        """Fold a note into the last message, which has not been sent yet."""
        if self.messages and not isinstance(last := self.messages[-1], AssistantMessage):
            self.messages[-1] = evolve(last, notes=(*last.notes, text))
            self._estimate += text_tokens(text)

    def compact(self, summary: str, kept: int) -> None:
        """Start again from a summary. Signatures cover the old prefix, and counts measured it, so both go."""
        tail = self.messages[max(0, len(self.messages) - kept) :] if kept else []
        self._reset()
        self.add(UserMessage(summary))
        for message in tail:
            if isinstance(message, AssistantMessage):
                parts = (Reasoning(part.text) if isinstance(part, Reasoning) else part for part in message.parts)
                message = AssistantMessage(tuple(parts), message.origin, stop=message.stop)
            self.add(message)

    def encoded(
        self, model: str, messages: Sequence[Message], encode: Callable[[Message], bytes], dialect: object
    ) -> list[bytes]:
        """Each message's wire form. Only what follows the prefix shared with the last request is encoded anew."""
        shared = _shared_prefix(self._encoded_messages, messages) if self._encoded_for == (model, dialect) else 0
        fresh = [encode(message) for message in _fit_for(model, messages, shared)]
        self._encodings[shared:] = fresh
        self._encoded_for, self._encoded_messages = (model, dialect), list(messages)
        return self._encodings[:]


def _shared_prefix(old: Sequence[Message], new: Sequence[Message]) -> int:
    """How many messages at the start of both are the same. Nearly all are the very same objects."""
    for index, (before, now) in enumerate(zip(old, new, strict=False)):
        if before is not now and before != now:
            return index
    return min(len(old), len(new))
