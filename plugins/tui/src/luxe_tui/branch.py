"""The workspace's git branch, kept up to date without polling."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from luxe_core import LuxeError, git, one_line

# In the repository's own folder. The second is where HEAD is kept with `--ref-format=reftable`.
_HEAD_FILES = ("HEAD", "reftable/tables.list")
_IN_MOVED_TO = 0x80  # git replaces a file by renaming its lock


class Branch:
    """Calls `changed` with the branch's name, each time that it is another.

    Linux says when HEAD is replaced. Elsewhere, call `check` whenever it may have been, which costs two stats.
    """

    def __init__(self, root: Path, changed: Callable[[str], None]) -> None:
        self._name = ""
        self._root, self._changed = root, changed
        self._git_dir: Path | None = None
        self._seen: object = None
        self._reading: asyncio.Task[None] | None = None
        self._notifications: int | None = None  # a file descriptor

    def check(self) -> None:
        if not self._reading and self._stamp() != self._seen:
            self._reading = asyncio.create_task(self._catch_up())

    def close(self) -> None:
        if self._reading:
            self._reading.cancel()
        if self._notifications is not None:
            asyncio.get_running_loop().remove_reader(self._notifications)
            os.close(self._notifications)
            self._notifications = None

    def _stamp(self) -> object:
        if not self._git_dir:
            return os.path.exists(self._root / ".git") or None
        stamps = []
        for name in _HEAD_FILES:
            with suppress(OSError):
                status = os.stat(self._git_dir / name)
                stamps.append((status.st_ino, status.st_mtime_ns))
        return stamps

    async def _catch_up(self) -> None:
        while (stamp := self._stamp()) != self._seen:
            self._seen = stamp
            try:
                name = await self._read_name()
            except (LuxeError, OSError):
                name = ""
            if name != self._name:
                self._name = name
                self._changed(name)
        self._reading = None

    async def _read_name(self) -> str:
        if not self._git_dir:
            self._git_dir = Path(await self._git("rev-parse", "--absolute-git-dir"))
            self._listen(self._git_dir)
            self._seen = self._stamp()
        if reference := await self._git("symbolic-ref", "--quiet", "HEAD"):
            return one_line(reference.removeprefix("refs/heads/"), 40)
        return f"detached at {await self._git('rev-parse', '--short', 'HEAD')}"

    async def _git(self, *arguments: str) -> str:
        return os.fsdecode(await git(self._root, *arguments, ok=(0, 1))).removesuffix("\n")

    def _listen(self, git_dir: Path) -> None:
        if sys.platform != "linux":
            return
        import ctypes

        libc = ctypes.CDLL(None)
        if (descriptor := libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)) < 0:  # the user's limit is reached
            return
        for name in _HEAD_FILES:
            libc.inotify_add_watch(descriptor, os.fsencode((git_dir / name).parent), _IN_MOVED_TO)

        def notified() -> None:
            os.read(descriptor, 65536)
            self.check()

        self._notifications = descriptor
        asyncio.get_running_loop().add_reader(descriptor, notified)
