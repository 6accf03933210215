"""Masking the model's own words. It can hold a secret that it made up, or pieced together, or was shown elsewhere."""

from collections.abc import Callable, Iterator
from typing import Any

from attrs import evolve

from ..spec.events import CallDelta, TextDelta, ThinkingDelta
from ..spec.messages import AssistantMessage, Part, Reasoning, ToolCall
from ..system.secrets import Secrets

Delta = TextDelta | ThinkingDelta | CallDelta


def masked_reply(secrets: Secrets, reply: AssistantMessage) -> AssistantMessage:
    """The reply as it is kept and shown. Its calls still run as the model made them."""
    parts = tuple(_masked_part(secrets, part) for part in reply.parts)
    return reply if parts == reply.parts else evolve(reply, parts=parts)


def masked_call(secrets: Secrets, call: ToolCall) -> ToolCall:
    arguments = secrets.mask_json(call.arguments)
    return call if arguments == call.arguments else evolve(call, arguments=arguments)


def _masked_part(secrets: Secrets, part: Part) -> Part:
    if isinstance(part, ToolCall):
        return masked_call(secrets, part)
    if isinstance(part, Reasoning) and part.signed:  # its service would refuse it if it changed
        return part
    return evolve(part, text=secrets.mask_verbatim(part.text))


def strings_in(value: Any) -> Iterator[str]:
    """Each string in parsed JSON."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


class MaskedDeltas:
    """Passes on a reply as it streams. What may be the start of a secret waits for the next piece."""

    def __init__(self, secrets: Secrets, emit: Callable[[Delta], None]) -> None:
        self._secrets, self._emit = secrets, emit
        self._waiting: Delta | None = None

    def add(self, delta: Delta) -> None:
        if self._waiting and evolve(self._waiting, text=delta.text) != delta:  # another part of the reply begins
            self.flush()
        text = self._waiting.text + delta.text if self._waiting else delta.text
        ready, rest = self._secrets.mask_so_far(text)
        self._waiting = evolve(delta, text=rest) if rest else None
        if ready == delta.text:
            self._emit(delta)
        elif ready:
            self._emit(evolve(delta, text=ready))

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, None
        if waiting:
            self._emit(evolve(waiting, text=self._secrets.mask_verbatim(waiting.text)))
