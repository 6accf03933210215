"""Textual's terminal driver, with the repairs that it needs here. Importing this module makes them."""

import codecs
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

from textual import screen
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual._xterm_parser import XTermParser
from textual.drivers import linux_driver
from textual.drivers._writer_thread import WriterThread
from textual.keys import Keys
from textual.message import Message

from .terminal import ALTERNATE_SCREEN, without_answers

SET_TITLE = "\x1b]2;"
_SAVE_TITLE = "\x1b[22;2t"
_RESTORE_TITLE = f"{SET_TITLE}\a\x1b[23;2t"  # emptied first, for a terminal that could not save it

# Many terminals send one of these for alt+enter or shift+enter, and Textual would take it for a plain enter.
for _sequence in ("\x1b\r", "\x1b\n", "\x1b[27;2;13~", "\x1b[27;3;13~"):
    ANSI_SEQUENCES_KEYS[_sequence] = (Keys.ControlJ,)  # type: ignore[index]

# Textual takes this for ctrl+w, which deletes further than alt+backspace does.
ANSI_SEQUENCES_KEYS["\x1b\x7f"] = (SimpleNamespace(value="alt+backspace"),)  # type: ignore[index]

# After a pause, Textual's timer can hold a change back for two frames, which at its 60 a second is 33 ms.
screen.UPDATE_PERIOD = 1 / 90  # type: ignore[misc]


class _Parser(XTermParser):
    """Over a slow link, the answers to `EarlyScreen`'s queries come after it has given up. Textual would type them."""

    _held_back = ""

    def feed(self, data: str) -> Iterable[Message]:
        if not data:  # which is the end of the input
            return super().feed(data)
        typed, self._held_back = without_answers(self._held_back + data)
        return super().feed(typed) if typed else ()


linux_driver.XTermParser = _Parser  # type: ignore[attr-defined]


def _key_decoder(_: str) -> Callable[[], codecs.IncrementalDecoder]:
    """Textual takes every terminal for UTF-8, and ends the app at the first byte that is not."""
    return partial(codecs.getincrementaldecoder(sys.stdin.encoding), "replace")


linux_driver.getincrementaldecoder = _key_decoder  # type: ignore[attr-defined, assignment]


class _Writer(WriterThread):
    """Textual's writer dies when the terminal is closed, and the app then waits for ever for room in its queue."""

    def run(self) -> None:
        while (text := self._queue.get()) is not None:
            with suppress(OSError):
                self._file.write(text)
                if self._queue.empty():
                    self._file.flush()
        with suppress(OSError):
            self._file.flush()


linux_driver.WriterThread = _Writer  # type: ignore[attr-defined]


class Driver(linux_driver.LinuxDriver):
    """Takes over from `EarlyScreen`. Entering the alternate screen again would blank it.

    Whenever it gives the terminal back, the title is the user's again.
    """

    _entered = _has_title = False

    def write(self, data: str) -> None:
        if data == ALTERNATE_SCREEN and not self._entered:
            self._entered = True
            return
        if data.startswith(SET_TITLE) and not self._has_title:
            self._has_title, data = True, _SAVE_TITLE + data
        super().write(data)

    def stop_application_mode(self) -> None:
        if self._has_title:
            self._has_title = False
            super().write(_RESTORE_TITLE)
        super().stop_application_mode()
