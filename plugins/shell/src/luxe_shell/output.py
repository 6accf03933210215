"""A command's output as the model gets it. What does not fit is kept in a file that the result names."""

import time
import zlib
from contextlib import suppress
from pathlib import Path

from luxe_core import Call, in_thread, write_file

from . import OUTPUT_FOLDER
from .terminal import as_last_shown

MOST_KEPT_BYTES = 8_000_000
_MOST_SHOWN_CHARS = 40_000
_ROOM_FOR_REMARKS = 600
_MOST_FILES = 50
_MOST_FOLDER_BYTES = 50_000_000
_LONGEST_KEPT_SECS = 7 * 24 * 3600


async def for_model(call: Call, output: str) -> str:
    """The output as a terminal would leave it, masked, and cut in the middle if it is long."""
    if len(output) > _MOST_SHOWN_CHARS:
        return await in_thread(lambda: _presented(call, output))
    return _presented(call, output)


def _presented(call: Call, output: str) -> str:
    # Masked after the colour codes are gone, since they can stand in the middle of a secret.
    text = call.app.mask(as_last_shown(output)).rstrip("\n")
    room = max(200, min(_MOST_SHOWN_CHARS, call.limit - _ROOM_FOR_REMARKS))
    if len(text) <= room:
        return text
    head, tail = text[: room // 2], text[-(room // 2) :]
    head = head.rpartition("\n")[0] or head
    tail = tail.partition("\n")[2] or tail
    data = f"{text}\n".encode()
    left_out = len(data) - len(head.encode()) - len(tail.encode())
    try:
        name = _save(call, data).relative_to(call.app.workspace)
    except OSError as error:
        advice = f"They could not be saved ({error}). Run it again through grep or tail."
    else:
        first_missing_line = head.count("\n") + 2
        extent = "The whole output is" if len(output) < MOST_KEPT_BYTES else "Its first and last 4 MB are"
        advice = f"{extent} in {name} (grep it, or read from offset={first_missing_line})"
    return f"{head}\n[... {left_out:,} bytes left out. {advice} ...]\n{tail}"


def _save(call: Call, data: bytes) -> Path:
    # Named by its content, so that a command that is repeated to no effect gives the same result each time.
    path = call.app.current_workspace.private_path(OUTPUT_FOLDER, f"{zlib.crc32(data):08x}.log")
    write_file(path, data, private=True)
    with suppress(FileNotFoundError):  # another session is pruning too
        _prune(path.parent)
    return path


def _prune(folder: Path) -> None:
    """Delete the oldest files that are beyond the limits of number, size and age."""
    statuses = {path: path.lstat() for path in folder.glob("????????.log")}
    newest_first = sorted(statuses, key=lambda path: statuses[path].st_mtime_ns, reverse=True)
    total_bytes = 0
    for count, path in enumerate(newest_first, start=1):
        total_bytes += statuses[path].st_size
        age = time.time() - statuses[path].st_mtime
        if count > _MOST_FILES or total_bytes > _MOST_FOLDER_BYTES or age > _LONGEST_KEPT_SECS:
            path.unlink()
