"""Ending programs with all that they started, even when Luxe itself is killed.

Each program leads a process group, and carries a mark by which a child that leaves the group is still found. On Linux
the mark is the limit on file locks. The kernel does not enforce that limit, and every child inherits it, even a daemon
that clears or overwrites its environment. Elsewhere the mark is a variable, which `ps` shows.
"""

import asyncio
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import IO, cast

COMMAND_MARK = "LUXE_COMMAND"
GRACE_SECS = 2  # between SIGTERM and SIGKILL, for a program to remove its lock files and run its traps
_KILL_SECS = 3
_POLL_SECS = 0.01
_NEWS_DELAY_SECS = 0.05
_RLIMIT_LOCKS = 10
_MARKS_BY_LIMIT = (
    sys.platform == "linux"
    and os.path.exists("/proc/self/limits")
    and resource.getrlimit(_RLIMIT_LOCKS)[1] == resource.RLIM_INFINITY
)
_limit_lock = threading.Lock()  # a limit is the whole process's

# Reads the live process groups, a line at a time. When Luxe dies, even by kill -9, it ends the last of those lists and
# whatever has a mark that starts with $0.
_WATCHDOG = """
while read -r line; do groups=$line; done
signal() {{
    found=1
    for group in $groups; do kill -$1 -$group && found=0; done
    for pid in $({marked}); do kill -$1 $pid && found=0; done
    return $found
}}
signal TERM && sleep {grace} && signal KILL && signal KILL
"""
_MARKED_BY_LIMIT = 'grep -ls "^Max file locks *$0" /proc/[0-9]*/limits | cut -d/ -f3'
_MARKED_BY_VARIABLE = "ps axeww -o pid= -o command= | awk -v mark=$0 '$0 ~ \"LUXE_COMMAND=\" mark { print $1 }'"


class Reaper:
    """Keeps track of one runner's programs."""

    def __init__(self) -> None:
        self._prefix = str(10**10 + int.from_bytes(os.urandom(4)))  # which every mark of this reaper's starts with
        self._marks_given = 0
        self._exits: dict[int, asyncio.Future[int]] = {}  # by the leader of each live group
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._is_news_waiting = False  # for the watchdog
        self._strangers: set[str] = set()  # what /proc held when none of its own processes was left

    def new_mark(self) -> str:
        """The value of `COMMAND_MARK` for the next program."""
        self._marks_given += 1
        return f"{self._prefix}{self._marks_given:08}"

    def marking(self, mark: str) -> AbstractContextManager[None]:
        """Start the program that has this mark within this."""
        self._start_watchdog()
        return _inherited_limit(int(mark))

    @property
    def has_survivors(self) -> bool:
        """Whether a program, or a child that one left behind, may still be running.

        This is asked in every round. So it looks only at new processes, and where it would need `ps`, only at groups.
        """
        if self._exits:
            return True
        if not (self._watchdog and _MARKS_BY_LIMIT):
            return False
        everyone = set(os.listdir("/proc"))
        if any(_found_among(everyone - self._strangers, (), self._prefix)):
            return True
        self._strangers = everyone
        return False

    def watch(self, leader: int, exit_code: asyncio.Future[int]) -> None:
        self._exits[leader] = exit_code
        self._tell_watchdog_soon()

    def forget_if_ended(self, leader: int) -> None:
        """Drop a group that has no process left, since its number may be given to another."""
        try:
            os.killpg(leader, 0)
        except OSError:
            if self._exits.pop(leader, None):
                self._tell_watchdog_soon()

    async def end(self, leader: int, mark: str) -> None:
        """End one program and its descendants."""
        await _end([leader] if leader in self._exits else [], mark)

    def _start_watchdog(self) -> None:
        if self._watchdog:
            return
        script = _WATCHDOG.format(marked=_MARKED_BY_LIMIT if _MARKS_BY_LIMIT else _MARKED_BY_VARIABLE, grace=GRACE_SECS)
        with _inherited_limit(resource.RLIM_INFINITY):  # or a Luxe that runs this Luxe would end it too soon
            self._watchdog = subprocess.Popen(
                ["/bin/sh", "-c", script, self._prefix],
                env={"PATH": f"{os.defpath}:/run/current-system/sw/bin"},  # the last is NixOS's
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def _tell_watchdog_soon(self) -> None:
        """Most programs end in a moment, and are not worth waking it for. Until it is told, it finds them by mark."""
        if not self._is_news_waiting:
            self._is_news_waiting = True
            asyncio.get_running_loop().call_later(_NEWS_DELAY_SECS, self._tell_watchdog)

    def _tell_watchdog(self) -> None:
        self._is_news_waiting = False
        if self._watchdog:
            with suppress(BrokenPipeError):
                groups = " ".join(map(str, self._exits))
                os.write(cast(IO[bytes], self._watchdog.stdin).fileno(), f"{groups}\n".encode())

    async def close(self) -> None:
        """End everything that is left."""
        if not (watchdog := self._watchdog):
            return
        await _end(list(self._exits), self._prefix)
        if self._exits:
            await asyncio.wait(self._exits.values(), timeout=_KILL_SECS)
        self._exits.clear()
        self._watchdog, self._is_news_waiting = None, False
        watchdog.kill()
        watchdog.communicate()


@contextmanager
def _inherited_limit(value: int) -> Iterator[None]:
    """Set for Luxe itself, and put back. Setting it in the child would need a full fork, which is far slower."""
    if not _MARKS_BY_LIMIT:
        yield
        return
    with _limit_lock:
        own = resource.getrlimit(_RLIMIT_LOCKS)
        resource.setrlimit(_RLIMIT_LOCKS, (value, resource.RLIM_INFINITY))
        try:
            yield
        finally:
            resource.setrlimit(_RLIMIT_LOCKS, own)


async def _end(leaders: Collection[int], mark: str) -> None:
    """Ask the processes to end, and kill those that do not. A cancellation only cuts their time short."""
    living = _living(leaders, mark)
    _send(signal.SIGTERM, leaders, living)
    _send(signal.SIGCONT, leaders, living)  # one that is stopped cannot act on it
    try:
        deadline = time.monotonic() + GRACE_SECS
        while living and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECS)
            living = _living(leaders, mark)
    finally:
        _send(signal.SIGKILL, leaders, living)
    deadline = time.monotonic() + _KILL_SECS
    while living and time.monotonic() < deadline:  # one may have forked meanwhile
        await asyncio.sleep(_POLL_SECS)
        living = _living(leaders, mark)
        _send(signal.SIGKILL, leaders, living)


def _send(number: signal.Signals, leaders: Collection[int], living: dict[int, int]) -> None:
    """Signal each process once, since a second SIGTERM makes many programs skip their clean-up."""
    for group in set(living.values()).intersection(leaders):
        with suppress(OSError):
            os.killpg(group, number)
    for pid, group in living.items():
        if group not in leaders:
            with suppress(OSError):
                os.kill(pid, number)


def _living(leaders: Collection[int], mark: str) -> dict[int, int]:
    """The processes of these leaders, and those whose mark starts with `mark`: each one's group, by its id."""
    found = {}
    pids = _found_among(os.listdir("/proc"), leaders, mark) if _MARKS_BY_LIMIT else _found_by_variable(leaders, mark)
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, 0)  # fails for one that has become another user's, which is no use waiting for
            found[pid] = os.getpgid(pid)
    return found


def _found_among(names_in_proc: Collection[str], leaders: Collection[int], mark: str) -> Iterator[int]:
    for pid in map(int, filter(str.isdecimal, names_in_proc)):
        with suppress(OSError):
            is_ours = os.getsid(pid) in leaders or f" {mark}".encode() in _proc_file(pid, "limits")
            if is_ours and pid != os.getpid() and b"\nState:\tZ" not in _proc_file(pid, "status"):
                yield pid


def _proc_file(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.read(4096)


def _found_by_variable(leaders: Collection[int], mark: str) -> Iterator[int]:
    columns = ("-o", "pid=", "-o", "pgid=", "-o", "stat=", "-o", "command=")
    try:
        listing = subprocess.run(["/bin/ps", "axeww", *columns], capture_output=True).stdout
    except OSError:
        yield from leaders
        return
    for line in listing.split(b"\n"):
        match line.split(maxsplit=3):
            case [pid, group, state, command] if pid.isdigit() and group.isdigit() and not state.startswith(b"Z"):
                if int(group) in leaders or f"{COMMAND_MARK}={mark}".encode() in command:
                    yield int(pid)
