"""Reading a Responses reply."""

import json
from collections.abc import Hashable
from typing import Literal

from luxe_core import Json, ReplyBuilder, Request

from .wire import read_cost, read_usage

CLOSING_EVENTS = ("response.completed", "response.incomplete")
CALL_ITEMS = ("function_call", "custom_tool_call")


class ResponsesStream:
    """Passes the events of one reply on to its builder.

    Text and reasoning are taken from deltas, so that they show as they arrive. Calls and encrypted reasoning are taken
    from whole items, and a call's deltas only show progress.
    """

    def __init__(self, request: Request, reply: ReplyBuilder) -> None:
        self._http = request.session.app.http
        self._reply = reply
        self._call_ids: set[str] = set()
        self._has_reasoning_item = False
        self._text_was_streamed = False
        self._call_names: dict[Hashable, str] = {}

    def read(self, event: Json) -> None:
        reply = self._reply
        key = _item_key(event)
        match event:
            case {"type": "response.output_text.delta", "delta": text}:
                self._text_was_streamed = True
                reply.text(text, key)
            case {"type": "response.refusal.delta", "delta": text}:
                self._text_was_streamed = True
                reply.refusal += text
            case {"type": "response.output_item.added", "item": {"name": name}}:
                self._call_names[key] = name
            case {"type": "response.function_call_arguments.delta" | "response.custom_tool_call_input.delta"}:
                reply.preview_call(self._call_names.get(key, ""), event.get("delta", ""))
            case {"type": "response.reasoning_summary_text.delta" | "response.reasoning_text.delta", "delta": text}:
                reply.thinking(text, key)
            case {"type": "response.reasoning_summary_part.added", "summary_index": index} if index:
                reply.thinking("\n\n", key)
            case {"type": "response.output_item.added", "item": {"type": "message", "phase": str(phase)}}:
                reply.sign({"phase": phase}, ("phase", key))
            case {"type": "response.output_item.done", "item": item}:
                self._read_item(item, key)
            case {"type": "response.failed", "response": response}:
                raise self._http.error(200, json.dumps({"error": response.get("error") or "the response failed"}))
            case {"type": "response.completed" | "response.incomplete", "response": response}:
                self._read_whole_response(response)
            case {"object": "response"}:  # from a server that does not stream
                self._read_whole_response(event)

    def _read_item(self, item: Json, key: Hashable) -> None:
        if item.get("type") in CALL_ITEMS:
            self._read_call(item)
        elif item.get("type") == "reasoning":
            self._read_reasoning(item, key)

    def _read_call(self, item: Json) -> None:
        call_id = item.get("call_id") or item.get("id", "")
        if call_id in self._call_ids:  # the closing event repeats each call
            return
        self._call_ids.add(call_id)
        arguments = item.get("arguments") or ""
        if item["type"] == "custom_tool_call":
            arguments = json.dumps({"input": item.get("input", "")})
            if item.get("status") == "incomplete":  # left unclosed, so that it is never run
                arguments = arguments.removesuffix('"}')
        self._reply.call(call_id, id=call_id, name=item.get("name", ""), arguments=arguments)

    def _read_reasoning(self, item: Json, key: Hashable) -> None:
        # An item with only an id cannot be sent back: it refers to a stored one, and nothing is stored.
        if item.get("encrypted_content") or item.get("content"):
            self._has_reasoning_item = True
            self._reply.sign({field: value for field, value in item.items() if field != "status"}, key)

    def _read_whole_response(self, response: Json) -> None:
        """Take the usage, the reason for stopping, and whatever the stream left out."""
        reasoning_was_streamed = self._has_reasoning_item
        for index, item in enumerate(response.get("output") or ()):
            if item["type"] == "message" and not self._text_was_streamed:
                for part in item["content"]:
                    self._reply.text(part.get("text") or "", index)
                    self._reply.refusal += part.get("refusal") or ""
            elif item["type"] == "reasoning" and not reasoning_was_streamed:
                self._read_reasoning(item, index)
            elif item["type"] in CALL_ITEMS:
                self._read_call(item)
        counts = response.get("usage") or {}
        self._reply.usage, self._reply.cost = read_usage(counts, "input_tokens", "output_tokens"), read_cost(counts)
        self._reply.stop = "refusal" if self._reply.refusal else _stop_of(response)
        if self._reply.stop == "refusal" and not self._reply.refusal:
            self._reply.refusal = "Its reason: content_filter."


def _item_key(event: Json) -> Hashable:
    """Which item of the reply an event belongs to.

    The index is the better guide, since some gateways change an item's id with each event. llama.cpp sends no index.
    """
    key: Hashable = event.get("output_index")
    if key is None:
        key = event.get("item_id") or event.get("item", {}).get("id")
    return key


def _stop_of(response: Json) -> Literal["end", "length", "refusal"]:
    if response.get("status") != "incomplete":
        return "end"
    reason = (response.get("incomplete_details") or {}).get("reason")
    return "refusal" if reason == "content_filter" else "length"
