"""Reading a Messages reply."""

import json
from collections.abc import Hashable
from typing import Literal

from attrs import evolve

from luxe_core import Json, ProviderError, ReplyBuilder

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
    """Passes the events of one response on to a builder. Blocks are numbered afresh after each of the `pauses`."""

    def __init__(self, reply: ReplyBuilder, pauses: int) -> None:
        self.is_paused = False
        self._reply, self._pauses = reply, pauses

    def read(self, event: Json) -> None:
        reply = self._reply
        match event:
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                self._read_delta(delta, (self._pauses, index))
            case {"type": "content_block_start", "index": index, "content_block": block}:
                self._read_block(block, (self._pauses, index))
            case {"type": "message_start", "message": message}:
                self._read_usage(message.get("usage") or {})
            case {"type": "message_delta", "delta": delta}:
                self._read_usage(event.get("usage") or {})
                if delta.get("stop_reason"):
                    self._read_stop(delta)
            case {"type": "message_stop"}:
                reply.stop = reply.stop or "end"
            case {"type": "message", "content": blocks}:  # from a server that does not stream
                for index, block in enumerate(blocks):
                    self._read_block(block, (self._pauses, index))
                self._read_usage(event.get("usage") or {})
                self._read_stop(event)

    def _read_stop(self, fields: Json) -> None:
        reply, reason = self._reply, fields.get("stop_reason")
        if reason == "schema_enforcement_failed":  # its calls must not be run
            raise ProviderError(f"the service broke off its reply ({reason})", "garbled")
        reply.stop = _EARLY_STOPS.get(reason, "end")
        reply.promised_a_call = reason == "tool_use"
        self.is_paused = reason == "pause_turn"
        if reason == "refusal":
            details = fields.get("stop_details") or {}
            if why := [details[name] for name in ("category", "explanation") if details.get(name)]:
                reply.refusal = f"Its reason: {': '.join(why)}"

    def _read_usage(self, counts: Json) -> None:
        """Each count is a running total, and an event may leave any of them out."""
        given = {field: counts[name] for name, field in _USAGE_FIELDS.items() if counts.get(name)}
        self._reply.usage = evolve(self._reply.usage, **given)
        if hour_writes := (counts.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"):
            self._reply.long_cache_writes = hour_writes

    def _read_block(self, block: Json, index: Hashable) -> None:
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

    def _read_delta(self, delta: Json, index: Hashable) -> None:
        match delta:
            case {"type": "text_delta", "text": text}:
                self._reply.text(text, index)
            case {"type": "thinking_delta", "thinking": text}:
                self._reply.thinking(text, index)
            case {"type": "signature_delta", "signature": signature}:
                self._reply.sign({"signature": signature}, index)
            case {"type": "input_json_delta", "partial_json": arguments}:
                self._reply.call(index, arguments=arguments)
