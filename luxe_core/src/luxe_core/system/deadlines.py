"""A time limit on plugins' code, so that a hook that hangs fails instead of holding up an unattended run."""

import asyncio
import signal
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_TOO_SLOW = "it took longer than plugins.timeout_secs"
_STUCK_AFTER_SECS = 1
_running: ContextVar[tuple[asyncio.Timeout, float] | None] = ContextVar("running", default=None)


def break_in(*_: object) -> None:
    """The command line's handler for SIGALRM. A program that embeds Luxe keeps its own, and has no `Alarm`."""
    raise TimeoutError(_TOO_SLOW)


class Alarm:
    """A time limit on code that never yields to the event loop. Only the outermost use of it counts."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._depth = seconds, 0
        self._is_ours = signal.getsignal(signal.SIGALRM) is break_in
        self.was_stuck = False  # the code that was last interrupted had been running for a while

    def __enter__(self) -> None:
        self._depth += 1
        self.restart()

    def restart(self) -> None:
        """Give the next piece of code the whole time again."""
        if self._is_ours and self._depth == 1:
            signal.setitimer(signal.ITIMER_REAL, self._seconds)

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is KeyboardInterrupt and self._is_ours:
            seconds_left, _interval = signal.getitimer(signal.ITIMER_REAL)
            self.was_stuck = self._seconds - seconds_left > _STUCK_AFTER_SECS
        self._depth -= 1
        if self._is_ours and not self._depth:
            signal.setitimer(signal.ITIMER_REAL, 0)


async def awaited(work: Awaitable[T], seconds: float) -> T:
    """Await a plugin's work within a time limit, which `paused` can lift for a while."""
    limit = asyncio.timeout(seconds)
    token = _running.set((limit, seconds))
    try:
        async with limit:
            return await work
    except TimeoutError:
        if limit.expired():
            raise TimeoutError(_TOO_SLOW) from None
        raise
    finally:
        _running.reset(token)


@contextmanager
def paused() -> Iterator[None]:
    """Stop the running hook's clock: time spent waiting for a model or a person is not the plugin's."""
    running = _running.get()
    if not running:
        yield
        return
    limit, seconds = running
    _reschedule(limit, None)
    try:
        yield
    finally:
        _reschedule(limit, asyncio.get_running_loop().time() + seconds)


def _reschedule(limit: asyncio.Timeout, when: float | None) -> None:
    with suppress(RuntimeError):  # the hook has returned, and this is a task that it left behind
        limit.reschedule(when)
