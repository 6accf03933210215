"""Reading a Messages reply."""

import json
from typing import Literal

from attrs import evolve

from luxe_core import Json, ReplyBuilder

# Stop reasons that are not an ordinary end.
_EARLY_STOPS: dict[str | None, Literal["end", "length", "refusal"]] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}
# The service's name for each count, and the field of `Usage` that holds it.
_USAGE_FIELDS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
}


class MessageStream:
    """Passes the events of one reply on to its builder."""

    def __init__(self, reply: ReplyBuilder) -> None:
        self._reply = reply

    def read(self, event: Json) -> None:
        reply = self._reply
        match event:
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                self._read_delta(delta, index)
            case {"type": "content_block_start", "index": index, "content_block": block}:
                self._read_block(block, index)
            case {"type": "message_start", "message": message}:
                self._read_usage(message.get("usage") or {})
            case {"type": "message_delta", "delta": delta}:
                self._read_usage(event.get("usage") or {})
                if reason := delta.get("stop_reason"):
                    reply.stop = _EARLY_STOPS.get(reason, "end")
            case {"type": "message_stop"}:
                reply.stop = reply.stop or "end"
            case {"type": "message", "content": blocks}:  # from a server that does not stream
                for index, block in enumerate(blocks):
                    self._read_block(block, index)
                self._read_usage(event.get("usage") or {})
                reply.stop = _EARLY_STOPS.get(event.get("stop_reason"), "end")

    def _read_usage(self, counts: Json) -> None:
        """Each count is a running total, and an event may leave any of them out."""
        given = {field: counts[name] for name, field in _USAGE_FIELDS.items() if counts.get(name)}
        self._reply.usage = evolve(self._reply.usage, **given)

    def _read_block(self, block: Json, index: int) -> None:
        match block:
            case {"type": "text", "text": text}:
                self._reply.text(text, index)
            case {"type": "thinking"}:
                self._reply.thinking(block.get("thinking", ""), index)
                self._reply.sign({"signature": block.get("signature", "")}, index)
            case {"type": "redacted_thinking", "data": data}:
                self._reply.sign({"redacted": data}, index)
            case {"type": "tool_use", "name": name}:
                arguments = json.dumps(block["input"]) if block.get("input") else ""
                self._reply.call(index, id=block.get("id", ""), name=name, arguments=arguments)

    def _read_delta(self, delta: Json, index: int) -> None:
        match delta:
            case {"type": "text_delta", "text": text}:
                self._reply.text(text, index)
            case {"type": "thinking_delta", "thinking": text}:
                self._reply.thinking(text, index)
            case {"type": "signature_delta", "signature": signature}:
                self._reply.sign({"signature": signature}, index)
            case {"type": "input_json_delta", "partial_json": arguments}:
                self._reply.call(index, arguments=arguments)
