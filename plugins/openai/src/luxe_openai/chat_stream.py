"""Reading a Chat Completions reply, in any service's dialect."""

import json
from typing import Literal

from luxe_core import Json, ProviderError, ReplyBuilder

from .wire import read_cost, read_usage

# Finish reasons that are not an ordinary end.
_EARLY_STOPS: dict[str, Literal["length", "refusal"]] = {
    "length": "length",
    "model_length": "length",
    "model_context_window_exceeded": "length",
    "content_filter": "refusal",
    "sensitive": "refusal",
}
# So is any reason with "error" in it, of which each gateway has its own.
_SERVICE_FAILURES = ("insufficient_system_resource", "abort")
_REASONING_FIELDS = ("reasoning_content", "reasoning")
# The types of OpenRouter's reasoning details that arrive in pieces, and the field in which each grows.
_GROWING_DETAILS = {"reasoning.text": "text", "reasoning.summary": "summary"}


class ChatStream:
    """Passes the events of one reply on to its builder."""

    def __init__(self, reply: ReplyBuilder, *, needs_finish_reason: bool) -> None:
        self.has_finish_reason = False
        self._reply, self._needs_finish_reason = reply, needs_finish_reason
        self._reasoning_details: list[Json] = []

    def read(self, event: Json) -> None:
        self._read_usage(event)
        for choice in event.get("choices") or ():
            self._read_choice(choice)
        if event.get("type") == "done" and not self._reply.stop and not self._needs_finish_reason:
            self._reply.stop = "end"

    def _read_usage(self, event: Json) -> None:
        groq_extras = event.get("x_groq") or {}
        if counts := event.get("usage") or groq_extras.get("usage"):
            self._reply.usage = read_usage(counts, "prompt_tokens", "completion_tokens")
            self._reply.cost = read_cost(counts)

    def _read_choice(self, choice: Json) -> None:
        # A server that does not stream sends one whole message in place of deltas.
        is_whole = "delta" not in choice
        delta = choice.get("delta") or choice.get("message") or {}
        self._read_reasoning(delta)
        self._read_content(delta.get("content") or "")
        if refusal := delta.get("refusal"):
            self._reply.refusal += refusal
            self._reply.stop = "refusal"
        for position, call in enumerate(delta.get("tool_calls") or ()):
            self._read_call(call, position if is_whole else call.get("index"))
        if reason := choice.get("finish_reason"):
            self._finish(reason)
            if self._reply.stop == "refusal" and not self._reply.refusal:
                self._reply.refusal = f"Its reason: {choice.get('native_finish_reason') or reason}."

    def _finish(self, reason: str) -> None:
        self.has_finish_reason = True
        if "error" in reason or reason in _SERVICE_FAILURES:
            raise ProviderError(f"the service broke off its reply ({reason})", "passing")
        if reason == "model_context_window_exceeded" and not self._reply.started:
            raise ProviderError(f"the request is too long ({reason})", "overflow")
        if reason in ("tool_calls", "function_call"):
            self._reply.promised_a_call = True
        if reason in _EARLY_STOPS:
            self._reply.stop = _EARLY_STOPS[reason]
        elif not self._reply.stop:
            self._reply.stop = "end"

    def _read_call(self, call: Json, index: int | None) -> None:
        function = call.get("function") or {}
        arguments = function.get("arguments") or ""
        google_extras = (call.get("extra_content") or {}).get("google", {})
        self._reply.call(
            index,
            id=call.get("id") or "",
            name=function.get("name") or "",
            arguments=arguments if isinstance(arguments, str) else json.dumps(arguments),
            signature=google_extras.get("thought_signature", ""),
        )

    def _read_content(self, content: str | list[Json]) -> None:
        if isinstance(content, str):
            self._reply.text(content)
            return
        # Mistral sends a list of chunks, some of which are reasoning.
        for chunk in content:
            self._reply.text(chunk.get("text", ""))
            for thought in chunk.get("thinking", ()):
                self._add_reasoning(thought.get("text", ""), "content")

    def _read_reasoning(self, delta: Json) -> None:
        for field in _REASONING_FIELDS:
            if delta.get(field):
                self._add_reasoning(delta[field], field)
                break  # some servers send the same text in both fields
        for detail in delta.get("reasoning_details") or ():
            self._add_reasoning_detail(detail)

    def _add_reasoning(self, text: str, field: str) -> None:
        """Show reasoning, and note the field that it came in, since it must go back in the same one."""
        self._reply.thinking(text)
        if not self._reasoning_details:
            self._reply.sign({"field": field})

    def _add_reasoning_detail(self, detail: Json) -> None:
        """Collect OpenRouter's details, which it streams in pieces and wants back whole."""
        previous = self._reasoning_details[-1] if self._reasoning_details else {}
        text_field = _GROWING_DETAILS.get(detail.get("type", ""))
        is_same_detail = all(previous.get(key) == detail.get(key) for key in ("type", "index"))
        if text_field and is_same_detail:
            text = (previous.get(text_field) or "") + (detail.get(text_field) or "")
            previous.update({key: value for key, value in detail.items() if value})
            previous[text_field] = text
        else:
            self._reasoning_details.append(detail)
        self._reply.sign({"field": "reasoning_details", "details": self._reasoning_details})
