"""Writing a Gemini request."""

from collections.abc import Iterator
from urllib.parse import quote

from luxe_core import (
    AssistantMessage,
    Endpoint,
    Image,
    Json,
    Message,
    Reasoning,
    ReplyBuilder,
    Request,
    ToolResult,
    UserMessage,
    to_wire,
)

from .stream import GeminiStream

_BUDGETS = {"off": 0, "minimal": 512, "low": 2048, "medium": 8192, "high": 16_384, "xhigh": 24_576, "max": 24_576}
# What Google says to send with a call that has no signature of its own, such as another model's.
_NO_SIGNATURE = "skip_thought_signature_validator"
_MOST_CONTINUATIONS = 10


def headers_for(endpoint: Endpoint) -> dict[str, str]:
    return endpoint.all_headers({"x-goog-api-key": endpoint.api_key})


async def complete(request: Request, reply: ReplyBuilder) -> None:
    model = request.model
    path = f"/models/{quote(model.id.removeprefix('models/'))}:streamGenerateContent?alt=sse"
    # The turn that answers calls is for their responses, so notes get a turn of their own.
    contents = _encoded_contents(request.with_notes_apart(needs_reply_between=True))
    headers, body = headers_for(model.endpoint), _body(request)
    for _ in range(_MOST_CONTINUATIONS + 1):
        stream = GeminiStream(reply)
        async for event in request.post(path, headers, body, "contents", contents):
            stream.read(event)
        if not stream.continuation:
            return
        reply.resume()
        body["continuationToken"] = stream.continuation
    reply.stop = "length"


def _body(request: Request) -> Json:
    """Everything but the conversation."""
    generation: Json = {}
    if request.max_tokens:
        generation["maxOutputTokens"] = request.max_tokens
    if request.thinking:
        generation["thinkingConfig"] = _thinking_config(request, request.thinking)
    body: Json = {"generationConfig": generation}
    if request.system:
        body["systemInstruction"] = {"parts": [{"text": request.system}]}
    if request.tools:
        functions = [
            {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}
            for tool in request.tools
        ]
        body["tools"] = [{"functionDeclarations": functions}]
        if not request.allow_tools:
            body["toolConfig"] = {"functionCallingConfig": {"mode": "NONE"}}
    return body


def _thinking_config(request: Request, level: str) -> Json:
    if request.options.get("thinking_budget"):
        return {"thinkingBudget": _BUDGETS[level], "includeThoughts": level != "off"}
    if level == "off":  # from Gemini 3 on, thinking cannot be turned off
        return {"thinkingLevel": "MINIMAL", "includeThoughts": False}
    return {"thinkingLevel": "XHIGH" if level == "max" else level.upper(), "includeThoughts": True}


def _encoded_contents(request: Request) -> list[bytes]:
    plain_calls = bool(request.options.get("plain_calls"))

    def encode(message: Message) -> bytes:
        return b",".join(to_wire(part) for part in _parts(message, plain_calls))

    contents = []
    for is_reply, parts in request.turns(encode):
        role = b"model" if is_reply else b"user"
        contents.append(b'{"role":"%b","parts":[%b]}' % (role, parts))
    return contents


def _parts(message: Message, plain_calls: bool) -> Iterator[Json]:
    """With `plain_calls`, as older models need, a call and its result have no id, and images go beside a result."""
    match message:
        case UserMessage():
            yield from map(_image_part, message.images)
            yield {"text": message.content}
        case ToolResult():
            yield from _result_parts(message, plain_calls)
        case AssistantMessage():
            yield from _reply_parts(message, plain_calls)


def _image_part(image: Image) -> Json:
    return {"inlineData": {"mimeType": image.media_type, "data": image.data}}


def _result_parts(result: ToolResult, plain_calls: bool) -> list[Json]:
    outcome = "error" if result.is_error else "output"
    response: Json = {"name": result.name, "response": {outcome: result.content}}
    images = [_image_part(image) for image in result.images]
    if plain_calls:
        return [{"functionResponse": response}, *images]
    response["id"] = result.call_id
    if images:
        response["parts"] = images
    return [{"functionResponse": response}]


def _reply_parts(message: AssistantMessage, plain_calls: bool) -> Iterator[Json]:
    """A reply's text and calls, with their signatures. Its thoughts are only summaries, and are not sent back."""
    text_part = {"text": message.text}
    for part in message.parts:
        match part:
            case Reasoning(signed={"thoughtSignature": signature}):
                text_part["thoughtSignature"] = signature
    if message.text or text_part.get("thoughtSignature"):
        yield text_part
    for position, call in enumerate(message.calls):
        call_part: Json = {"functionCall": {"name": call.name, "args": call.arguments}}
        if not plain_calls:
            call_part["functionCall"]["id"] = call.id
        if call.signature:
            call_part["thoughtSignature"] = call.signature
        elif position == 0:  # a reply's first call must have one
            call_part["thoughtSignature"] = _NO_SIGNATURE
        yield call_part
