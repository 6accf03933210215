"""When the agent's calls ran, by the clock that stamps the workspace's files."""

import ctypes
import os
import struct
import sys
from bisect import bisect_right
from contextlib import suppress
from typing import BinaryIO

from luxe_core import App

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX_BYTES, _STATX_BTIME_OFFSET = 256, 80


class Timeline:
    """The periods in which a call was running, in nanoseconds."""

    def __init__(self, began: int) -> None:
        self.began = self.last_look = began
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._first_unseen = 0  # the first period that no look at the workspace has covered whole

    @property
    def is_running(self) -> bool:
        return len(self._starts) > len(self._ends)

    def start(self, moment: int) -> None:
        self._starts.append(moment)

    def end(self, moment: int) -> None:
        self._ends.append(moment)

    def workspace_was_seen(self, moment: int) -> None:
        self.last_look = moment
        self._first_unseen = len(self._ends)

    def was_running_at(self, moment: int) -> bool:
        period = bisect_right(self._starts, moment) - 1
        return period >= 0 and (period == len(self._ends) or moment <= self._ends[period])

    def ran_unseen_before(self, moment: int) -> bool:
        """Whether a call ran between the last look at the workspace and a moment."""
        return self._first_unseen < len(self._starts) and self._starts[self._first_unseen] <= moment


class FileClock:
    """Reads the time by touching a file. Files' clock lags behind the system's, and may be another machine's."""

    def __init__(self, app: App, log: BinaryIO) -> None:
        self._file = log
        with suppress(OSError):
            if os.fstat(log.fileno()).st_dev != app.workspace.stat().st_dev:
                self._file = app.current_workspace.private_path("logs", "clock").open("ab")
        self._is_the_log = self._file is log

    def now(self) -> int:
        """A moment that is to be written in the log at once."""
        # Linux stamps a file finely only if its last stamp has been read, and then stamps no file earlier than that.
        # So this moment is later than every change so far, and the next stamp makes it earlier than all to come.
        descriptor = self._file.fileno()
        os.fstat(descriptor)
        os.utime(descriptor)
        moment = os.fstat(descriptor).st_ctime_ns
        if not self._is_the_log:
            os.utime(descriptor)
        return moment

    def close(self) -> None:
        self._file.close()


def created_at(path: str) -> int | None:
    """When a file was made, under whatever name. None where the file system does not say."""
    if sys.platform == "darwin":
        with suppress(OSError):
            return int(os.lstat(path).st_birthtime * 10**9)
    elif statx := getattr(ctypes.CDLL(None), "statx", None):
        answer = ctypes.create_string_buffer(_STATX_BYTES)
        failed = statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, answer)
        (known_fields,) = struct.unpack_from("I", answer)
        if not failed and known_fields & _STATX_BTIME:
            seconds, nanoseconds = struct.unpack_from("qI", answer, _STATX_BTIME_OFFSET)
            return int(seconds * 10**9 + nanoseconds)
    return None
