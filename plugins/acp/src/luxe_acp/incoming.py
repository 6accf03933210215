"""What the editor sends, in Luxe's terms."""

from collections.abc import Iterable
from urllib.parse import unquote

from acp import schema

from luxe_core import ConfigError, Image, Json, UserMessage

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)


def as_prompt(blocks: Iterable[Block]) -> UserMessage:
    """A mention stays where it stood in the sentence, and what it embeds follows the whole."""
    words: list[str] = []
    attached: list[str] = []
    images: list[Image] = []
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                words.append(block.text)
            case schema.ImageContentBlock():
                images.append(Image.from_base64(block.data))
            case schema.ResourceContentBlock():
                words.append(f"[{_place(block.uri)}]")
            case schema.EmbeddedResourceContentBlock(resource=resource):
                place = _place(resource.uri)
                words.append(f"[{place}]")
                if isinstance(resource, schema.TextResourceContents):
                    attached.append(f'<attached from="{place}">\n{resource.text}\n</attached>')
                elif (resource.mime_type or "").startswith("image/"):
                    images.append(Image.from_base64(resource.blob))
            case _:
                raise ConfigError("Luxe cannot take audio.")
    text = "\n\n".join(["".join(words), *attached])
    if not text.strip() and not images:
        raise ConfigError("The prompt is empty.")
    return UserMessage(text, tuple(images), typed="".join(words) if attached else "")


def _place(uri: str) -> str:
    return unquote(uri.removeprefix("file://")) if uri.startswith("file://") else uri


def as_servers(servers: Iterable[object]) -> Json:
    """In the shape of mcp.json, where a name cannot hold a slash."""
    entries: Json = {}
    for server in servers:
        match server:
            case schema.McpServerStdio(name=name, command=command, args=args, env=env):
                entries[name] = {"command": command, "args": args, "env": {one.name: one.value for one in env}}
            case schema.HttpMcpServer() | schema.SseMcpServer():
                headers = {one.name: one.value for one in server.headers}
                entries[server.name] = {"type": server.type, "url": server.url, "headers": headers}
    return {name.replace("/", "-"): entry for name, entry in entries.items()}
