"""Putting a reply together from a stream, the same way for every provider."""

import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Literal

from attrs import Factory, define

from ..basics.data import Json, parse_json
from ..basics.errors import ProviderError
from .events import CallDelta, TextDelta, ThinkingDelta
from .messages import AssistantMessage, Part, Reasoning, Text, ToolCall, Usage
from .streamed_text import RepeatWatch, ThinkingSplitter

_DECLINED = Text("(The model declined to answer.)")
_STUCK = "Your last reply repeated one phrase without end, so it was discarded. Take the next step another way."
_TAGGED_THINKING = "tagged"  # the key of the thinking that arrives inside the text
# How many characters of one repeated phrase show that a model is stuck. A file of data may hold far more than prose.
_MOST_REPEATED_PROSE, _MOST_REPEATED_ARGUMENTS = 32_000, 1_000_000


@define
class _Draft:
    """A part of the reply that is still arriving. `kind` is the class that it will become."""

    kind: type
    pieces: list[str] = Factory(list)
    signed: Json | None = None
    id: str = ""
    name: str = ""
    signature: str = ""

    @property
    def text(self) -> str:
        # A delta may end between the two halves of a surrogate pair.
        return "".join(self.pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def is_followed_by(self, id: str, name: str) -> bool:
        """Whether a delta with this id and name opens another call. Some servers repeat either in each delta."""
        if not self.name or not (id or name):
            return False
        if id and id == self.id:
            return False
        has_another_id = bool(id and self.id)
        if name and (name != self.name or has_another_id):
            return True
        return self._has_whole_arguments()

    def _has_whole_arguments(self) -> bool:
        if not self.pieces or not self.pieces[-1].rstrip().endswith("}"):
            return False
        return parse_json(self.text) is not None

    @property
    def is_filler(self) -> bool:
        """Some servers send a call with neither a name nor arguments."""
        return self.kind is ToolCall and not self.name and not self.pieces


class ReplyBuilder:
    """What a provider streams a reply into.

    `key` tells blocks apart, such as by their index. Set `usage` as it is reported, and `stop` once the
    service says that the reply is whole: without it the stream counts as cut, and is tried again. The other
    attributes are for the services that report them.
    """

    def __init__(
        self,
        emit: Callable[[TextDelta | ThinkingDelta | CallDelta], None],
        bill: Callable[["ReplyBuilder"], None] = lambda reply: None,
        thinking_tags: Mapping[str, str] | None = None,
    ) -> None:
        self.usage = Usage()
        self.stop: Literal["end", "length", "refusal"] | None = None
        self.asked_model = True  # a provider that made the reply itself clears this, so that no request is counted
        self.refusal = ""  # why the service declined
        self.promised_a_call = False  # the service gave a tool call as its reason for stopping
        self.cost: float | None = None  # in dollars; it outranks the model's price
        self.long_cache_writes = 0  # the part of `usage.cache_write` that has the longer lifetime
        self.last_grew = time.monotonic()  # when something was last added
        self._emit, self._bill = emit, bill
        self._thinking_tags = thinking_tags or {}
        self._splitter = ThinkingSplitter(self._thinking_tags)
        self._text_key: Hashable = None
        self._calls_are_previewed = False
        self._prose, self._arguments = RepeatWatch(_MOST_REPEATED_PROSE), RepeatWatch(_MOST_REPEATED_ARGUMENTS)
        self._drafts: list[_Draft] = []
        self._open: dict[tuple[type, Hashable], _Draft] = {}

    def _draft(self, kind: type, key: Hashable) -> _Draft:
        if (kind, key) not in self._open:
            self._drafts.append(draft := _Draft(kind))
            self._open[kind, key] = draft
        return self._open[kind, key]

    def text(self, delta: str, key: Hashable = None) -> None:
        """Add to the reply's text."""
        self._text_key = key
        for is_thinking, text in self._splitter.feed(delta):
            self._add_split_text(is_thinking, text)

    def _add_split_text(self, is_thinking: bool, text: str) -> None:
        if text and is_thinking:
            opening = self._splitter.opening
            self.thinking(text, _TAGGED_THINKING)
            self.sign({"tags": [opening, self._thinking_tags[opening]]}, _TAGGED_THINKING)
        elif text:
            self._draft(Text, self._text_key).pieces.append(text)
            self._emit(TextDelta(text))
            self._grew(self._prose, text)

    def thinking(self, delta: str, key: Hashable = None) -> None:
        """Add to the model's thinking."""
        if delta:
            self._draft(Reasoning, key).pieces.append(delta)
            self._emit(ThinkingDelta(delta))
            self._grew(self._prose, delta)

    def sign(self, signed: Json, key: Hashable = None) -> None:
        """Keep what must be sent back with a block of thinking."""
        self._draft(Reasoning, key).signed = signed

    def call(self, key: Hashable, *, id: str = "", name: str = "", arguments: str = "", signature: str = "") -> None:
        """Add to a tool call. A new id, or a name after whole arguments, starts another under the same key."""
        if id and not name and (known := [draft for draft in self._drafts if draft.id == id]):
            self._open[ToolCall, key] = known[-1]
        elif self._draft(ToolCall, key).is_followed_by(id, name):
            del self._open[ToolCall, key]
        draft = self._draft(ToolCall, key)
        draft.id = draft.id or id
        draft.name = draft.name or name
        draft.signature = draft.signature or signature
        if arguments:
            draft.pieces.append(arguments)
            if not self._calls_are_previewed:
                self._show_arguments(draft.name, arguments)

    def preview_call(self, name: str, delta: str) -> None:
        """Show a piece of a call's arguments, if the whole of them will be given to `call` later."""
        self._calls_are_previewed = True
        self._show_arguments(name, delta)

    def _show_arguments(self, name: str, delta: str) -> None:
        if delta:
            self._emit(CallDelta(name, delta))
            self._grew(self._arguments, delta)

    def _grew(self, watch: RepeatWatch, delta: str) -> None:
        self.last_grew = time.monotonic()
        if watch.is_stuck_after(delta):
            raise ProviderError("the model repeated one phrase without end", "garbled", advice=_STUCK)

    def resume(self) -> None:
        """The service paused the reply, and the rest will come from another request. The last one is billed now."""
        self._bill(self)
        self.usage, self.stop, self.cost, self.long_cache_writes = Usage(), None, None, 0

    @property
    def started(self) -> bool:
        """Whether anything has arrived."""
        return bool(self._drafts)

    @property
    def text_so_far(self) -> str:
        return "".join(draft.text for draft in self._drafts if draft.kind is Text)

    @property
    def parts(self) -> tuple[Part, ...]:
        """The reply so far."""
        return tuple(self._parts())

    def finish(self, origin: str) -> AssistantMessage:
        """The whole reply. Raises a `ProviderError` that is retried if its stream was cut."""
        if self.stop is None:
            raise ProviderError("the reply broke off before its end", "garbled")
        self._add_split_text(*self._splitter.flush())
        parts = self.parts
        if self.stop == "refusal" and all(isinstance(part, Reasoning) for part in parts):
            parts = (_DECLINED,)
        return AssistantMessage(parts, origin, self.usage, self.stop, self.refusal)

    def _parts(self) -> Iterator[Part]:
        drafts = [draft for draft in self._drafts if not draft.is_filler]
        for draft in drafts:
            text = draft.text
            if draft.kind is Reasoning:
                yield Reasoning(text, draft.signed)
            elif draft.kind is Text and text.strip():
                yield Text(text)
            elif draft.kind is ToolCall and self.stop != "refusal":
                may_be_cut = self.stop == "length" and draft is drafts[-1]
                name = draft.name or "unnamed"
                yield ToolCall.parse(name, text, id=draft.id, signature=draft.signature, may_be_cut=may_be_cut)
