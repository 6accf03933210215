"""Waking the processes that follow a run, so that none of them has to poll.

A follower keeps a named pipe open in its topic's folder, and whoever has written something down sends a byte to each
pipe there. Only the wake-up goes this way. What has happened is always read from the files.
"""

import asyncio
import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from luxe_core import App

from .folder import loop_file

STATE = "state"  # the topic for the state, the messages and the pause


def _pipes(app: App, topic: str) -> list[str]:
    try:
        return [entry.path for entry in os.scandir(loop_file(app, f"followers/{topic}")) if entry.name[0] != "."]
    except OSError:
        return []


def has_followers(app: App, topic: str) -> bool:
    return bool(_pipes(app, topic))


def ring(app: App, topic: str = STATE) -> None:
    """It never waits and never fails. A pipe that is full has been rung already."""
    for path in _pipes(app, topic):
        with suppress(OSError):
            _send_a_byte(path)


def _send_a_byte(path: str) -> None:
    try:
        pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno == errno.ENXIO:  # its follower was killed
            os.unlink(path)
        return
    try:
        os.write(pipe, b".")
    finally:
        os.close(pipe)


@contextmanager
def listening(app: App, topic: str = STATE) -> Iterator[asyncio.Event]:
    """An event that is set at each ring. Clear it before reading the files."""
    folder, name = loop_file(app, f"followers/{topic}"), os.urandom(8).hex()
    folder.mkdir(parents=True, exist_ok=True)
    # Hidden until it is open, or it would be taken for a killed follower's.
    os.mkfifo(folder / f".{name}", 0o600)
    pipe = os.open(folder / f".{name}", os.O_RDWR | os.O_NONBLOCK)  # with a writer, it never reads as ended
    path = (folder / f".{name}").rename(folder / name)
    rung, loop = asyncio.Event(), asyncio.get_running_loop()

    def hear() -> None:
        with suppress(BlockingIOError):
            os.read(pipe, 65536)
        rung.set()

    loop.add_reader(pipe, hear)
    try:
        yield rung
    finally:
        loop.remove_reader(pipe)
        os.close(pipe)
        path.unlink(missing_ok=True)
