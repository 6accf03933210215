"""Telling a denied file's text from the commonplace lines that it shares with libraries and programs' output."""

import re
from collections.abc import Iterator, Mapping, Sequence

from luxe_guard.denied.lines import Sighting

SightingsByLine = Mapping[int, Sequence[Sighting]]  # by line number, in order

_SOURCE_CODE = re.compile(
    r"\.(pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|rb|php|java|kts?|scala|swift|dart|cs|[ch](pp)?|cc|exs?|lua|sql|s?css)$"
)
_STRUCTURED_TEXT = re.compile(r"\.(json[c5]?|ya?ml|toml|xml|html?|mdx?|rst)$")
_SHORTEST_TELLING_CODE = 40
_GIVES_A_VALUE = re.compile(r"""((?<![=!<>])[=:,]>?|\()\s*["'`][^"'`]{6}|\d{4}""")
_WORD_OR_PLAIN_SETTING = re.compile(
    r"""[A-Za-z_-]+(["']?\s*[:=]\s*(true|false|null|[{}\[\]]*|["']?[\^~v]?\d+\.\d+\.\d+))?"""
)
_IMPORT = re.compile(r"(import|from|use|using|include|require|package) ")
_AFTER_A_LABEL = re.compile(r"(^|[:\t]|\d[-) ])\W*$")  # such as a file's name, or a line's number
_LONGEST_INDENT = 80
_WIDEST_GAP = 3  # lines, between two of one passage
_TOO_MANY_FOR_CHANCE = 4


def worth_noting(line: str, sightings: Sequence[Sighting]) -> Sequence[Sighting]:
    """A commonplace line is nothing as a word in a sentence, or as a part of other code."""
    if any(map(_is_telling, sightings)):
        return sightings
    return [
        sighting
        for sighting in sightings
        if _AFTER_A_LABEL.search(line[max(sighting.start - _LONGEST_INDENT, 0) : sighting.start])
        and not re.search(r"\w", line[sighting.start + len(sighting.text) :][:_LONGEST_INDENT])
    ]


def quotations(sightings: SightingsByLine) -> dict[int, Sequence[Sighting]]:
    """Those that stand in a passage with a telling line, or with more commonplace ones than chance would bring."""
    quoted: dict[int, Sequence[Sighting]] = {}
    for passage in _passages(sightings):
        found = [sighting for on_a_line in passage.values() for sighting in on_a_line]
        distinct = {sighting.text for sighting in found if not _IMPORT.match(sighting.text)}
        if len(distinct) >= _TOO_MANY_FOR_CHANCE or any(map(_is_telling, found)):
            quoted |= passage
    return quoted


def _passages(sightings: SightingsByLine) -> Iterator[SightingsByLine]:
    passage: dict[int, Sequence[Sighting]] = {}
    for number, on_the_line in sightings.items():
        if passage and number - next(reversed(passage)) > _WIDEST_GAP:
            yield passage
            passage = {}
        passage[number] = on_the_line
    yield passage


def _is_telling(sighting: Sighting) -> bool:
    """`except ValueError:` and `"private": true` are not. In a file of data, any line is."""
    if _SOURCE_CODE.search(sighting.file):
        is_distinctive = len(sighting.text) >= _SHORTEST_TELLING_CODE or _GIVES_A_VALUE.search(sighting.text)
        return bool(is_distinctive) and not _IMPORT.match(sighting.text)
    return not (_STRUCTURED_TEXT.search(sighting.file) and _WORD_OR_PLAIN_SETTING.fullmatch(sighting.text))
