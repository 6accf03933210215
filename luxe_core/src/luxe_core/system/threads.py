"""Blocking work, off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_thread(function: Callable[[], T]) -> "asyncio.Future[T]":
    """Like `asyncio.to_thread`, but a function that hangs holds up neither a pool nor Luxe's exit."""
    return asyncio.wrap_future(begin_in_thread(function))


def begin_in_thread(function: Callable[[], T]) -> Future[T]:
    """The same for a caller that is not async."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future
