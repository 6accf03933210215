"""When the agent's calls ran, by the clock that stamps the workspace's files."""

import ctypes
import os
import struct
import sys
from bisect import bisect_right
from contextlib import suppress
from pathlib import Path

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

    def __init__(self, app: App, folder: Path) -> None:
        self._path = folder / "clock"
        with suppress(OSError):
            if folder.stat().st_dev != app.workspace.stat().st_dev:
                in_workspace = app.current_workspace.private_path("logs", "clock")
                in_workspace.touch()
                self._path = in_workspace
        self._path.touch()

    def now(self) -> int:
        try:
            # Linux stamps a file finely only if its last stamp has been read, and never stamps any file earlier
            # afterwards. So this is later than all before it, and the second touch makes it earlier than all after.
            os.stat(self._path)
            os.utime(self._path)
            moment = os.stat(self._path).st_ctime_ns
            os.utime(self._path)
        except OSError:  # a command has deleted it
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch()
            return os.stat(self._path).st_ctime_ns
        return moment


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
