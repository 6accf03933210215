"""Reading a Gemini reply."""

import json
from typing import Literal

from luxe_core import Json, ProviderError, ReplyBuilder, Usage

_STOPS: dict[str, Literal["end", "length"]] = {"STOP": "end", "MAX_TOKENS": "length", "CONTINUATION": "length"}
_GARBLED_REPLIES = (
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "MISSING_THOUGHT_SIGNATURE",
    "OTHER",
    "TOO_MANY_TOOL_CALLS",
    "UNEXPECTED_TOOL_CALL",
)


def read_event(event: Json, reply: ReplyBuilder) -> None:
    """Pass one event of a reply on to its builder."""
    counts = event.get("usageMetadata", {})
    if "promptTokenCount" in counts:
        reply.usage = _usage(counts)
    if event.get("promptFeedback", {}).get("blockReason"):
        reply.stop = "refusal"
    for candidate in event.get("candidates", ()):
        for part in candidate.get("content", {}).get("parts", ()):
            _read_part(part, reply)
        reason = candidate.get("finishReason")
        if reason in _GARBLED_REPLIES:
            raise ProviderError(f"the service broke off its reply ({reason})", "garbled")
        if reason and reason != "FINISH_REASON_UNSPECIFIED":
            reply.stop = _STOPS.get(reason, "refusal")  # every other reason is one of Google's many filters


def _usage(counts: Json) -> Usage:
    cache_read = counts.get("cachedContentTokenCount", 0)
    output = counts.get("candidatesTokenCount", 0) + counts.get("thoughtsTokenCount", 0)
    return Usage(counts["promptTokenCount"] - cache_read, output, cache_read)


def _read_part(part: Json, reply: ReplyBuilder) -> None:
    signature = part.get("thoughtSignature", "")
    if call := part.get("functionCall"):
        new_key = object()  # calls arrive whole, so none continues another
        arguments = json.dumps(call.get("args") or {})
        reply.call(new_key, id=call.get("id", ""), name=call.get("name", ""), arguments=arguments, signature=signature)
        return
    if part.get("thought"):
        reply.thinking(part.get("text", ""))
    else:
        reply.text(part.get("text", ""))
    if signature:
        reply.sign({"thoughtSignature": signature})
