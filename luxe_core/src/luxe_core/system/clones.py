"""Copies of files that take no time and no space."""

import fcntl
import os
import sys
from contextlib import suppress
from pathlib import Path

_FICLONE = 0x40049409  # Linux's request to share a file's blocks until one side writes


def clone_file(source: str | Path, target: str | Path) -> bool:
    """Make `target`, which must not exist, a copy-on-write clone of a file. False where the file system cannot."""
    if sys.platform == "darwin":
        import ctypes

        return bool(ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0) == 0)
    with open(source, "rb") as original, open(target, "xb") as copy, suppress(OSError):
        fcntl.ioctl(copy.fileno(), _FICLONE, original.fileno())
        return True
    os.unlink(target)
    return False
