"""Time and a session's requests: how long a reply may stall, and how long the pause before the next may be."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable
from typing import TYPE_CHECKING

from ..basics.errors import ProviderError
from ..spec.core_settings import NetworkSettings
from ..spec.reply import ReplyBuilder

if TYPE_CHECKING:
    from .session import Session

_A_PERSONS_PAUSE_SECS = 600  # to read a reply, try it out and answer
_LONGEST_USEFUL_PAUSE_SECS = 3600  # no cache outlasts a longer one, so it says nothing of which lifetime to buy


class Pauses:
    """What a session's past says of the pause before its next request."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._last_request: float | None = None
        self._longest = 0.0

    def expected_after_this_request(self) -> float:
        """Call it as each request is made."""
        session, now = self._session, time.time()  # the monotonic clock stops while a machine sleeps
        if self._last_request and now - self._last_request < _LONGEST_USEFUL_PAUSE_SECS:
            self._longest = max(self._longest, now - self._last_request)
        self._last_request = now
        waits_for_a_person = session.user is not None and session.parent is None
        for_a_person = _A_PERSONS_PAUSE_SECS if waits_for_a_person else 0
        return max(self._longest, for_a_person, session.settings(NetworkSettings).expected_pause_secs)


async def unless_stalled(stream: Awaitable[None], reply: ReplyBuilder, seconds: float) -> None:
    """Await a stream, and end it if it stays open for so many seconds without adding to the reply."""
    loop, timeout = asyncio.get_running_loop(), asyncio.timeout(None)

    next_look: asyncio.TimerHandle

    def look() -> None:
        nonlocal next_look
        seconds_left = reply.last_grew + seconds - time.monotonic()
        if seconds_left > 0:
            next_look = loop.call_later(seconds_left, look)
        else:
            timeout.reschedule(loop.time())

    next_look = loop.call_later(seconds, look)
    try:
        async with timeout:
            await stream
    except TimeoutError:
        if not timeout.expired():
            raise
        raise ProviderError("the reply sent only keep-alives for network.stall_timeout_secs", "garbled") from None
    finally:
        next_look.cancel()
