"""Reading a Gemini reply."""

import json
from typing import Literal

from luxe_core import Json, ProviderError, ReplyBuilder, Usage

_STOPS: dict[str, Literal["end", "length"]] = {"STOP": "end", "MAX_TOKENS": "length", "CONTINUATION": "length"}
_BAD_CALL = "The service could not read the tool call in your last reply, so nothing ran. Make it again, more simply."
# The reasons for which a reply is asked for again, and what the model is told.
_GARBLED_REPLIES = {
    "MALFORMED_FUNCTION_CALL": _BAD_CALL,
    "UNEXPECTED_TOOL_CALL": _BAD_CALL,
    "TOO_MANY_TOOL_CALLS": "Your last reply made too many tool calls, so none ran. Make fewer at a time.",
    "MALFORMED_RESPONSE": "",
    "MISSING_THOUGHT_SIGNATURE": "",
    "OTHER": "",
}


class GeminiStream:
    """Passes the events of one response on to a builder."""

    def __init__(self, reply: ReplyBuilder) -> None:
        self.continuation = ""  # if the service paused the reply, the token with which it goes on
        self._reply = reply
        self._last_token = ""

    def read(self, event: Json) -> None:
        reply = self._reply
        counts = event.get("usageMetadata", {})
        if "promptTokenCount" in counts:
            reply.usage = _usage(counts)
        feedback = event.get("promptFeedback", {})
        if reason := feedback.get("blockReason"):
            self._decline(reason, feedback.get("blockReasonMessage", ""))
        for candidate in event.get("candidates", ()):
            for part in candidate.get("content", {}).get("parts", ()):
                _read_part(part, reply)
            self._last_token = candidate.get("continuationToken") or self._last_token
            reason = candidate.get("finishReason")
            if reason and reason != "FINISH_REASON_UNSPECIFIED":
                self._finish(reason, candidate.get("finishMessage", ""))

    def _finish(self, reason: str, message: str) -> None:
        if reason in _GARBLED_REPLIES:
            advice = _GARBLED_REPLIES[reason]
            raise ProviderError(f"the service broke off its reply ({reason})", "garbled", advice=advice)
        if reason == "CONTINUATION":
            self.continuation = self._last_token
        if reason in _STOPS:
            self._reply.stop = _STOPS[reason]
        else:  # every other reason is one of Google's many filters
            self._decline(reason, message)

    def _decline(self, reason: str, message: str) -> None:
        self._reply.stop, self._reply.refusal = "refusal", f"Its reason: {reason}. {message}".strip()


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
