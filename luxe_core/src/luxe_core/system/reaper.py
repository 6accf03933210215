"""Ending programs with all that they started, even when Luxe itself is killed.

Each program leads a process group. A child that leaves its group is still found, where there is a /proc, by
the mark in its environment.
"""

import asyncio
import os
import signal
import subprocess
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

COMMAND_MARK = "LUXE_COMMAND"

# Reads the live process groups, a line at a time, and ends the last list when Luxe dies, even by kill -9.
# Then it ends the children that left their group, which have the mark $0 in their environment.
_WATCHDOG = """while read -r line; do last=$line; done; for group in $last; do kill -KILL "-$group"; done
for file in $(grep -ls "$0" /proc/[0-9]*/environ); do pid=${file#/proc/}; kill -KILL "${pid%/*}"; done"""


class Reaper:
    """Keeps track of one runner's programs."""

    def __init__(self) -> None:
        self._prefix = f"{os.urandom(6).hex()}-"  # which every mark of this reaper's starts with
        self._marks_given = 0
        self._exits: dict[int, asyncio.Future[int]] = {}  # by the leader of each live group
        self._watchdog: subprocess.Popen[bytes] | None = None

    def new_mark(self) -> str:
        """The value of `COMMAND_MARK` for the next program."""
        self._marks_given += 1
        return f"{self._prefix}{self._marks_given}"

    @property
    def has_survivors(self) -> bool:
        """Whether a program, or a child that one left behind, may still be running."""
        if self._exits:
            return True
        return self._watchdog is not None and any(_descendants((), self._prefix))

    def watch(self, leader: int, exit_code: asyncio.Future[int]) -> None:
        self._exits[leader] = exit_code
        self._tell_watchdog()

    def forget_if_ended(self, leader: int) -> None:
        """Drop a group that has no process left, since its number may be given to another."""
        try:
            os.killpg(leader, 0)
        except OSError:
            if self._exits.pop(leader, None):
                self._tell_watchdog()

    def kill(self, leader: int, mark: str) -> None:
        """End one program and its descendants."""
        _kill_trees([leader], f"{mark}\0")

    def _tell_watchdog(self) -> None:
        if not self._watchdog:
            self._watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, f"{COMMAND_MARK}={self._prefix}"],
                env={},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        with suppress(BrokenPipeError):
            groups = " ".join(map(str, self._exits))
            os.write(cast(IO[bytes], self._watchdog.stdin).fileno(), f"{groups}\n".encode())

    async def close(self) -> None:
        """End everything that is left."""
        if not self._watchdog:
            return
        _kill_trees(self._exits, self._prefix)
        if self._exits:
            await asyncio.wait(self._exits.values(), timeout=5)
        self._exits.clear()
        self._watchdog.kill()
        self._watchdog.communicate()
        self._watchdog = None


def _kill_trees(leaders: Collection[int], mark: str) -> None:
    for leader in leaders:
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)
    for pid in _descendants(leaders, mark):
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)


def _descendants(leaders: Collection[int], mark: str) -> Iterator[int]:
    """The processes in these leaders' sessions, and those whose mark starts with `mark`."""
    if not os.path.isdir("/proc"):
        return
    wanted = f"{COMMAND_MARK}={mark}".encode()
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        with suppress(OSError):
            if os.getsid(pid) in leaders or wanted in Path(f"/proc/{pid}/environ").read_bytes():
                yield pid
