"""Anthropic Messages."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

from ._steps import Failure, Json, Reply
from ._wire import (
    Conversation,
    Exchange,
    Protocol,
    Turn,
    pieces,
    require,
    require_known,
    sign,
    text_of,
    without_breakpoints,
)

_PARAMETERS = [
    "model",
    "messages",
    "system",
    "max_tokens",
    "tools",
    "tool_choice",
    "stream",
    "thinking",
    "output_config",
    "temperature",
    "top_p",
    "top_k",
    "stop_sequences",
    "metadata",
    "service_tier",
    "cache_control",
    "anthropic_version",
]
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_MOST_BREAKPOINTS = 4
_SMALLEST_BUDGET = 1024


def blocks_of(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _turns(message: Json) -> Iterator[Turn]:
    blocks = blocks_of(message["content"])
    results = [block for block in blocks if block["type"] == "tool_result"]
    for result in results:
        yield Turn("tool", text_of(result.get("content")), [result["tool_use_id"]])
    if len(results) < len(blocks):
        yield Turn(message["role"], text_of(blocks), [block["id"] for block in blocks if block["type"] == "tool_use"])


def _read(body: Json) -> Conversation:
    turns = [turn for message in body["messages"] for turn in _turns(message)]
    names = [tool["name"] for tool in body.get("tools") or ()]
    allows_tools = bool(names) and body.get("tool_choice") != {"type": "none"}
    return Conversation(text_of(body.get("system")), turns, names, allows_tools, body["messages"])


def _prefixes(body: Json, model: str) -> list[str]:
    """A digest of all that comes before each message, and before the reply: thinking is bound to it."""
    start = sign(model, without_breakpoints(body.get("system")), without_breakpoints(body.get("tools")))
    return list(accumulate(map(without_breakpoints, body["messages"]), sign, initial=start))


def _check_block(block: Json) -> None:
    match block["type"]:
        case "text":
            require(block["text"].strip(), "text content blocks must contain non-whitespace text")
        case "tool_use":
            require(re.fullmatch(r"[\w-]+", block["id"], re.ASCII), "tool_use.id: should match '^[a-zA-Z0-9_-]+$'")
            require(isinstance(block["input"], dict), "tool_use.input: Input should be a valid dictionary")
        case "tool_result":
            content = block.get("content")
            require(content or not block.get("is_error"), "content cannot be empty if `is_error` is true")
            for inner in blocks_of(content or []):
                _check_block(inner)
        case "thinking" | "redacted_thinking":
            require("cache_control" not in block, "thinking.cache_control: Extra inputs are not permitted")


def _check_thinking(body: Json, model: str) -> None:
    for message, prefix in zip(body["messages"], _prefixes(body, model), strict=False):
        for block in blocks_of(message["content"]):
            if block["type"] == "thinking":
                require(
                    block["signature"] == sign(prefix, block["thinking"]), "Invalid `signature` in `thinking` block"
                )


def _check(body: Json, model: str) -> None:
    require_known(body, _PARAMETERS)
    require("model" in body or "anthropic_version" in body, "model: Field required")
    require(not ("model" in body and "anthropic_version" in body), "model: Extra inputs are not permitted")  # Vertex
    require("max_tokens" in body, "max_tokens: Field required")
    require(body.get("tools") or "tool_choice" not in body, "`tool_choice` may only be specified with `tools`")
    if (budget := body.get("thinking", {}).get("budget_tokens")) is not None:
        require(_SMALLEST_BUDGET <= budget < body["max_tokens"], "`budget_tokens` must be from 1024 to `max_tokens`")
    blocks = list(blocks_of(body.get("system", [])))
    for message in body["messages"]:
        require(message["content"], "all messages must have non-empty content")
        is_result = [block["type"] == "tool_result" for block in blocks_of(message["content"])]
        results_come_first = is_result == sorted(is_result, reverse=True)
        require(results_come_first, "`tool_result` blocks must come first in their message")
        blocks += blocks_of(message["content"])
    for block in blocks:
        _check_block(block)
    ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
    require(len(set(ids)) == len(ids), "`tool_use` ids must be unique")
    breakpoints = sum("cache_control" in block for block in [body, *blocks, *body.get("tools", ())])
    require(breakpoints <= _MOST_BREAKPOINTS, "A maximum of 4 blocks with cache_control may be provided.")
    lifetimes = [block["cache_control"].get("ttl", "5m") for block in blocks if "cache_control" in block]
    require(
        ("5m", "1h") not in pairwise(lifetimes), "a ttl='1h' cache_control block must not come after a ttl='5m' one"
    )
    if any(block["type"] == "thinking" for block in blocks):
        _check_thinking(body, model)


def _stop_reason(reply: Reply) -> str:
    if reply.cut:
        return "max_tokens"
    if reply.refusal is not None:
        return "refusal"
    if reply.paused:
        return "pause_turn"
    return "tool_use" if reply.tool_calls or reply.lost_call else "end_turn"


def _respond(exchange: Exchange) -> Json:
    reply = exchange.reply
    content: list[Json] = []
    if reply.reasoning:
        is_resumed = exchange.body["messages"][-1]["role"] == "assistant"  # so it adds to that message
        signature = sign(_prefixes(exchange.body, exchange.model)[-2 if is_resumed else -1], reply.reasoning)
        content.append({"type": "thinking", "thinking": reply.reasoning, "signature": signature})
    if reply.text:
        content.append({"type": "text", "text": reply.text})
    content += [
        {"type": "tool_use", "id": f"toolu_{exchange.serial}_{index}", "name": call.name, "input": call.arguments}
        for index, call in enumerate(reply.tool_calls)
    ]
    return {
        "id": f"msg_{exchange.serial}",
        "type": "message",
        "role": "assistant",
        "model": exchange.model,
        "content": content,
        "stop_reason": _stop_reason(reply),
        "stop_sequence": None,
        "stop_details": None if reply.refusal is None else {"type": "refusal", "explanation": reply.refusal},
        "usage": {
            "input_tokens": exchange.input_tokens - reply.cache_read_tokens - reply.cache_write_tokens,
            "cache_read_input_tokens": reply.cache_read_tokens,
            "cache_creation_input_tokens": reply.cache_write_tokens,
            "cache_creation": {
                "ephemeral_5m_input_tokens": reply.cache_write_tokens - reply.hour_write_tokens,
                "ephemeral_1h_input_tokens": reply.hour_write_tokens,
            },
            "output_tokens": reply.output_tokens,
        },
    }


def _opening_and_deltas(block: Json) -> tuple[Json, list[Json]]:
    if block["type"] == "text":
        return {**block, "text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces(block["text"])]
    if block["type"] == "thinking":
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(block["thinking"])]
        signature = {"type": "signature_delta", "signature": block["signature"]}
        return {**block, "thinking": "", "signature": ""}, [*deltas, signature]
    arguments = block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])
    return {**block, "input": {}}, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces(arguments)]


def _stream(exchange: Exchange) -> Iterator[Json]:
    message = _respond(exchange)
    usage = {**message["usage"], "output_tokens": 1}
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None, "usage": usage}}
    for index, block in enumerate(message["content"]):
        opening, deltas = _opening_and_deltas(block)
        yield {"type": "content_block_start", "index": index, "content_block": opening}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": message["stop_reason"], "stop_sequence": None, "stop_details": message["stop_details"]}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": exchange.reply.output_tokens}}
    yield {"type": "message_stop"}


def _error(failure: Failure) -> Json:
    kind = failure.code or _ERROR_TYPES.get(failure.status, "api_error")
    return {"type": "error", "error": {"type": kind, "message": failure.message}}


def _overflow(tokens: int, window: int) -> Failure:
    return Failure(400, f"prompt is too long: {tokens} tokens > {window} maximum")


MESSAGES = Protocol(
    "anthropic-messages",
    re.compile(r"/messages$|:streamRawPredict$|/invoke-with-response-stream$"),
    _read,
    _check,
    _respond,
    _stream,
    _error,
    _overflow,
)
