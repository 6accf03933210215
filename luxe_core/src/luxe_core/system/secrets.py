"""Keeping known secrets out of all that Luxe sends, stores or shows."""

import json
import os
import re
from binascii import b2a_base64
from collections.abc import Iterator
from itertools import pairwise
from typing import Any
from urllib.parse import quote

from .needles import Needles

MASK = "[masked]"
_SHORTEST = 8  # anything shorter is a placeholder such as "x", and masking it would garble text
_SHORTEST_PIECE = 10
_SWITCHES_IN_A_PIECE = 3  # between digits, small letters and capitals. Words have fewer.
_ENCODED_LENGTHS = range(12, 256)
_COLOUR = r"\x1b\[[\d;]*[mK]"
_MASK_AS_A_VALUE = rf"(?i)(pass(word|wd)?|secret|token|key)[\"']?\s*[=:]\s*[\"']?(?-i:{re.escape(MASK)})"


class Secrets:
    """The values that are masked wherever Luxe sends, stores or shows text.

    A value is also found as JSON, a URL or base64 spells it, and by its start or end where a program has cut it
    short. Masking never changes the number of lines.
    """

    mask_text = MASK  # what stands in for a secret

    def __init__(self) -> None:
        self.variables: set[str] = set()  # left out of commands' environment, unless `shell.pass_env` names them
        self.has_masked = False  # until then, a mask in the model's words is only text
        self._added: set[str] = set()
        self._replacements: dict[str, str] = {}  # by each spelling of a secret
        self._starts: dict[str, str] = {}  # each secret, by a piece that no ordinary text holds
        self._ends: dict[str, str] = {}
        self._index: Needles | None = None

    @property
    def _needles(self) -> Needles:
        """All that is looked for. It is made when it is next needed, since secrets are added in bursts."""
        if self._index is None:
            self._index = Needles([*self._replacements, *self._starts, *self._ends])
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
                self._starts[_telling_start(secret)] = secret
                self._ends[_telling_start(secret[::-1])[::-1]] = secret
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
        if found:
            self.has_masked = True
        for spelling in sorted(found, key=len, reverse=True):  # one secret may hold another
            if spelling in self._replacements:
                text = text.replace(spelling, self._replacements[spelling])
        return text

    def _mask_pieces(self, text: str, found: set[str]) -> str:
        for piece in sorted(found):
            if secret := self._starts.get(piece):
                text = _mask_from(text, piece, secret)
            if (secret := self._ends.get(piece)) and piece in text:
                text = _mask_from(text[::-1], piece[::-1], secret[::-1], MASK[::-1])[::-1]
        return text


def _overlap(secret: str, text: str) -> int:
    """The length of the longest end of a secret with which a text starts."""
    at = secret.find(text[:1], 1) if text else -1
    while at >= 0 and not text.startswith(secret[at:]):
        at = secret.find(text[0], at + 1)
    return 0 if at < 0 else len(secret) - at


def _mask_from(text: str, start: str, secret: str, mask: str = MASK) -> str:
    """Mask each `start`, together with as much of the rest of the secret as follows it."""
    first, *others = text.split(start)
    rest = secret.removeprefix(start)
    return mask.join([first, *(other[_shared_start(other, rest) :] for other in others)])


def _shared_start(text: str, wanted: str) -> int:
    return next((at for at, character in enumerate(wanted) if text[at : at + 1] != character), len(wanted))


def _telling_start(secret: str) -> str:
    """The shortest start of a secret that is too random for ordinary text, or else all of it."""
    switches = 0
    for length, (one, following) in enumerate(pairwise(secret), start=2):
        is_same_sort = (one.isdigit(), one.isupper()) == (following.isdigit(), following.isupper())
        if one.isalnum() and following.isalnum() and not is_same_sort:
            switches += 1
        if switches >= _SWITCHES_IN_A_PIECE and length >= _SHORTEST_PIECE:
            return secret[:length]
    return secret


def _other_spellings(secret: str) -> Iterator[str]:
    data = secret.encode(errors="replace")
    yield from (json.dumps(secret)[1:-1], repr(secret)[1:-1], quote(data, safe=""))
    if len(data) in _ENCODED_LENGTHS:
        # Base64 takes three bytes at a time, so the spelling depends on how many came before the secret.
        for skipped in range(3):
            whole_groups = (len(data) - skipped) // 3
            yield b2a_base64(data[skipped : skipped + 3 * whole_groups], newline=False).decode()
