"""Putting a reply together from a stream, the same way for every provider."""

from collections.abc import Callable, Hashable, Iterator
from typing import Literal

from attrs import Factory, define

from ..basics.data import Json, parse_json
from ..basics.errors import ProviderError
from .events import TextDelta, ThinkingDelta
from .messages import AssistantMessage, Part, Reasoning, Text, ToolCall, Usage

_DECLINED = Text("(The model declined to answer.)")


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
    service says that the reply is whole: without it the stream counts as cut, and is tried again.
    """

    def __init__(self, emit: Callable[[TextDelta | ThinkingDelta], None]) -> None:
        self.usage = Usage()
        self.stop: Literal["end", "length", "refusal"] | None = None
        self._emit = emit
        self._drafts: list[_Draft] = []
        self._open: dict[tuple[type, Hashable], _Draft] = {}

    def _draft(self, kind: type, key: Hashable) -> _Draft:
        if (kind, key) not in self._open:
            self._drafts.append(draft := _Draft(kind))
            self._open[kind, key] = draft
        return self._open[kind, key]

    def text(self, delta: str, key: Hashable = None) -> None:
        """Add to the reply's text."""
        if delta:
            self._draft(Text, key).pieces.append(delta)
            self._emit(TextDelta(delta))

    def thinking(self, delta: str, key: Hashable = None) -> None:
        """Add to the model's thinking."""
        if delta:
            self._draft(Reasoning, key).pieces.append(delta)
            self._emit(ThinkingDelta(delta))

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

    @property
    def started(self) -> bool:
        """Whether anything has arrived."""
        return bool(self._drafts)

    @property
    def text_so_far(self) -> str:
        return "".join(draft.text for draft in self._drafts if draft.kind is Text)

    def finish(self, origin: str) -> AssistantMessage:
        """The whole reply. Raises a `ProviderError` that is retried if it is cut or empty."""
        if self.stop is None:
            raise ProviderError("the reply broke off before its end", "garbled")
        parts = tuple(self._parts())
        if all(isinstance(part, Reasoning) for part in parts):
            if self.stop == "length":
                raise ProviderError("the reply reached the output limit before it said anything", "garbled")
            if self.stop == "end":
                raise ProviderError("the reply was empty", "garbled")
            parts = (_DECLINED,)
        return AssistantMessage(parts, origin, self.usage, self.stop)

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
