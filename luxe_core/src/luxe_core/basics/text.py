"""Wording things for people, and making outside text fit a model's window or a terminal."""

import codecs
import re
from collections.abc import Iterable, Sequence

_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]"
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_MARKUP = r"[\\`*\[\]<>&~|]|(?<![^\W_])_|_(?![^\W_])"  # an underscore between letters is no markup
# On GitHub these call a person, or link and even close an issue, unless they are code.
_CODE_OR_REFERENCE = (
    r"(`[^`|]+`|(?<![\w/])@[A-Za-z\d][\w/-]*|(?<![\w&./-])(?:[\w.-]+/[\w.-]+)?#\d+|\bGH-\d+|"
    r"https://[\w.-]+/[\w.-]+/[\w.-]+/issues/\d+)"
)


def clip(text: str, limit: int) -> str:
    """Keep the head and the tail of `text`, within `limit` characters, and say how much was left out."""
    if len(text) <= limit:
        return text
    keep = max(0, limit - 60)  # the rest is room for the line between them
    left_out = len(text) - keep
    head, tail = text[: keep // 2], text[keep // 2 + left_out :]
    return f"{head}\n[... {left_out:,} characters left out ...]\n{tail}"


def printable(text: str) -> str:
    """Drop colour and cursor codes, and show any other control character as an escape."""
    plain = re.sub(_ESCAPE_SEQUENCE, "", text.replace("\r\n", "\n"))
    return re.sub(_CONTROL, lambda match: ascii(match[0])[1:-1], plain)


def one_line(text: str, width: int = 120) -> str:
    """A printable line of at most `width` characters, for lists and step lines."""
    line = " ".join(printable(text[: width * 20]).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def markdown_text(text: str) -> str:
    """Outside text as one line of Markdown that stays text, on GitHub too. What it has in backticks stays code."""
    pieces = re.split(_CODE_OR_REFERENCE, " ".join(text.split()))
    shown = ""
    for prose, literal in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        shown += re.sub(_MARKUP, r"\\\g<0>", prose)
        if literal:
            shown += (" " if shown.endswith("`") else "") + markdown_code(literal.strip("`"))
    return shown


def markdown_code(text: str) -> str:
    """Outside text as a span of code, whatever backticks it has."""
    ticks = _more_ticks_than_in(text)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{' '.join(text.split())}{padding}{ticks}"


def markdown_block(text: str, language: str = "") -> str:
    """Outside text as a fenced block of code, whatever backticks it has."""
    fence = max("```", _more_ticks_than_in(text), key=len)
    return f"{fence}{language}\n{text}\n{fence}"


def _more_ticks_than_in(text: str) -> str:
    return "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)


def git_unquoted(name: str) -> str:
    """A file's name from a diff. Git quotes an unusual one as C would, byte by byte."""
    if not (name.startswith('"') and name.endswith('"')):
        return name
    escaped = name[1:-1].encode(errors="replace")
    return codecs.decode(escaped, "unicode_escape", "replace").encode("latin-1", "replace").decode(errors="replace")


def plural(count: int, noun: str, many: str = "") -> str:
    """A count with its noun, as in "1 file" and "3 files". `many` is for a noun that takes more than an s."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {many or noun + 's'}"


def some_of(names: Sequence[str], most: int) -> str:
    """The first few names, and how many are left, as in "a.py, b.py and 3 more"."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def dollars(cost: float) -> str:
    """An amount of money, with four decimals where two would hide most of it."""
    return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:.2f}"


def duration(seconds: float) -> str:
    """A length of time, like `19s`, `1m09s` and `2h05m00s`."""
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m{rest:02}s"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def suggest(name: str, known: Iterable[str]) -> str:
    """` Did you mean "x"?` for the nearest known name, or nothing."""
    from difflib import get_close_matches

    nearest = get_close_matches(name.lower(), list(known), n=1)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""
