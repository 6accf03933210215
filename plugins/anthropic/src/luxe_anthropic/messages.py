"""Writing a Messages request."""

from collections.abc import Iterator

from luxe_core import (
    AssistantMessage,
    Endpoint,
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

from .stream import MessageStream
from .thinking import default_max_tokens, thinking_fields

# Marks a block as the end of a prefix that the service should cache.
_BREAKPOINT = {"cache_control": {"type": "ephemeral"}}


def headers_for(endpoint: Endpoint) -> dict[str, str]:
    return endpoint.all_headers({"x-api-key": endpoint.api_key, "anthropic-version": "2023-06-01"})


async def complete(request: Request, reply: ReplyBuilder) -> None:
    headers = headers_for(request.model.endpoint)
    messages = _encoded_messages(request)
    stream = MessageStream(reply)
    async for event in request.post("/messages", headers, _body(request), "messages", messages, "message_stop"):
        stream.read(event)


def _body(request: Request) -> Json:
    """Everything but the messages."""
    max_tokens = request.max_tokens or default_max_tokens(request.model)
    body: Json = {"model": request.model.id, "stream": True, "max_tokens": max_tokens}
    if request.thinking:
        body |= thinking_fields(request.model.id, request.thinking, max_tokens)
    if request.system:
        body["system"] = [{"type": "text", "text": request.system, **_BREAKPOINT}]
    if request.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        if not request.allow_tools:
            body["tool_choice"] = {"type": "none"}
    return body


def _encoded_messages(request: Request) -> list[bytes]:
    turns = request.turns(_encode)
    end_of_this_request = len(turns) - 1
    # The service looks back only 20 blocks from a breakpoint for a cached prefix, and one round can add more.
    end_of_last_request = len(turns) - 3
    messages = []
    for index, (is_reply, blocks) in enumerate(turns):
        if index in (end_of_last_request, end_of_this_request):
            blocks = _with_breakpoint(blocks)
        role = b"assistant" if is_reply else b"user"
        messages.append(b'{"role":"%b","content":[%b]}' % (role, blocks))
    return messages


def _with_breakpoint(blocks: bytes) -> bytes:
    """Add a breakpoint to the last of these encoded blocks, without decoding them."""
    return blocks.removesuffix(b"}") + b"," + to_wire(_BREAKPOINT).removeprefix(b"{")


def _encode(message: Message) -> bytes:
    return b",".join(to_wire(block) for block in _blocks(message))


def _blocks(message: Message) -> Iterator[Json]:
    match message:
        case UserMessage():
            yield from _images_and_text(message)
        case ToolResult():
            yield _result_block(message)
        case AssistantMessage():
            yield from _reply_blocks(message)


def _images_and_text(message: UserMessage | ToolResult) -> Iterator[Json]:
    for image in message.images:
        yield {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.data}}
    yield {"type": "text", "text": message.content}


def _result_block(result: ToolResult) -> Json:
    content = list(_images_and_text(result)) if result.images else result.content
    block: Json = {"type": "tool_result", "tool_use_id": result.call_id, "content": content}
    if result.is_error:
        block["is_error"] = True
    return block


def _reply_blocks(message: AssistantMessage) -> Iterator[Json]:
    for part in message.parts:
        match part:
            case Reasoning(text, signed={"signature": signature}):
                yield {"type": "thinking", "thinking": text, "signature": signature}
            case Reasoning(signed={"redacted": data}):
                yield {"type": "redacted_thinking", "data": data}
            case Text(text):
                yield {"type": "text", "text": text}
            case ToolCall():
                yield {"type": "tool_use", "id": part.id, "name": part.name, "input": part.arguments}
