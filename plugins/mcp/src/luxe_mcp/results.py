"""A server's answer, as the model can take it."""

import json
from base64 import b64decode
from typing import Any

from mcp import types

from luxe_core import Image, LuxeError, Output, parse_json

_MOST_IMAGES = 8


def as_output(result: types.CallToolResult, advice: str) -> Output:
    """The result's text and images, with `advice` after them."""
    texts: list[str] = []
    images: list[Image] = []
    for block in result.content:
        if isinstance(block, types.ImageContent) and len(images) < _MOST_IMAGES:
            try:
                images.append(Image.from_base64(block.data))
            except LuxeError as error:
                texts.append(f"[{error}]")
        else:
            texts.append(_as_text(block))
    structured = result.structured_content
    if structured is not None and not _is_repeated_in(texts, structured):
        texts.append(json.dumps(structured, ensure_ascii=False))
    text = "\n".join(filter(None, [*texts, advice]))
    if images and not text:
        text = "(image)"
    return Output(text, tuple(images), bool(result.is_error))


def resource_output(result: types.ReadResourceResult) -> Output:
    blocks: list[types.ContentBlock] = []
    for part in result.contents:
        if isinstance(part, types.BlobResourceContents) and (part.mime_type or "").startswith("image/"):
            blocks.append(types.ImageContent(type="image", data=part.blob, mime_type=part.mime_type or ""))
        else:
            blocks.append(types.EmbeddedResource(type="resource", resource=part))
    return as_output(types.CallToolResult(content=blocks), "")


def prompt_as_message(result: types.GetPromptResult) -> str:
    """As one message from the user. What the prompt puts in the assistant's mouth is marked."""
    texts = [
        _as_text(message.content) if message.role == "user" else f"[An example reply]\n{_as_text(message.content)}"
        for message in result.messages
    ]
    return "\n\n".join(texts).strip()


def _is_repeated_in(texts: list[str], structured: Any) -> bool:
    """Servers are asked to give structured content as text too. Their SDKs wrap a plain value in one key."""
    values = [parse_json(text) for text in texts]
    forms = [*texts, *values, texts, values]
    if isinstance(structured, dict) and len(structured) == 1 and texts:
        (wrapped,) = structured.values()
        return structured in forms or (wrapped is not None and wrapped in forms)
    return structured in values


def _is_text(mime_type: str | None) -> bool:
    return (mime_type or "").startswith(("text/", "application/json"))


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ResourceLink():
            return f"[link: {block.name}, {block.uri}]"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[{resource.uri}]\n{resource.text}"
        case types.EmbeddedResource(resource=types.BlobResourceContents() as blob) if _is_text(blob.mime_type):
            return f"[{blob.uri}]\n{b64decode(blob.blob + '==').decode(errors='replace')}"
        case types.EmbeddedResource():
            return f"[{block.resource.uri}: binary, not shown]"
    return f"[{block.mime_type}, {len(block.data) * 3 // 4:,} bytes: not shown]"
