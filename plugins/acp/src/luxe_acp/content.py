"""Text, pictures and diffs in the protocol's shapes."""

import re
from collections.abc import Iterator
from pathlib import Path

from acp import schema

from luxe_core import Image, markdown_block, printable

_FILE_HEADER = r"(?m)^--- a/.*\n\+\+\+ b/(.*)(?=\n@@)"
_HUNK_HEADER = r"\n@@ -(\S+) .*"


def as_block(value: str | Image) -> schema.TextContentBlock | schema.ImageContentBlock:
    if isinstance(value, Image):
        return schema.ImageContentBlock(type="image", mime_type=value.media_type, data=value.data)
    return schema.TextContentBlock(type="text", text=value)


def as_content(value: str | Image) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(type="content", content=as_block(value))


def fenced(text: str) -> str:
    """Editors render Markdown, and a tool's output must stay text."""
    return markdown_block(printable(text).rstrip("\n"))


def diffs(unified: str, workspace: Path) -> list[schema.FileEditToolCallContent]:
    """The text before and after each hunk. Empty for anything but a unified diff."""
    preamble, *files = re.split(_FILE_HEADER, unified)
    if preamble:
        return []
    found = []
    for name, body in _in_pairs(files):
        path = str(workspace / Path(name).expanduser())
        _, *hunks = re.split(_HUNK_HEADER, body)
        for old_range, hunk in _in_pairs(hunks):
            is_new_file = old_range == "0,0"
            old, new = None if is_new_file else _side(hunk, "-"), _side(hunk, "+")
            found.append(schema.FileEditToolCallContent(type="diff", path=path, old_text=old, new_text=new))
    return found


def _in_pairs(pieces: list[str]) -> Iterator[tuple[str, str]]:
    """What `re.split` gives: each header's group, with the text that follows it."""
    return zip(pieces[::2], pieces[1::2], strict=True)


def _side(hunk: str, sign: str) -> str:
    return "".join(f"{line[1:]}\n" for line in hunk.split("\n") if line.startswith((" ", sign)))
