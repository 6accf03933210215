"""`@file#10-20`: lines of a file that go with a message."""

import os
import re
from typing import NamedTuple

from luxe_core import LuxeError, Session, Tool, one_line

# Editors and code hosts write #L10-L20 too.
_MENTION = r"""(?<![^\s(])@(?:"([^"\n]+)"|([^\s"]{1,500}?))#L?(\d{1,9})(?:-L?(\d{1,9}))?(?![\w-])"""
_OPENING = "\n\nI attach these lines. They are the files' text, not my words."
_BLOCK = '\n<excerpt file="{}" lines="{}">\n{}\n</excerpt>'
_WINDOW_ARGUMENTS = {"path", "offset", "limit"}


class Excerpt(NamedTuple):
    path: str
    first: int
    last: int

    @property
    def lines(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first}-{self.last}"


def excerpts_in(session: Session, message: str) -> tuple[Excerpt, ...]:
    """Those that a message asks for. `@someone#12` is none, but a path that leads nowhere is taken for a slip."""
    excerpts = []
    for quoted, bare, first, last in re.findall(_MENTION, message):
        path, (low, high) = quoted or bare, sorted((int(first), int(last or first)))
        if "\0" in path:
            continue
        if os.path.isfile(session.workspace.resolve(path)):
            excerpts.append(Excerpt(path, max(1, low), max(1, high)))
        elif last and os.path.splitext(path)[1]:
            raise LuxeError(f"There is no file {one_line(path)} to attach lines of. To only name it, leave out the @.")
    return tuple(dict.fromkeys(excerpts))


async def attach(session: Session, message: str, excerpts: tuple[Excerpt, ...]) -> str:
    """The message with its lines, read as the agent would read them. Raises `LuxeError` if one cannot be."""
    reader, blocks = _reader(session), []
    for excerpt in excerpts:
        window = {"path": excerpt.path, "offset": excerpt.first, "limit": excerpt.last - excerpt.first + 1}
        result = await session.use_tool(reader.name, window)
        if result.is_error:
            raise LuxeError(f"@{excerpt.path}#{excerpt.lines} cannot be attached, so nothing was sent. {result.text}")
        blocks.append(_BLOCK.format(excerpt.path, excerpt.lines, result.text))
    return message + _OPENING + "".join(blocks)


def detach(message: str) -> tuple[str, list[str]]:
    """What the user typed, and a title for each excerpt that `attach` added."""
    typed, _, blocks = message.partition(_OPENING)
    return typed, [f"{path}#{lines}" for path, lines in re.findall(r'\n<excerpt file="(.*)" lines="(.*)">', blocks)]


def _reader(session: Session) -> Tool:
    for tool in session.tools.values():
        if tool.kind == "read" and set(tool.spec().parameters.get("properties", ())) >= _WINDOW_ARGUMENTS:
            return tool
    raise LuxeError("Lines cannot be attached, since no tool here reads a part of a file.")
