"""The real command in a pseudo-terminal, with the screen that a person would see."""

import fcntl
import os
import pty
import re
import select
import termios
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Self

import pyte

from .workspace import Command

_BACKGROUND_QUERY = b"\x1b]11;?"
_ATTRIBUTES_QUERY = b"\x1b[c"
# Requests about keyboard protocols and modes. pyte does not know them, and would print their ends.
_UNKNOWN_TO_PYTE = rb"\x1b\[[<>]\d*u|\x1b\[\?\d+\$p"


class Terminal:
    """A terminal window with `luxe` running in it.

    `text` is what is on the screen, and `output` every byte that was sent to it. Like a real terminal, it answers the
    queries for its attributes and its `background` colour. `size` is columns and rows.
    """

    def __init__(
        self,
        command: Command,
        *arguments: str,
        size: tuple[int, int] = (100, 30),
        background: str = "16/18/1d",
        env: Mapping[str, str] | None = None,
    ) -> None:
        columns, rows = size
        self.screen = pyte.Screen(columns, rows)
        self.output = bytearray()
        self._stream = pyte.ByteStream(self.screen)
        self._background = background
        self._controller, self.device = pty.openpty()
        termios.tcsetwinsize(self._controller, (rows, columns))
        self.process = command.start(
            *arguments,
            env={"TERM": "xterm-256color", "COLORTERM": "truecolor", "TMUX": "", **(env or {})},
            stdin=self.device,
            stdout=self.device,
            stderr=self.device,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    @property
    def text(self) -> str:
        return "\n".join(line.rstrip() for line in self.screen.display)

    def type(self, keys: str, encoding: str = "utf-8") -> None:
        os.write(self._controller, keys.encode(encoding))

    def receive(self, seconds: float) -> bytes:
        """The next output, if any comes in time. It is not put on the screen."""
        readable, _, _ = select.select([self._controller], [], [], seconds)
        if not readable:
            return b""
        data = os.read(self._controller, 1 << 20)
        self.output += data
        if _BACKGROUND_QUERY in data:
            self.type(f"\x1b]11;rgb:{self._background}\x1b\\")
        if _ATTRIBUTES_QUERY in data:
            self.type("\x1b[?62;22c")
        return data

    def settle(self, seconds: float) -> None:
        """Draw whatever comes for so long."""
        deadline = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > deadline)

    def wait(self, condition: str | Callable[[], object], seconds: float = 60) -> None:
        """Draw what comes until a text is on the screen, or until a function returns something true."""
        is_met = (lambda: condition in self.text) if isinstance(condition, str) else condition
        deadline = time.monotonic() + seconds
        while not is_met():
            assert time.monotonic() < deadline, f"still waiting for {condition!r}:\n{self.text}"
            self._stream.feed(re.sub(_UNKNOWN_TO_PYTE, b"", self.receive(0.05)))

    def hang_up(self) -> None:
        """Close the window."""
        os.close(self._controller)
        os.close(self.device)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        with suppress(AssertionError):
            self.wait(lambda: self.process.poll() is not None, 30)
        self.hang_up()
