"""Writing a Responses request. The service stores nothing, so each request carries the whole conversation."""

from collections.abc import Iterator

from luxe_core import (
    AssistantMessage,
    Json,
    Message,
    Reasoning,
    ReplyBuilder,
    Request,
    Text,
    ToolCall,
    ToolResult,
    UserMessage,
    to_wire,
)

from .dialect import Dialect
from .responses_stream import CLOSING_EVENTS, ResponsesStream
from .wire import data_url, function_definition, reasoning_effort

_FEWEST_OUTPUT_TOKENS = 16


async def complete(request: Request, reply: ReplyBuilder, dialect: Dialect) -> None:
    headers = dialect.headers(request.model.endpoint)
    items = request.encoded(_encode)
    stream = ResponsesStream(request, reply)
    async for event in request.post("/responses", headers, _body(request, dialect), "input", items, *CLOSING_EVENTS):
        stream.read(event)
    # llama.cpp and Ollama call a reply "completed" even when the limit cut it.
    if reply.stop == "end" and reply.usage.output == request.max_tokens:
        reply.stop = "length"


def _body(request: Request, dialect: Dialect) -> Json:
    """Everything but the conversation."""
    body: Json = {"model": request.model.id, "stream": True, "store": False, "instructions": request.system}
    if dialect.encrypted_reasoning:
        body["include"] = ["reasoning.encrypted_content"]
    if dialect.cache_key:
        body["prompt_cache_key"] = request.session.id
    if request.max_tokens:
        body["max_output_tokens"] = max(request.max_tokens, _FEWEST_OUTPUT_TOKENS)
    if request.thinking:
        body["reasoning"] = {"effort": reasoning_effort(request.thinking)}
        if dialect.reasoning_summary and request.thinking != "off":
            body["reasoning"]["summary"] = "auto"
    if request.tools:
        # Strict mode, which is the default here, would make every optional argument required.
        body["tools"] = [{"type": "function", **function_definition(tool), "strict": False} for tool in request.tools]
        if not request.allow_tools:
            body["tool_choice"] = "none"
    return body


def _encode(message: Message) -> bytes:
    return b",".join(to_wire(item) for item in _items(message))


def _items(message: Message) -> Iterator[Json]:
    match message:
        case UserMessage():
            yield {"type": "message", "role": "user", "content": _content(message)}
        case ToolResult():
            yield {"type": "function_call_output", "call_id": message.call_id, "output": _content(message)}
        case AssistantMessage():
            yield from _reply_items(message)


def _content(message: UserMessage | ToolResult) -> str | list[Json]:
    if not message.images:
        return message.content
    images = [{"type": "input_image", "image_url": data_url(image), "detail": "auto"} for image in message.images]
    return [*images, {"type": "input_text", "text": message.content}]


def _reply_items(message: AssistantMessage) -> Iterator[Json]:
    # A text's phase, such as "commentary", is kept in a `Reasoning` part just before it, and goes back with it.
    phase_field: Json = {}
    for part in message.parts:
        match part:
            case Reasoning(signed=dict(item)) if item.get("type") == "reasoning":
                yield item
            case Reasoning(signed={"phase": phase}):
                phase_field = {"phase": phase}
            case Text(text):
                yield {"type": "message", "role": "assistant", "content": text, **phase_field}
                phase_field = {}
            case ToolCall():
                arguments = to_wire(part.arguments).decode()
                yield {"type": "function_call", "call_id": part.id, "name": part.name, "arguments": arguments}
