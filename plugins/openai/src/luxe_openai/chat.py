"""Writing a Chat Completions request."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from luxe_core import (
    AssistantMessage,
    Image,
    Json,
    Message,
    Reasoning,
    ReplyBuilder,
    Request,
    Session,
    Text,
    ToolCall,
    ToolResult,
    UserMessage,
    to_wire,
)

from .chat_stream import ChatStream
from .chat_thinking import thinking_fields
from .dialect import Dialect
from .wire import data_url, function_definition

# Only a user message may hold an image, and some servers take a user message only after a reply.
_REPLY_BEFORE_IMAGES = AssistantMessage((Text("(Waiting for the images.)"),))


async def complete(request: Request, reply: ReplyBuilder, dialect: Dialect) -> None:
    headers = dialect.headers(request.model.endpoint, request.session.id)
    messages = _encoded_messages(request.with_notes_apart(needs_reply_between=True), dialect)
    # Some servers never say why a reply ended. With the others, a bare [DONE] is a gateway closing a broken stream.
    known_to_give_reasons = request.session.shared(_models_that_give_finish_reasons)
    stream = ChatStream(reply, needs_finish_reason=request.model.name in known_to_give_reasons)
    async for event in request.post("/chat/completions", headers, _body(request, dialect), "messages", messages):
        stream.read(event)
    if stream.has_finish_reason:
        known_to_give_reasons.add(request.model.name)


def _models_that_give_finish_reasons(session: Session) -> set[str]:
    return set()


def _body(request: Request, dialect: Dialect) -> Json:
    """Everything but the messages."""
    body: Json = {"model": request.model.id, "stream": True}
    if dialect.stream_usage:
        body["stream_options"] = {"include_usage": True}
    if dialect.cache_key:
        body["prompt_cache_key"] = request.session.id
    if request.max_tokens:
        body[dialect.max_tokens_field] = request.max_tokens
    if request.thinking:
        body |= thinking_fields(dialect.thinking_style, request.thinking)
    if request.tools:
        body["tools"] = [{"type": "function", "function": function_definition(tool)} for tool in request.tools]
        # Claude's cache does not survive a change of tool_choice, and no call in an aside is run anyway.
        keeps_cache = request.is_aside and len(request.messages) > 1 and _is_marked(request, dialect)
        if not request.allow_tools and not keeps_cache:
            body["tool_choice"] = "none"
    return body


def _encoded_messages(request: Request, dialect: Dialect) -> list[bytes]:
    """The system prompt and the conversation."""

    def encode(message: Message) -> bytes:
        return to_wire(_message(message, dialect))

    system = _encoded_system(request.system)
    conversation = request.encoded(encode, dialect)
    if _is_marked(request, dialect):
        system = _with_breakpoint(system, request)
        conversation[-1] = _with_breakpoint(conversation[-1], request)
    if any(message.images for message in request.messages if isinstance(message, ToolResult)):
        conversation = list(_with_images_apart(request.messages, conversation, encode))
    return [system, *conversation] if request.system else conversation


@lru_cache(maxsize=8)
def _encoded_system(text: str) -> bytes:
    return to_wire({"role": "system", "content": text})


def _with_images_apart(
    messages: Sequence[Message], encoded_messages: list[bytes], encode: Callable[[Message], bytes]
) -> Iterator[bytes]:
    """The encoded conversation, where the images from a round's results follow them in a message of their own."""
    images: tuple[Image, ...] = ()
    for message, next_message, encoded in zip(messages, [*messages[1:], None], encoded_messages, strict=True):
        yield encoded
        if isinstance(message, ToolResult):
            images += message.images
        if images and not isinstance(next_message, ToolResult):
            yield encode(_REPLY_BEFORE_IMAGES)
            yield encode(UserMessage("The images from the tool results above:", images))
            images = ()


def _is_marked(request: Request, dialect: Dialect) -> bool:
    """Whether the service takes cache breakpoints, and the model caches nothing without them."""
    return dialect.cache_breakpoints and request.model.cache in ("marked", "timed")


def _with_breakpoint(encoded: bytes, request: Request) -> bytes:
    """An encoded message, marked as the end of a prefix that the service should cache."""
    message = json.loads(encoded)
    if isinstance(message["content"], str):
        message["content"] = [{"type": "text", "text": message["content"]}]
    lifetime = {"ttl": "1h"} if request.wants_long_cache else {}
    message["content"][-1]["cache_control"] = {"type": "ephemeral", **lifetime}
    return to_wire(message)


def _message(message: Message, dialect: Dialect) -> Json:
    match message:
        case UserMessage():
            return _user_message(message)
        case AssistantMessage():
            return _assistant_message(message, dialect)
        case ToolResult():
            return {"role": "tool", "tool_call_id": message.call_id, "content": message.content}


def _user_message(message: UserMessage) -> Json:
    if not message.images:
        return {"role": "user", "content": message.content}
    images = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in message.images]
    return {"role": "user", "content": [*images, {"type": "text", "text": message.content}]}


def _assistant_message(message: AssistantMessage, dialect: Dialect) -> Json:
    fields: Json = {"role": "assistant", "content": message.text or None}
    if dialect.reasoning_required:
        fields[dialect.reasoning_field] = ""
    for part in message.parts:
        if isinstance(part, Reasoning):
            fields |= _reasoning_fields(part, message.text, dialect)
    if message.calls:
        fields["tool_calls"] = [_tool_call(call) for call in message.calls]
    return fields


def _reasoning_fields(reasoning: Reasoning, reply_text: str, dialect: Dialect) -> Json:
    """Reasoning goes back in the field that it came in, which `ChatStream` noted."""
    signed = reasoning.signed or {}
    if "tags" in signed:  # it came inside the text
        opening, closing = signed["tags"]
        return {"content": f"{opening}{reasoning.text}{closing}\n\n{reply_text}"}
    match signed.get("field", dialect.reasoning_field):
        case "reasoning_details":  # OpenRouter
            return {"reasoning_details": signed["details"]}
        case "content":  # Mistral
            chunks: list[Json] = [{"type": "thinking", "thinking": [{"type": "text", "text": reasoning.text}]}]
            if reply_text:
                chunks.append({"type": "text", "text": reply_text})
            return {"content": chunks}
        case field:
            return {field: reasoning.text}


def _tool_call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": to_wire(call.arguments).decode()}
    fields: Json = {"id": call.id, "type": "function", "function": function}
    if call.signature:
        fields["extra_content"] = {"google": {"thought_signature": call.signature}}
    return fields
