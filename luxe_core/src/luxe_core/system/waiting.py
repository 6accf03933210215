"""Saying that a program still runs, so that one which hangs is not taken for Luxe hanging."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..basics.text import duration, one_line

_FIRST_SECS, _MOST_SECS_BETWEEN = 20.0, 300.0
_KEPT_CHARACTERS, _SHOWN_CHARACTERS = 2000, 100


@contextmanager
def reporting_progress(
    name: str, timeout: float, setting: str, say: Callable[[str], None]
) -> Iterator[Callable[[str], None]]:
    """While a program runs, `say` so after 20 seconds and then less and less often. It gives the `on_output` to use.

    `setting` names where its `timeout` comes from.
    """
    began = last_printed = time.monotonic()
    tail = ""

    def on_output(text: str) -> None:
        nonlocal tail, last_printed
        if text:
            tail, last_printed = (tail + text)[-_KEPT_CHARACTERS:], time.monotonic()

    async def report() -> None:
        ran, pause = 0.0, min(_FIRST_SECS, timeout / 2)
        while ran + pause < timeout:
            await asyncio.sleep(pause)
            ran, quiet = time.monotonic() - began, time.monotonic() - last_printed
            text = (
                f"{one_line(name, _SHOWN_CHARACTERS)} has run for {duration(ran)} of {duration(timeout)} ({setting})."
            )
            if quiet > ran / 2:
                text += f" It has been silent for {duration(quiet)}. If it hangs, stop the run and try it by hand."
            if lines := tail.strip().splitlines():
                text += f" Its last line: {one_line(lines[-1], _SHOWN_CHARACTERS)}"
            say(text)
            pause = min(ran, _MOST_SECS_BETWEEN)

    reporter = asyncio.create_task(report())
    try:
        yield on_output
    finally:
        reporter.cancel()
