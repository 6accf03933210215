"""Google Gemini, with the rules of its third generation."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ._steps import Failure, Json
from ._wire import Conversation, Exchange, Protocol, Turn, pieces, require, require_known, sign, text_of

_PARAMETERS = {
    "continuationToken",
    "contents",
    "systemInstruction",
    "tools",
    "toolConfig",
    "generationConfig",
    "safetySettings",
}
_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
}
# What Google documents for calls that another model made.
_UNSIGNED = ("skip_thought_signature_validator", "context_engineering_is_the_way_to_go")


def _parts_of_kind(key: str, content: Json) -> list[Json]:
    return [part[key] for part in content["parts"] if key in part]


def _turns(content: Json) -> Iterator[Turn]:
    """Calls and their results are paired by name, since ids are optional."""
    results = _parts_of_kind("functionResponse", content)
    for result in results:
        yield Turn("tool", "\n".join(map(str, result["response"].values())), [result["name"]])
    spoken = [part for part in content["parts"] if not part.get("thought")]
    if not results or _parts_of_kind("text", content):
        role = "assistant" if content["role"] == "model" else content["role"]
        yield Turn(role, text_of(spoken), [call["name"] for call in _parts_of_kind("functionCall", content)])


def _read(body: Json) -> Conversation:
    turns = [turn for content in body["contents"] for turn in _turns(content)]
    names = [function["name"] for tool in body.get("tools", ()) for function in tool["functionDeclarations"]]
    mode = body.get("toolConfig", {}).get("functionCallingConfig", {}).get("mode")
    system = text_of(body.get("systemInstruction", {}).get("parts"))
    return Conversation(system, turns, names, bool(names) and mode != "NONE", body["contents"])


def _check(body: Json, model: str) -> None:
    require_known(body, _PARAMETERS)
    if "continuationToken" in body:
        require(body["continuationToken"] == sign(body["contents"]), "Invalid continuation token.")
    thinking = body.get("generationConfig", {}).get("thinkingConfig", {})
    require(not {"thinkingLevel", "thinkingBudget"} <= thinking.keys(), "Set only one of thinking budget and level.")
    for earlier, later in pairwise(body["contents"]):
        require(earlier["role"] != later["role"], "Please ensure that requests alternate between user and model.")
    for content in body["contents"]:
        require(content["role"] in ("user", "model"), "Please use a valid role: user, model.")
        require(content["parts"], "contents.parts must not be empty.")
        calls = [part for part in content["parts"] if "functionCall" in part]
        require(not calls or "thoughtSignature" in calls[0], "Function call is missing a thought_signature.")
        for part in content["parts"]:
            require(part != {"text": ""}, "Unable to submit request because it must have a text parameter.")
            if signature := part.get("thoughtSignature"):
                require(signature in (_signature(part, model), *_UNSIGNED), "Corrupted thought signature.")


def _signature(part: Json, model: str) -> str:
    return sign(model, part.get("functionCall", {}).get("name"))


def _parts(exchange: Exchange) -> list[Json]:
    """A reply's parts. The signature goes on its first call, or with no call, on an empty last part."""
    reply = exchange.reply
    calls: list[Json] = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in reply.tool_calls]
    first, *others = calls or [{"text": ""}]
    return [
        *({"text": piece, "thought": True} for piece in pieces(reply.reasoning)),
        *({"text": piece} for piece in pieces(reply.text)),
        {**first, "thoughtSignature": _signature(first, exchange.model)},
        *others,
    ]


def _response(exchange: Exchange, parts: list[Json], *, last: bool) -> Json:
    reply = exchange.reply
    candidate: Json = {"content": {"role": "model", "parts": parts}, "index": 0}
    usage = {"promptTokenCount": exchange.input_tokens, "totalTokenCount": exchange.input_tokens}
    if last:
        candidate["finishReason"] = "MAX_TOKENS" if reply.cut else "STOP"
        if reply.refusal is not None:
            candidate |= {"finishReason": "SAFETY", "finishMessage": reply.refusal}
        if reply.paused:
            candidate |= {"finishReason": "CONTINUATION", "continuationToken": sign(exchange.body["contents"])}
        usage["cachedContentTokenCount"] = reply.cache_read_tokens
        usage["candidatesTokenCount"] = reply.output_tokens
        usage["totalTokenCount"] += reply.output_tokens
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": exchange.model}


def _respond(exchange: Exchange) -> Json:
    return _response(exchange, _parts(exchange), last=True)


def _stream(exchange: Exchange) -> Iterator[Json]:
    parts = _parts(exchange)
    for number, part in enumerate(parts, 1):
        yield _response(exchange, [part], last=number == len(parts))


def _error(failure: Failure) -> Json:
    status = failure.code or _STATUSES.get(failure.status, "INTERNAL")
    return {"error": {"code": failure.status, "message": failure.message, "status": status}}


def _overflow(tokens: int, window: int) -> Failure:
    return Failure(400, f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window}).")


_PATH = re.compile(r"/models/(?P<model>.+):(?:generateContent|(?P<stream>streamGenerateContent))$")
GEMINI = Protocol("google-gemini", _PATH, _read, _check, _respond, _stream, _error, _overflow)
