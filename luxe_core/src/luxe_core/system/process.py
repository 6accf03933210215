"""A running program, and its output."""

import asyncio
import codecs
import os
import subprocess
import time
from collections.abc import Callable
from typing import IO, Any, cast

from ..basics.values import frozen
from .reaper import Reaper
from .secrets import Secrets
from .threads import in_thread

_PIPE_BYTES = 1 << 20  # the most that a pipe can hold
_REST_PER_LOOK = 20  # the time between two looks for new secrets, as a multiple of the time that one takes


@frozen
class Completed:
    """A program that has ended."""

    code: int  # negative if a signal ended it
    output: str  # stdout and stderr together
    timed_out: bool = False


class Process:
    """A running program. Its output is kept as a head and a tail of `limit` bytes in all, and given out masked."""

    def __init__(
        self,
        reaper: Reaper,
        popen: subprocess.Popen[bytes],
        mark: str,
        limit: int,
        on_output: Callable[[str], None] | None,
        secrets: Secrets,
        find_secrets: Callable[[str], None],
    ) -> None:
        self.pid = popen.pid
        # With `talk`, these two are the caller's, and the output that is kept here is stderr.
        self.stdin = popen.stdin
        self.stdout = popen.stdout if popen.stderr else None
        self._reaper, self._mark = reaper, mark
        self._limit, self._on_output = limit, on_output
        self._secrets, self._find_secrets = secrets, find_secrets
        self._unshown = self._untaken = ""  # each may be the start of a secret, so it waits for what follows
        self._next_look = 0.0
        self._head, self._tail, self._dropped = bytearray(), bytearray(), 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._pipe = cast(IO[bytes], popen.stderr or popen.stdout)
        self._loop = asyncio.get_running_loop()
        os.set_blocking(self._pipe.fileno(), False)
        self._loop.add_reader(self._pipe, self._read)
        self._exit = _exit_of(popen)
        reaper.watch(self.pid, self._exit)

    @property
    def code(self) -> int | None:
        """The exit code, or None while it runs."""
        return self._exit.result() if self._exit.done() else None

    def _read(self) -> None:
        try:
            data = b"" if self._pipe.closed else os.read(self._pipe.fileno(), _PIPE_BYTES)
        except BlockingIOError:
            return
        if not data:
            self._close_pipe()
            return
        room = max(0, self._limit // 2 - len(self._head))
        self._head += data[:room]
        self._tail += data[room:]
        if (excess := len(self._tail) - self._limit // 2) > 0:
            del self._tail[:excess]
            self._dropped += excess
        if self._on_output:
            text = self._unshown + self._decoder.decode(data)
            self._look_for_new_secrets(text)
            text, self._unshown = self._secrets.mask_so_far(text)
            self._on_output(text)

    def _look_for_new_secrets(self, text: str) -> None:
        """The program may have just made the secret that it prints. Looking gets a small share of the time."""
        if text and time.monotonic() >= self._next_look:
            began = time.thread_time()
            self._find_secrets(text)
            self._next_look = time.monotonic() + (time.thread_time() - began) * _REST_PER_LOOK

    def _close_pipe(self) -> None:
        if not self._pipe.closed:
            self._loop.remove_reader(self._pipe)
            self._pipe.close()

    async def streams(self, longest_line: int = 1 << 16) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """The stdout and stdin of a program that was started with `talk`. They close when it ends."""
        reader = asyncio.StreamReader(longest_line)
        await self._loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), self.stdout)
        pipe, protocol = await self._loop.connect_write_pipe(asyncio.streams.FlowControlMixin, self.stdin)
        return reader, asyncio.StreamWriter(pipe, protocol, None, self._loop)

    def take_output(self) -> str:
        """The output since this was last called."""
        self._read()
        head, tail, dropped = self._head, self._tail, self._dropped
        self._head, self._tail, self._dropped = bytearray(), bytearray(), 0
        before_gap, after_gap = (head, tail) if dropped else (b"", head + tail)
        start, rest = before_gap.decode(errors="replace"), after_gap.decode(errors="replace")
        if text := start + rest:
            self._find_secrets(text)  # the program may have made a file of them
        if dropped:
            start = self._secrets.mask_excerpt(self._untaken + start, cut_after=True)
            text = f"{start}\n[... {dropped:,} bytes left out ...]\n{self._secrets.mask_excerpt(rest, cut_before=True)}"
        else:
            text = self._untaken + text
        if self.code is None:
            text, self._untaken = self._secrets.mask_so_far(text)
            return text
        self._untaken = ""
        return self._secrets.mask(text)

    async def wait(self, timeout: float | None = None, *, unless: asyncio.Future[Any] | None = None) -> bool:
        """Wait for the program itself, not for children that hold its pipe. False if it still runs.

        The wait also ends when `unless` is done.
        """
        awaited = [self._exit, unless] if unless else [self._exit]
        await asyncio.wait(awaited, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        return self._exit.done()

    async def kill(self) -> None:
        """End it and everything that it started: with SIGTERM, and after two seconds with SIGKILL."""
        await self._reaper.end(self.pid, self._mark)
        await self.wait(5)
        self.release()

    def release(self) -> None:
        """Stop following it. Children that it left running are still ended with the application."""
        self._read()
        if self._on_output and self._unshown:
            self._on_output(self._secrets.mask(self._unshown))
        self._on_output = None
        self._reaper.forget_if_ended(self.pid)


def _exit_of(popen: subprocess.Popen[bytes]) -> asyncio.Future[int]:
    """The exit code to come. Linux can tell the event loop directly, which saves a thread for each command."""
    try:
        descriptor = os.pidfd_open(popen.pid)
    except (AttributeError, OSError):
        return in_thread(popen.wait)
    loop = asyncio.get_running_loop()
    exited = loop.create_future()

    def collect() -> None:
        loop.remove_reader(descriptor)
        os.close(descriptor)
        exited.set_result(popen.wait())

    loop.add_reader(descriptor, collect)
    return exited
