"""Landlock and a mount namespace hold a thread for good, so each program is started from a thread of its own."""

from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

_T = TypeVar("_T")


class OneUseThread:
    """A thread that runs `prepare` at once, waits for one piece of work, and ends."""

    def __init__(self, prepare: Callable[[], None] = lambda: None) -> None:
        self._work: SimpleQueue[Callable[[], Any]] = SimpleQueue()
        self._outcome: Future[Any] = Future()
        Thread(target=self._live, args=[prepare], daemon=True).start()

    def _live(self, prepare: Callable[[], None]) -> None:
        try:
            prepare()
            self._outcome.set_result(self._work.get()())
        except Exception as error:
            self._outcome.set_exception(error)

    def run(self, work: Callable[[], _T]) -> _T:
        """The result of `work`. If `prepare` failed, its error is raised and the work is not done."""
        self._work.put(work)
        result: _T = self._outcome.result()
        return result

    def dismiss(self) -> None:
        """Wait for `prepare`, which may be using what the caller is about to close, and let the thread end."""
        self._work.put(lambda: None)
        self._outcome.exception()
