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
    ToolSpec,
    UserMessage,
    to_wire,
)

from .dialect import Dialect
from .responses_stream import CALL_ITEMS, CLOSING_EVENTS, ResponsesStream
from .wire import data_url, function_definition, reasoning_effort

_FEWEST_OUTPUT_TOKENS = 16


async def complete(request: Request, reply: ReplyBuilder, dialect: Dialect) -> None:
    headers = dialect.headers(request.model.endpoint, request.session.id)
    items = _encoded_items(request.with_notes_apart(), dialect)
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
    if request.max_tokens and dialect.output_limit:
        body["max_output_tokens"] = max(request.max_tokens, _FEWEST_OUTPUT_TOKENS)
    if request.thinking:
        body["reasoning"] = {"effort": reasoning_effort(request.thinking)}
        if dialect.reasoning_summary and request.thinking != "off":
            body["reasoning"]["summary"] = "auto"
    if request.tools:
        freeform = _freeform_tools(request, dialect)
        body["tools"] = [_tool(tool, tool.name in freeform) for tool in request.tools]
        if name := dialect.tool_namespace:
            body["tools"] = [{"type": "namespace", "name": name, "description": "Your tools.", "tools": body["tools"]}]
        if not request.allow_tools:
            body["tool_choice"] = "none"
    return body


def _freeform_tools(request: Request, dialect: Dialect) -> frozenset[str]:
    """The tools that take raw text in place of JSON. Models were trained to write a patch so, with no escapes."""
    takes_a_patch = dialect.freeform_tools and request.model.edit_format == "patch"
    return frozenset(tool.name for tool in request.tools if takes_a_patch and tool.name == "apply_patch")


def _tool(tool: ToolSpec, is_freeform: bool) -> Json:
    if is_freeform:
        return {"type": "custom", "name": tool.name, "description": tool.description}
    # Strict mode, which is the default here, would make every optional argument required.
    return {"type": "function", **function_definition(tool), "strict": False}


def _encoded_items(request: Request, dialect: Dialect) -> list[bytes]:
    freeform = _freeform_tools(request, dialect)

    def encode(message: Message) -> bytes:
        items = list(_items(message, freeform))
        for item in items:
            if dialect.tool_namespace and item["type"] in CALL_ITEMS:
                item["namespace"] = dialect.tool_namespace
        return b",".join(map(to_wire, items))

    return request.encoded(encode, freeform)


def _items(message: Message, freeform: frozenset[str]) -> Iterator[Json]:
    match message:
        case UserMessage():
            yield {"type": "message", "role": "user", "content": _content(message)}
        case ToolResult():
            kind = "custom_tool_call_output" if message.name in freeform else "function_call_output"
            yield {"type": kind, "call_id": message.call_id, "output": _content(message)}
        case AssistantMessage():
            yield from _reply_items(message, freeform)


def _content(message: UserMessage | ToolResult) -> str | list[Json]:
    if not message.images:
        return message.content
    images = [{"type": "input_image", "image_url": data_url(image), "detail": "auto"} for image in message.images]
    return [*images, {"type": "input_text", "text": message.content}]


def _reply_items(message: AssistantMessage, freeform: frozenset[str]) -> Iterator[Json]:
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
            case ToolCall() if part.name in freeform:
                text = str(part.arguments.get("input", ""))
                yield {"type": "custom_tool_call", "call_id": part.id, "name": part.name, "input": text}
            case ToolCall():
                arguments = to_wire(part.arguments).decode()
                yield {"type": "function_call", "call_id": part.id, "name": part.name, "arguments": arguments}
