"""Keeping known secrets out of all that Luxe sends, stores or shows."""

import json
import os
import re
from binascii import b2a_base64
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from .needles import Needles

MASK = "[masked]"
_SHORTEST = 8  # anything shorter is a placeholder such as "x", and masking it would garble text
_SHORTEST_PIECE = 10
_PIECE_STEP = 3
_SHOWN_OF_A_CUT_VALUE = 24  # programs keep a value's start and end
_SWITCH = r"[a-z](?=[A-Z\d])|[A-Z](?=[a-z\d])|\d(?=[A-Za-z])"  # between small letters, capitals and digits
_SWITCHES_IN_A_PIECE = 3  # words have fewer
_DOTS = ("...", "…")
_ENCODED_LENGTHS = range(12, 256)
_COLOUR = r"\x1b\[[\d;]*[mK]"
_MASK_AS_A_VALUE = rf"(?i)(pass(word|wd)?|secret|token|key)[\"']?\s*[=:]\s*[\"']?(?-i:{re.escape(MASK)})"


class _Place(NamedTuple):
    """Where in a secret a piece of it stands."""

    secret: str
    offset: int
    is_telling: bool = True  # otherwise it could be words, and counts only beside the dots of a cut


class Secrets:
    """The values that are masked wherever Luxe sends, stores or shows text.

    A value is also found as JSON, a URL or base64 spells it, and by a piece of it where a program has cut it
    short. Masking never changes the number of lines.
    """

    mask_text = MASK  # what stands in for a secret

    def __init__(self) -> None:
        self.variables: set[str] = set()  # left out of commands' environment, unless `shell.pass_env` names them
        self.has_masked = False  # until then, a mask in the model's words is only text
        self._added: set[str] = set()
        self._replacements: dict[str, str] = {}  # by each spelling of a secret
        self._pieces: dict[str, list[_Place]] = {}  # by stretches of secrets that no ordinary text holds
        self._index: Needles | None = None

    @property
    def _needles(self) -> Needles:
        """All that is looked for. It is made when it is next needed, since secrets are added in bursts."""
        if self._index is None:
            self._index = Needles([*self._replacements, *self._pieces])
        return self._index

    def add(self, *values: str, after: str = "") -> None:
        """Mask these from now on. With `after`, such as "PASSWORD=", only where they follow that text."""
        lines = {after + line.strip() for value in values for line in value.splitlines()}
        fresh = {line for line in lines - self._added if len(line) >= _SHORTEST and line not in MASK}
        if not fresh:
            return
        self._added |= fresh
        for secret in fresh:
            if after:
                self._replacements[secret] = after + MASK
            else:
                self._replacements |= dict.fromkeys((secret, *_other_spellings(secret)), MASK)
                for piece, offset in _telling_pieces(secret):
                    self._pieces.setdefault(piece, []).append(_Place(secret, offset))
                for offset in (0, len(secret) - _SHORTEST):
                    end = secret[offset : offset + _SHORTEST]
                    self._pieces.setdefault(end, []).append(_Place(secret, offset, is_telling=False))
        self._index = None

    def hide_variable(self, name: str) -> None:
        """Mask an environment variable's value, and keep it from commands."""
        self.variables.add(name)
        if value := os.environ.get(name):
            self.add(value)

    def mask(self, text: str) -> str:
        """The text with each known secret replaced, fit to be sent or stored."""
        text = self.mask_verbatim(self._uncoloured_if_secret(text))
        # A lone surrogate, from a file name or a model, could be neither sent nor stored.
        return text if text.isascii() else text.encode(errors="replace").decode()

    def mask_verbatim(self, text: str) -> str:
        """The text with each known secret replaced, and nothing else changed."""
        found = self._needles.found_in(text)
        return self._mask_pieces(self._mask_whole(text, found), found) if found else text

    def mask_json(self, value: Any) -> Any:
        """A copy of parsed JSON, with each string in it masked."""
        if isinstance(value, dict):
            return {key: self.mask_json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.mask_json(item) for item in value]
        return self.mask_verbatim(value) if isinstance(value, str) else value

    def mask_excerpt(self, text: str, *, cut_before: bool = False, cut_after: bool = False) -> str:
        """Mask a text that was cut out of a longer one, and drop what may be part of a secret at the cuts."""
        text = self.mask(text)
        if cut_after:
            text = text[: len(text) - self._needles.unfinished(text)]
        if cut_before:
            text = text[max((_overlap(secret, text) for secret in self._added.copy()), default=0) :]
        return text

    def mask_so_far(self, text: str) -> tuple[str, str]:
        """For text that comes in pieces: what can be shown now, and what to put in front of the next piece."""
        text = self._uncoloured_if_secret(text)
        found = self._needles.found_in(text)
        text = self._mask_whole(text, found)
        ready = len(text) - self._needles.unfinished(text)
        return self._mask_pieces(text[:ready], found), text[ready:]

    def stands_for_secret(self, text: str) -> bool:
        """Whether a model's text holds a mask where it must have meant a value that it has not seen."""
        return MASK in text and (self.has_masked or re.search(_MASK_AS_A_VALUE, text) is not None)

    def _uncoloured_if_secret(self, text: str) -> str:
        """Colour codes can stand in the middle of a secret, as they do when grep marks a match."""
        if "\x1b[" in text and self._needles.found_in(plain := re.sub(_COLOUR, "", text)):
            return plain
        return text

    def _mask_whole(self, text: str, found: set[str]) -> str:
        for spelling in sorted(found, key=len, reverse=True):  # one secret may hold another
            if spelling in self._replacements:
                text = text.replace(spelling, self._replacements[spelling])
                self.has_masked = True
        return text

    def _mask_pieces(self, text: str, found: set[str]) -> str:
        spans = [
            span
            for piece in found & self._pieces.keys()
            for match in re.finditer(re.escape(piece), text)
            for place in self._pieces[piece]
            if _gives_away(text, span := _matching_span(text, match.start(), place), place)
        ]
        kept, position = [], 0
        for start, end in sorted(spans):
            if start >= position:
                kept += [text[position:start], MASK]
                self.has_masked = True
            position = max(position, end)
        return "".join([*kept, text[position:]])


def _overlap(secret: str, text: str) -> int:
    """The length of the longest end of a secret with which a text starts."""
    at = secret.find(text[:1], 1) if text else -1
    while at >= 0 and not text.startswith(secret[at:]):
        at = secret.find(text[0], at + 1)
    return 0 if at < 0 else len(secret) - at


def _matching_span(text: str, at: int, place: _Place) -> tuple[int, int]:
    """How far the text goes on matching a secret, to both sides of a piece that was found `at` a position."""
    secret, origin = place.secret, at - place.offset  # where the secret would start
    start = end = at
    while start > max(origin, 0) and text[start - 1] == secret[start - 1 - origin]:
        start -= 1
    while end < min(len(text), origin + len(secret)) and text[end] == secret[end - origin]:
        end += 1
    return start, end


def _gives_away(text: str, span: tuple[int, int], place: _Place) -> bool:
    """Whether a stretch of text that matches a part of a secret came from the secret."""
    start, end = span
    if place.is_telling:
        return end - start >= _SHORTEST_PIECE
    return text.startswith(_DOTS, end) if place.offset == 0 else text.endswith(_DOTS, 0, start)


def _telling_pieces(secret: str) -> Iterator[tuple[str, int]]:
    """Overlapping stretches of a secret that are too random for ordinary text, each with its offset."""
    switches = [match.end() for match in re.finditer(_SWITCH, secret)]
    for offset in range(0, len(secret) - _SHORTEST + 1, _PIECE_STEP):
        is_near_an_end = min(offset, len(secret) - offset) <= _SHOWN_OF_A_CUT_VALUE
        last_needed = bisect_right(switches, offset) + _SWITCHES_IN_A_PIECE - 1
        if is_near_an_end and last_needed < len(switches):
            yield secret[offset : max(offset + _SHORTEST, switches[last_needed] + 1)], offset


def _other_spellings(secret: str) -> Iterator[str]:
    data = secret.encode(errors="replace")
    yield from (json.dumps(secret)[1:-1], repr(secret)[1:-1], quote(data, safe=""))
    if len(data) in _ENCODED_LENGTHS:
        # Base64 takes three bytes at a time, so the spelling depends on how many came before the secret.
        for skipped in range(3):
            whole_groups = (len(data) - skipped) // 3
            yield b2a_base64(data[skipped : skipped + 3 * whole_groups], newline=False).decode()
