"""Putting outside text into Markdown so that it stays text, on GitHub too."""

import re
from collections.abc import Iterator, Sequence

# An underscore within a word is no markup, and stays readable.
_MARKUP = re.compile(r"[\\`*\[\]<>&~|]|\b_|_\b")
# On GitHub these call a person, or link and even close an issue, unless they are code.
_CODE_OR_REFERENCE = re.compile(
    r"(`[^`|]+`|(?<![\w/])@[A-Za-z\d][\w/-]*|(?<![\w&./-])(?:[\w.-]+/[\w.-]+)?#\d+|\bGH-\d+|"
    r"https://[\w.-]+/[\w.-]+/[\w.-]+/issues/\d+)"
)


def inline(text: str) -> str:
    """One line of prose. What it has between backticks stays code."""
    pieces = _CODE_OR_REFERENCE.split(" ".join(text.split()))
    shown = ""
    for prose, literal in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        shown += _MARKUP.sub(r"\\\g<0>", prose)
        if literal:
            shown += (" " if shown.endswith("`") else "") + code(literal.strip("`"))
    return shown


def code(text: str) -> str:
    ticks, padding = _ticks(text, 1), " " if "`" in text else ""
    return f"{ticks}{padding}{' '.join(text.split())}{padding}{ticks}"


def fenced(text: str, indent: str = "") -> Iterator[str]:
    fence = _ticks(text, 3)
    return (indent + line for line in (fence, *text.splitlines(), fence))


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    return (f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def _ticks(text: str, least: int) -> str:
    """More backticks than the text has in a row."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall(r"`+", text))])
