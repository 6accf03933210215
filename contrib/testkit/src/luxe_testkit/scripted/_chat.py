"""OpenAI Chat Completions."""

import re
import time
from collections.abc import Iterator
from itertools import pairwise, takewhile

from ._steps import Failure, Json, Reply
from ._wire import Conversation, Exchange, Protocol, Turn, pieces, require, require_json_object, require_known, text_of

# OpenAI's parameters, then those that compatible services add.
_PARAMETERS = [
    "model",
    "messages",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "stream",
    "stream_options",
    "store",
    "n",
    "max_tokens",
    "max_completion_tokens",
    "temperature",
    "top_p",
    "stop",
    "seed",
    "response_format",
    "user",
    "reasoning_effort",
    "verbosity",
    "prompt_cache_key",
    "prompt_cache_retention",
    "metadata",
    "service_tier",
    "reasoning",
    "thinking",
    "chat_template_kwargs",
    "enable_thinking",
]
_SYSTEM_ROLES = ("system", "developer")
_LONGEST_ID = 40


def _turn(message: Json) -> Turn:
    role = "system" if message["role"] in _SYSTEM_ROLES else message["role"]
    if role == "tool":
        return Turn(role, text_of(message.get("content")), [message["tool_call_id"]])
    ids = [call["id"] for call in message.get("tool_calls") or ()]
    return Turn(role, text_of(message.get("content")), ids)


def _read(body: Json) -> Conversation:
    turns = [_turn(message) for message in body["messages"]]
    system = [turn.text for turn in takewhile(lambda turn: turn.role == "system", turns)]
    names = [tool["function"]["name"] for tool in body.get("tools") or ()]
    allows_tools = bool(names) and body.get("tool_choice") != "none"
    return Conversation("\n".join(system), turns[len(system) :], names, allows_tools, body["messages"])


def _check(body: Json, model: str) -> None:
    require_known(body, _PARAMETERS)
    require(body.get("tools") != [], "Invalid 'tools': empty array.")
    require("tools" in body or "tool_choice" not in body, "'tool_choice' is only allowed when 'tools' are specified.")
    for earlier, later in pairwise(body["messages"]):
        require((earlier["role"], later["role"]) != ("tool", "user"), "Unexpected role 'user' after role 'tool'.")
    for message in body["messages"]:
        _check_message(message)


def _check_message(message: Json) -> None:
    role, content, calls = message["role"], message.get("content"), message.get("tool_calls")
    require(calls != [], "Invalid 'tool_calls': empty array.")
    require(content or calls or role == "tool", f"A {role} message must have content.")
    if isinstance(content, list):
        for part in content:
            require(part.get("text") != "", "Text content parts must be non-empty.")
            if part["type"] == "image_url":
                require(role == "user", "Images are only allowed in user messages.")
    for call in calls or ():
        require(0 < len(call["id"]) <= _LONGEST_ID, f"Invalid tool call id {call['id']!r}: bad length.")
        require_json_object(call["function"]["arguments"])


def _finish_reason(reply: Reply) -> str:
    if reply.cut:
        return "length"
    return "tool_calls" if reply.tool_calls or reply.lost_call else "stop"


def _respond(exchange: Exchange) -> Json:
    reply = exchange.reply
    message: Json = {"role": "assistant", "content": reply.text or None}
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
    if reply.refusal is not None:
        message["refusal"] = reply.refusal
    if reply.tool_calls:
        message["tool_calls"] = [
            {
                "id": f"call_{exchange.serial}_{index}",
                "type": "function",
                "function": {"name": call.name, "arguments": call.text},
            }
            for index, call in enumerate(reply.tool_calls)
        ]
    return {
        "id": f"chatcmpl-{exchange.serial}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": exchange.model,
        "choices": [{"index": 0, "message": message, "finish_reason": _finish_reason(reply)}],
        "usage": {
            "prompt_tokens": exchange.input_tokens,
            "prompt_tokens_details": {
                "cached_tokens": reply.cache_read_tokens,
                "cache_write_tokens": reply.cache_write_tokens,
            },
            "completion_tokens": reply.output_tokens,
            "total_tokens": exchange.input_tokens + reply.output_tokens,
            **({} if reply.cost is None else {"cost": reply.cost}),
        },
    }


def _stream(exchange: Exchange) -> Iterator[Json | str]:
    completion = _respond(exchange)
    envelope = {**completion, "object": "chat.completion.chunk", "usage": None}
    (choice,) = completion["choices"]

    def chunk(delta: Json, finish_reason: str | None = None) -> Json:
        return {**envelope, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    yield chunk({"role": "assistant", "content": ""})
    for field in ("reasoning_content", "content", "refusal"):
        for piece in pieces(choice["message"].get(field) or ""):
            yield chunk({field: piece})
    for index, call in enumerate(choice["message"].get("tool_calls", ())):
        function = call["function"]
        yield chunk({"tool_calls": [{**call, "index": index, "function": {**function, "arguments": ""}}]})
        for piece in pieces(function["arguments"]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, choice["finish_reason"])
    yield {**envelope, "choices": [], "usage": completion["usage"]}
    yield "[DONE]"


def error(failure: Failure) -> Json:
    kind = "server_error" if failure.status >= 500 else "invalid_request_error"
    return {"error": {"message": failure.message, "type": kind, "param": failure.param, "code": failure.code}}


def _overflow(tokens: int, window: int) -> Failure:
    message = (
        f"This model's maximum context length is {window} tokens. However, your messages resulted in "
        f"{tokens} tokens. Please reduce the length of the messages."
    )
    return Failure(400, message, code="context_length_exceeded")


CHAT = Protocol(
    "openai-completions", re.compile(r"/chat/completions$"), _read, _check, _respond, _stream, error, _overflow
)
