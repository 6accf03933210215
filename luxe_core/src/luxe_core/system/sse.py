"""Server-sent events, read from a stream of bytes."""

import re
from codecs import BOM_UTF8
from collections.abc import AsyncIterator
from typing import Literal


async def read_events(chunks: AsyncIterator[bytes]) -> AsyncIterator[tuple[Literal["data", "error"], bytes]]:
    """Each event's data. Some servers report a failure in a field called `error`, which is passed on too."""
    data: list[bytes] = []
    async for line in _lines(chunks):
        field, _, value = line.removeprefix(BOM_UTF8).partition(b":")
        if field == b"data" and value.strip():
            data.append(value.strip())
        elif field == b"error":
            yield "error", value
        elif not line and data:
            yield "data", b"\n".join(data)
            data = []
    if data:
        yield "data", b"\n".join(data)


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Split bytes, not text: httpx's own lines also end at U+2028, which JSON may hold."""
    pending, after_return = bytearray(), False
    async for chunk in chunks:
        first, *others = re.split(rb"\r\n?|\n", chunk.removeprefix(b"\n") if after_return else chunk)
        after_return = chunk.endswith(b"\r")
        pending += first
        for piece in others:
            yield bytes(pending)
            pending = bytearray(piece)
    yield bytes(pending)
