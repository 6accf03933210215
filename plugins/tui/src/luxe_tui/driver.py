"""Textual's terminal driver, with the repairs that it needs here. Importing this module makes them."""

import codecs
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

from textual import screen
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual._xterm_parser import XTermParser
from textual.drivers import linux_driver
from textual.drivers._writer_thread import WriterThread
from textual.events import Paste
from textual.keys import Keys
from textual.message import Message

from .terminal import ALTERNATE_SCREEN, without_answers

SET_TITLE = "\x1b]2;"
_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_NOT_TEXT = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"
_TEXT_AFTER_ENTER = r"\r[\n\t ]*\S"
_PASTE_PAUSE_SECS = 0.05  # the longest between two pieces of one paste
_SAVE_TITLE = "\x1b[22;2t"
_RESTORE_TITLE = f"{SET_TITLE}\a\x1b[23;2t"  # emptied first, for a terminal that could not save it

# Many terminals send one of these for alt+enter or shift+enter, and Textual would take it for a plain enter.
for _sequence in ("\x1b\r", "\x1b\n", "\x1b[27;2;13~", "\x1b[27;3;13~"):
    ANSI_SEQUENCES_KEYS[_sequence] = (Keys.ControlJ,)  # type: ignore[index]

# Textual takes this for ctrl+w, which deletes further than alt+backspace does.
ANSI_SEQUENCES_KEYS["\x1b\x7f"] = (SimpleNamespace(value="alt+backspace"),)  # type: ignore[index]

# After a pause, Textual's timer can hold a change back for two frames, which at its 60 a second is 33 ms.
screen.UPDATE_PERIOD = 1 / 90  # type: ignore[misc]


class Parser(XTermParser):
    """Keeps two things from being taken for keys, as Textual would take them.

    One is the answers to `EarlyScreen`'s queries, which over a slow link come after it has given up. The other is
    what follows an escape code in a paste, such as that of a coloured log.
    """

    _held_back = ""  # what may be the start of an answer, or of a paste's end
    _pasted: list[str] | None = None  # while a paste is arriving

    def feed(self, data: str) -> Iterator[Message]:
        if not data:  # which is the end of the input
            yield from super().feed(data)
        while data:
            data, self._held_back = self._held_back + data, ""
            if self._pasted is None:
                keys, has_begun, data = data.partition(_PASTE_START)
                typed, unfinished = without_answers(keys)
                if typed:
                    yield from super().feed(typed)
                self._pasted, self._held_back = ([], "") if has_begun else (None, unfinished)
                continue
            text, has_ended, data = data.partition(_PASTE_END)
            if has_ended:
                whole, self._pasted = "".join([*self._pasted, text]), None
                yield Paste(whole.replace("\0", ""))
            else:
                self._pasted.append(text[: -len(_PASTE_END)])
                self._held_back = text[-len(_PASTE_END) :]


class LiveParser(Parser):
    """Also knows a paste that the terminal did not mark, each line of which would otherwise be sent or run.

    It shows as text that follows an enter in the same read, which is faster than anyone types.
    """

    _unmarked = ""  # such a paste, while it is arriving
    _ends_at = 0.0  # unless more of it comes

    def feed(self, data: str) -> Iterator[Message]:
        is_text = data and self._pasted is None and not re.search(_NOT_TEXT, data)
        if not is_text or time.monotonic() > self._ends_at:
            yield from self._end_paste()
        if is_text and (self._unmarked or re.search(_TEXT_AFTER_ENTER, data)):
            self._unmarked, self._ends_at = self._unmarked + data, time.monotonic() + _PASTE_PAUSE_SECS
        else:
            yield from super().feed(data)

    def tick(self) -> Iterator[Message]:
        """Textual calls this after each read, and ten times a second while there is none."""
        if time.monotonic() > self._ends_at:
            yield from self._end_paste()
        yield from super().tick()

    def _end_paste(self) -> Iterator[Message]:
        text, self._unmarked = self._unmarked, ""
        if text:
            yield Paste(text)


linux_driver.XTermParser = LiveParser  # type: ignore[attr-defined]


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

    _entered = _has_title = has_stopped = False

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
        self.has_stopped = True
