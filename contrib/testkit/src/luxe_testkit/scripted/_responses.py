"""OpenAI Responses."""

import re
import time
from collections.abc import Iterator
from itertools import takewhile

from ._chat import error
from ._steps import Failure, Json
from ._wire import (
    Conversation,
    Exchange,
    Protocol,
    Turn,
    pieces,
    require,
    require_json_object,
    require_known,
    sign,
    text_of,
)

_PARAMETERS = [
    "model",
    "input",
    "instructions",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "stream",
    "stream_options",
    "max_output_tokens",
    "temperature",
    "top_p",
    "text",
    "reasoning",
    "include",
    "store",
    "truncation",
    "user",
    "prompt_cache_key",
    "prompt_cache_retention",
    "metadata",
    "service_tier",
    "previous_response_id",
]
_LONGEST_ID = 64
_FEWEST_OUTPUT_TOKENS = 16


def _items(body: Json) -> list[Json]:
    items: str | list[Json] = body["input"]
    return [{"role": "user", "content": items}] if isinstance(items, str) else items


def _tools(body: Json) -> list[Json]:
    """The tools, with those in a namespace taken out of it."""
    return [inner for tool in body.get("tools") or () for inner in tool.get("tools", [tool])]


def _turns(items: list[Json]) -> list[Turn]:
    """One reply is several items, which become a single turn."""
    turns: list[Turn] = []
    for item in items:
        role = item.get("role", "assistant")
        if item.get("type") in ("function_call_output", "custom_tool_call_output"):
            turns.append(Turn("tool", text_of(item["output"]), [item["call_id"]]))
        elif role != "assistant":
            turns.append(Turn("user" if role == "user" else "system", text_of(item["content"])))
        else:
            continues_reply = bool(turns) and turns[-1].role == "assistant"
            so_far = turns.pop() if continues_reply else Turn(role)
            text = text_of(item["content"]) if "role" in item else ""
            ids = [item["call_id"]] if "call_id" in item else []
            turns.append(Turn(role, so_far.text + text, [*so_far.ids, *ids]))
    return turns


def _read(body: Json) -> Conversation:
    turns = _turns(_items(body))
    leading = [turn.text for turn in takewhile(lambda turn: turn.role == "system", turns)]
    system = "\n".join(filter(None, [body.get("instructions"), *leading]))
    names = [tool.get("name") or tool["type"] for tool in _tools(body)]
    allows_tools = bool(names) and body.get("tool_choice") != "none"
    return Conversation(system, turns[len(leading) :], names, allows_tools, _items(body))


def _check(body: Json, model: str) -> None:
    require_known(body, _PARAMETERS)
    require(body.get("max_output_tokens", _FEWEST_OUTPUT_TOKENS) >= _FEWEST_OUTPUT_TOKENS, "Too few output tokens.")
    items = _items(body)
    for item, following in zip(items, [*items[1:], {"role": "user"}], strict=True):
        match item.get("type", "message"):
            case "message":
                require(item["content"], f"A {item['role']} message must have content.")
            case "function_call":
                require(0 < len(item["call_id"]) <= _LONGEST_ID, f"Invalid call_id {item['call_id']!r}: bad length.")
                require(item.get("id", "fc").startswith("fc"), "Expected an ID that begins with 'fc'.")
                require_json_object(item["arguments"])
            case "custom_tool_call":
                require(isinstance(item["input"], str), "Invalid type for 'input': expected a string.")
                outputs = [one["type"] for one in items if one.get("call_id") == item["call_id"]]
                require("function_call_output" not in outputs, "No tool output found for custom tool call.")
            case "reasoning":
                require("summary" in item, "Missing required parameter: 'summary'.")
                require(item.get("encrypted_content") == sign(model, item["id"]), "Invalid encrypted content.")
                require(following.get("role") != "user", "A reasoning item lacks its required following item.")


def _output(exchange: Exchange) -> Iterator[Json]:
    reply, serial = exchange.reply, exchange.serial
    if reply.reasoning:
        yield {
            "type": "reasoning",
            "id": f"rs_{serial}",
            "summary": [{"type": "summary_text", "text": reply.reasoning}],
            "encrypted_content": sign(exchange.model, f"rs_{serial}"),
        }
    if reply.text:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        yield {"type": "message", "id": f"msg_{serial}", "role": "assistant", "content": [part], "status": "completed"}
    if reply.refusal is not None:
        part = {"type": "refusal", "refusal": reply.refusal}
        yield {"type": "message", "id": f"ref_{serial}", "role": "assistant", "content": [part], "status": "completed"}
    freeform = [tool["name"] for tool in _tools(exchange.body) if tool["type"] == "custom"]
    for index, call in enumerate(reply.tool_calls):
        status = "incomplete" if reply.cut and call is reply.tool_calls[-1] else "completed"
        item = {"id": f"fc_{serial}_{index}", "call_id": f"call_{serial}_{index}", "name": call.name, "status": status}
        if call.name in freeform:
            text = call.arguments if isinstance(call.arguments, str) else call.arguments["input"]
            yield {"type": "custom_tool_call", **item, "input": text}
        else:
            yield {"type": "function_call", **item, "arguments": call.text}


def _respond(exchange: Exchange) -> Json:
    reply = exchange.reply
    return {
        "id": f"resp_{exchange.serial}",
        "object": "response",
        "created_at": int(time.time()),
        "model": exchange.model,
        "status": "incomplete" if reply.cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if reply.cut else None,
        "output": list(_output(exchange)),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": exchange.input_tokens,
            "input_tokens_details": {
                "cached_tokens": reply.cache_read_tokens,
                "cache_write_tokens": reply.cache_write_tokens,
            },
            "output_tokens": reply.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": exchange.input_tokens + reply.output_tokens,
        },
    }


def _item_events(item: Json, index: int) -> Iterator[tuple[str, Json]]:
    place = {"item_id": item["id"], "output_index": index}

    def added(**empty: object) -> tuple[str, Json]:
        return "output_item.added", {"output_index": index, "item": {**item, **empty, "status": "in_progress"}}

    match item:
        case {"summary": [part]}:
            place["summary_index"] = 0
            yield added(summary=[], encrypted_content=None)
            yield "reasoning_summary_part.added", {**place, "part": {**part, "text": ""}}
            for piece in pieces(part["text"]):
                yield "reasoning_summary_text.delta", {**place, "delta": piece}
            yield "reasoning_summary_text.done", {**place, "text": part["text"]}
            yield "reasoning_summary_part.done", {**place, "part": part}
        case {"content": [{"refusal": refusal}]}:
            yield added(content=[])
            yield "refusal.delta", {**place, "content_index": 0, "delta": refusal}
        case {"input": text}:
            yield added(input="")
            for piece in pieces(text):
                yield "custom_tool_call_input.delta", {**place, "delta": piece}
        case {"content": [part]}:
            place["content_index"] = 0
            yield added(content=[])
            yield "content_part.added", {**place, "part": {**part, "text": ""}}
            for piece in pieces(part["text"]):
                yield "output_text.delta", {**place, "delta": piece, "logprobs": []}
            yield "output_text.done", {**place, "text": part["text"], "logprobs": []}
            yield "content_part.done", {**place, "part": part}
        case {"name": name, "arguments": arguments}:
            yield added(arguments="")
            for piece in pieces(arguments):
                yield "function_call_arguments.delta", {**place, "delta": piece}
            yield "function_call_arguments.done", {**place, "name": name, "arguments": arguments}
    yield "output_item.done", {"output_index": index, "item": item}


def _stream(exchange: Exchange) -> Iterator[Json]:
    response = _respond(exchange)
    opening: Json = {"response": {**response, "status": "in_progress", "output": [], "usage": None}}
    events = [("created", opening), ("in_progress", opening)]
    for index, item in enumerate(response["output"]):
        events += _item_events(item, index)
    events.append((response["status"], {"response": response}))
    for number, (kind, fields) in enumerate(events):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def _overflow(tokens: int, window: int) -> Failure:
    message = "Your input exceeds the context window of this model. Please adjust your input and try again."
    return Failure(400, message, code="context_length_exceeded")


RESPONSES = Protocol("openai-responses", re.compile(r"/responses$"), _read, _check, _respond, _stream, error, _overflow)
