"""Drawing on a terminal whose encoding is not UTF-8, and so lacks the characters of frames and marks."""

import codecs
import io
import sys

from rich.cells import cell_len

_HANDLER = "luxe-stand-ins"
_LOOKALIKES = {
    "-": "─━–—",
    "|": "│┃▌▎▏",
    "+": "╭╮╰╯┌┐└┘├┤┬┴┼✓",
    "#": "█▀▄",
    "*": "●•◆",
    ">": "›❯→▸",
    ".": "…",
    "'": "‘’",
    '"': "“”",
}
_STAND_INS = {character: plain for plain, characters in _LOOKALIKES.items() for character in characters}


def use_stand_ins() -> None:
    """From now on such a character is drawn as ASCII of the same width. Python's own escapes would break the layout."""
    codecs.register_error(_HANDLER, _stand_in)
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(errors=_HANDLER)


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return "".join(_STAND_INS.get(character, "?" * cell_len(character)) for character in lacking), error.end
