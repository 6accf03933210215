"""Server-sent events, read from a stream of bytes."""

import re
from codecs import BOM_UTF8
from collections.abc import AsyncIterator
from typing import Literal

_LINE_END = re.compile(rb"\r\n?|\n")


async def read_events(chunks: AsyncIterator[bytes]) -> AsyncIterator[tuple[Literal["data", "error"], bytes]]:
    """Each event's data. Some servers report a failure in a field called `error`, which is passed on too."""
    data: list[bytes] = []
    async for lines in _whole_lines(chunks):
        for line in lines:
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


async def _whole_lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[list[bytes]]:
    """The lines that each chunk completes. httpx's own lines would also end at U+2028, which JSON may hold."""
    pending, after_return = bytearray(), False
    async for chunk in chunks:
        first, *others = _LINE_END.split(chunk.removeprefix(b"\n") if after_return else chunk)
        after_return = chunk.endswith(b"\r")
        pending += first
        if others:
            yield [bytes(pending), *others[:-1]]
            pending = bytearray(others[-1])
    yield [bytes(pending)]
