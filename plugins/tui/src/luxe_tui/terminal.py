"""The terminal while Textual is still being imported: the composer's outline, the background colour, early keys."""

import os
import re
import select
import sys
import termios
import time
from contextlib import suppress
from typing import Any, NamedTuple

DOCK_COLUMNS, DOCK_FROM_COLUMNS = 34, 110
ALTERNATE_SCREEN = "\x1b[?1049h"

_TAKE = f"{ALTERNATE_SCREEN}\x1b[?2004h\x1b[?25l"  # and bracketed paste, and no cursor
_GIVE_BACK = "\x1b[?25h\x1b[?2004l\x1b[?1049l"
# Every terminal answers the second query, and in order, so there is no wait for a first answer that never comes.
_QUERIES = "\x1b]11;?\x1b\\\x1b[c"
_BACKGROUND = r"\x1b\]11;rgba?:(\w+)/(\w+)/(\w+)[/\w]*(?:\x07|\x1b\\)"
_ATTRIBUTES = r"\x1b\[\?[\d;]*c"
_UNFINISHED_ANSWER = r"(\x1b\](1(1(;[\w:/]*\x1b?)?)?)?|\x1b\[\?[\d;]*)\Z"
_PATIENCE_SECS = 0.5
_IFLAG, _LFLAG = 0, 3


class Heard(NamedTuple):
    """What the terminal said, and what the user typed, before the app took over."""

    background: str | None = None  # as `#rrggbb`
    typed: str = ""
    settings: list[Any] | None = None  # the terminal's own, to leave it in


class EarlyScreen:
    """Takes the screen and stops the echo. Textual then takes over, or else `give_back` must be called."""

    def __init__(self, title: str) -> None:
        self._settings, quiet = termios.tcgetattr(0), termios.tcgetattr(0)
        quiet[_IFLAG] &= ~termios.ICRNL
        quiet[_LFLAG] &= ~(termios.ECHO | termios.ICANON)
        termios.tcsetattr(0, termios.TCSANOW, quiet)
        # Line breaks so far may be those of a paste, which was not bracketed. Only a last one is the enter key.
        self._input = re.sub(rb"\n\Z", b"\r", _read(0))
        print(_TAKE + _QUERIES + _outline(title), end="", file=sys.stderr, flush=True)
        self._deadline = time.monotonic() + _PATIENCE_SECS

    def hear(self) -> Heard:
        while self._expects_more() and (more := _read(self._patience())):
            self._input += more
        text = self._input.decode(sys.stdin.encoding, errors="replace")
        colour = re.search(_BACKGROUND, text)
        background = "#" + "".join(map(_two_digits, colour.groups())) if colour else None
        return Heard(background, without_answers(text)[0], self._settings)

    def _patience(self) -> float:
        is_mid_answer = re.search(_UNFINISHED_ANSWER.encode(), self._input)
        return _PATIENCE_SECS if is_mid_answer else self._deadline - time.monotonic()

    def _expects_more(self) -> bool:
        in_paste = self._input.rfind(b"\x1b[200~") > self._input.rfind(b"\x1b[201~")
        return in_paste or not re.search(_ATTRIBUTES.encode(), self._input)

    def give_back(self) -> None:
        with suppress(OSError, KeyboardInterrupt):  # ctrl+c discards the answers, so this may wait long enough for more
            self.hear()  # or the answers would reach the shell
        with suppress(OSError):  # the window was closed
            print(_GIVE_BACK, end="", file=sys.stderr, flush=True)
        self.restore_settings()

    def restore_settings(self) -> None:
        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSANOW, self._settings)


def without_answers(text: str) -> tuple[str, str]:
    """The input less the terminal's answers to the queries; and apart from it, the start of one that is on its way."""
    text = re.sub(f"{_BACKGROUND}|{_ATTRIBUTES}", "", text)
    unfinished = re.search(_UNFINISHED_ANSWER, text)
    return (text[: unfinished.start()], unfinished[0]) if unfinished else (text, "")


def _two_digits(channel: str) -> str:
    """A terminal gives each channel in one to four hex digits."""
    return channel[:2] if len(channel) > 1 else channel * 2


def _read(seconds: float) -> bytes:
    return os.read(0, 65536) if select.select([0], [], [], max(0, seconds))[0] else b""


def _outline(title: str) -> str:
    """Where the app is about to draw its composer."""
    columns, rows = os.get_terminal_size(0)
    if columns >= DOCK_FROM_COLUMNS:
        columns -= DOCK_COLUMNS
    inner = max(0, columns - 2)
    lines = ("╭" + f"─ {title} ".ljust(inner, "─") + "╮", "│" + " " * inner + "│", "╰" + "─" * inner + "╯")
    return "\x1b[2J" + "".join(f"\x1b[{max(1, rows - 3 + row)}H{line}" for row, line in enumerate(lines))
