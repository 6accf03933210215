"""Reading a window of any file in bounded time and memory. Only a line feed ends a line, in every tool."""

import codecs
import os
from pathlib import Path
from typing import BinaryIO

from luxe_core import Call, Image, Output, ToolError, in_thread

from .paths import explain_missing, locate, require_regular_file, shown
from .seen import fingerprint_file, remember

_LINE_BYTES = 2000
_SNIFFED_BYTES = 8000  # as many as git looks at to tell a binary file
_PIECE_BYTES = 1 << 20
_MOST_PIECES_IN_A_LINE = 64
_ROOM_FOR_REMARKS = 250


def is_binary(data: bytes) -> bool:
    """Whether a file that starts with `data` is binary or UTF-16."""
    return b"\0" in data[:_SNIFFED_BYTES] or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


async def read_path(call: Call, name: str, offset: int, limit: int) -> Output:
    path = locate(call, name)
    if path.is_dir():
        names = sorted(f"{entry.name}/" if entry.is_dir() else entry.name for entry in path.iterdir())
        return Output("\n".join(names) or "(empty folder)")
    if not path.exists():
        raise await explain_missing(call, name)
    require_regular_file(path, name)
    if offset < 1 or limit < 1:
        raise ToolError("offset is a line number, from 1, and limit is at least 1. For a file's end, use tail in bash.")
    # Taken first: if the file changes during the read, the agent has not seen the change.
    seen, output = await in_thread(lambda: (fingerprint_file(path), _read(call, path, name, offset, limit)))
    remember(call, path, seen)
    if path != call.path(name):
        return Output(f"[The file's exact name is {shown(call, path)}]\n{output.text}", output.images)
    return output


def _read(call: Call, path: Path, name: str, offset: int, limit: int) -> Output:
    if image := Image.load(path):
        return Output(f"{name} ({image.media_type})", (image,))
    with path.open("rb") as file:
        start = file.read(_SNIFFED_BYTES)
        if is_binary(start):
            size = path.stat().st_size
            raise ToolError(f"{name} is binary or UTF-16 ({size:,} bytes). Look at it with file, xxd or iconv in bash.")
        file.seek(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
        skipped = _skip_lines(file, offset - 1)
        if text := _numbered(call, file, offset, limit):
            return Output(text)
    if offset > 1:
        raise ToolError(f"{name} has fewer than {offset} lines. Use an offset of at most {max(skipped, 1)}.")
    return Output("(empty file)")


def _skip_lines(file: BinaryIO, count: int) -> int:
    """Move past `count` lines, or to the end of the file. Returns how many were passed."""
    skipped = 0
    while skipped < count and (piece := file.read(_PIECE_BYTES)):
        line_ends = piece.count(b"\n")
        if skipped + line_ends >= count:
            rest = piece.split(b"\n", count - skipped)[-1]
            file.seek(-len(rest), os.SEEK_CUR)
            return count
        skipped += line_ends
    return skipped


def _numbered(call: Call, file: BinaryIO, first: int, limit: int) -> str:
    """As many of `limit` numbered lines as the result has room for. A line that is asked for alone may fill it."""
    room = call.limit - _ROOM_FOR_REMARKS
    lines: list[str] = []
    widest = max(100, room - _ROOM_FOR_REMARKS)
    width = widest if limit == 1 else min(_LINE_BYTES, widest)
    while raw := file.readline(width):
        number = first + len(lines)
        line = f"{number}\t" + raw.decode(errors="replace").removesuffix("\n").removesuffix("\r")
        too_long = len(raw) == width and not raw.endswith(b"\n")
        if too_long:
            line = call.app.secrets.mask_excerpt(line, cut_after=True)
            line += f" [line cut; for more use offset={number} limit=1, or cut -c in bash]"
        room -= len(line) + 1
        if lines and (room < 0 or len(lines) == limit):
            lines.append(f"[More follows: read with offset={number}.]")
            break
        lines.append(line)
        if too_long and not _skip_rest_of_line(file):
            break
    return "\n".join(lines)


def _skip_rest_of_line(file: BinaryIO) -> bool:
    """False if the line is too long even to skip."""
    for _ in range(_MOST_PIECES_IN_A_LINE):
        piece = file.readline(_PIECE_BYTES)
        if not piece or piece.endswith(b"\n"):
            return True
    return False
