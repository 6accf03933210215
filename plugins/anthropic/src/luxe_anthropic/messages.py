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

from .routes import send
from .stream import MessageStream
from .thinking import default_max_tokens, thinking_fields

_MOST_PAUSES = 10


def headers_for(endpoint: Endpoint) -> dict[str, str]:
    usual = {"anthropic-version": "2023-06-01"}
    key_header = endpoint.options.get("key_header", "x-api-key").lower()
    if endpoint.api_key:
        usual[key_header] = f"Bearer {endpoint.api_key}" if key_header == "authorization" else endpoint.api_key
    return endpoint.all_headers(usual)


async def complete(request: Request, reply: ReplyBuilder) -> None:
    headers, body = headers_for(request.model.endpoint), _body(request)
    messages = _encoded_messages(request.with_notes_apart())
    paused_reply: list[bytes] = []
    for pauses in range(_MOST_PAUSES + 1):
        stream = MessageStream(reply, pauses)
        async for event in send(request, headers, body, messages + paused_reply):
            stream.read(event)
        if not stream.is_paused:
            return
        # The service goes on with a paused reply when it is sent that reply as the last message.
        reply.resume()
        if blocks := _encode(AssistantMessage(_without_trailing_space(reply.parts))):
            paused_reply = [b'{"role":"assistant","content":[%b]}' % blocks]
    reply.stop = "length"


def _without_trailing_space(parts: tuple[Text | Reasoning | ToolCall, ...]) -> tuple[Text | Reasoning | ToolCall, ...]:
    """The service refuses a last message of the model's own that ends in a space."""
    if parts and isinstance(last := parts[-1], Text):
        return (*parts[:-1], Text(last.text.rstrip()))
    return parts


def _body(request: Request) -> Json:
    """Everything but the model and the messages."""
    max_tokens = request.max_tokens or default_max_tokens(request.model)
    body: Json = {"max_tokens": max_tokens}
    if request.thinking:
        body |= thinking_fields(request, request.thinking, max_tokens)
    if request.system:
        body["system"] = [{"type": "text", "text": request.system, **_breakpoint(request)}]
    if request.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        # A change of tool_choice voids the cached conversation, and no call in an aside is run anyway.
        keeps_cache = request.is_aside and len(request.messages) > 1
        if not request.allow_tools and not keeps_cache:
            body["tool_choice"] = {"type": "none"}
    return body


def _breakpoint(request: Request) -> Json:
    """The field that marks a block as the end of a prefix to cache."""
    lifetime = {"ttl": "1h"} if request.wants_long_cache else {}
    return {"cache_control": {"type": "ephemeral", **lifetime}}


def _encoded_messages(request: Request) -> list[bytes]:
    turns = request.turns(_encode)
    # The service looks back only 20 blocks from a breakpoint for a cached prefix, and one round can add more.
    end_of_last_request, end_of_this_request = len(turns) - 3, len(turns) - 1
    # No later request extends an aside, so writing it to the cache would be paid for in vain.
    marked = [end_of_last_request] if request.is_aside else [end_of_last_request, end_of_this_request]
    messages = []
    for index, (is_reply, blocks) in enumerate(turns):
        if index in marked:  # added to the last of the blocks, without decoding them
            blocks = blocks.removesuffix(b"}") + b"," + to_wire(_breakpoint(request)).removeprefix(b"{")
        role = b"assistant" if is_reply else b"user"
        messages.append(b'{"role":"%b","content":[%b]}' % (role, blocks))
    return messages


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
