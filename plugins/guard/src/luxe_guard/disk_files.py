"""Listing and reading the files that the guard learns from, and noticing when they change."""

import codecs
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

MOST_FILE_BYTES = 1_000_000
_NOT_WALKED = (".git", "node_modules", ".venv")

Stamp = tuple[int, int] | None  # the time of the last change, and the size


def files_below(top: str) -> Iterator[str]:
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = [name for name in subfolders if name not in _NOT_WALKED]
        yield from (os.path.join(folder, name) for name in names)


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size


def changed(stamps: dict[str, Stamp], count: int | None = None) -> list[str]:
    """Those of the first `count` paths that have changed since this was last asked."""
    fresh = {path: now for path, seen in islice(stamps.items(), count) if (now := stamp(path)) != seen}
    stamps.update(fresh)
    return list(fresh)


def text_of(path: str) -> str:
    """A small regular file's text. A `.env` may be a pipe, from which a password manager serves it."""
    with suppress(OSError):
        if stat.S_ISREG(os.stat(path).st_mode):
            with open(path, "rb") as file:
                data = file.read(MOST_FILE_BYTES)
            is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell saves it
            return data.decode("utf-16" if is_utf16 else "utf-8", errors="replace")
    return ""
