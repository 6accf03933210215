"""Placing a patch's hunks in a file's text. They have no line numbers, so each is looked for after the last."""

import re
from collections.abc import Sequence
from itertools import takewhile, zip_longest
from typing import NamedTuple

from attrs import evolve

from luxe_core import ToolError

from .matching import BLANK, exact_pattern, line_numbers, loose_pattern, nearest_text
from .patch_format import Hunk, Line
from .splicing import LineEndings, in_style_of


class _Fit(NamedTuple):
    """A place where a hunk's old lines are, and the hunk as it has to be read to fit there."""

    hunk: Hunk
    match: re.Match[str]


def apply_hunks(text: str, hunks: Sequence[Hunk]) -> str:
    """The patched text. Raises `ToolError`, saying where to look, if a hunk fits nowhere or its place is unclear."""
    ends_without_newline = bool(text) and not text.endswith("\n")
    if ends_without_newline:
        text += LineEndings(text).at(len(text))
    cursor, is_anchored = 0, False
    for number, (hunk, following) in enumerate(zip_longest(hunks, hunks[1:]), start=1):
        anchor = _last_anchor(text, hunk.anchors, cursor)
        is_anchored = is_anchored or anchor is not None
        try:
            if not hunk.old:
                text, cursor = _insert(text, hunk, anchor, cursor)
                continue
            fit = _place(text, hunk, max(cursor, anchor.start()) if anchor else cursor, anchor)
            if not is_anchored:
                _require_only_fit(text, fit, following)
        except ToolError as error:
            raise ToolError(f"Hunk {number} of {len(hunks)} {error}") from None
        text, cursor = _splice(text, fit)
    return text.removesuffix("\n").removesuffix("\r") if ends_without_newline else text


def _last_anchor(text: str, anchors: Sequence[str], cursor: int) -> re.Match[str] | None:
    """The line that a hunk's last `@@` names, each being looked for after the one before it."""
    found: re.Match[str] | None = None
    for anchor in anchors:
        words = loose_pattern(anchor)
        whole_line, within_line = rf"(?m)^{BLANK}*+{words}\s*?\n", rf"(?m)^.*?(?<!\w){words}(?!\w).*\n"
        # A second hunk in one class often names that class again, so the cursor may be past it.
        starts = [found.end()] if found else [cursor, 0]
        matches = (re.compile(pattern).search(text, start) for start in starts for pattern in (whole_line, within_line))
        found = next(filter(None, matches), None)
        if not found:
            return None
    return found


def _insert(text: str, hunk: Hunk, anchor: re.Match[str] | None, cursor: int) -> tuple[str, int]:
    """Lines that come with no context go after their anchor, or else at the end of the file."""
    if hunk.anchors and not anchor:
        raise ToolError(f"names a line that is not in the file. {nearest_text(text, hunk.anchors[-1])}")
    if not anchor or hunk.ends_file:
        return text + hunk.new.replace("\n", LineEndings(text).at(len(text))), cursor
    added = hunk.new.replace("\n", LineEndings(text).at(anchor.start()))
    return text[: anchor.end()] + added + text[anchor.end() :], anchor.end() + len(added)


def _place(text: str, hunk: Hunk, start: int, anchor: re.Match[str] | None) -> _Fit:
    """The first fit from `start` on. A hunk that is out of order is taken if it fits in one place only."""
    if fit := _first_fit(text, hunk, start):
        return fit
    fit = _first_fit(text, hunk, anchor.start() if anchor else 0)
    if not fit:
        where = f'after "{hunk.anchors[-1]}"' if anchor else "in the file"
        raise ToolError(f"does not fit: its context and - lines are not {where}. {nearest_text(text, hunk.old)}")
    _require_only_fit(text, fit, None)
    return fit


def _first_fit(text: str, hunk: Hunk, start: int) -> _Fit | None:
    readings = [hunk]
    if hunk.lines[-1] == Line(" ", "") and hunk.old != "\n":  # it may be a gap between hunks, and not context
        readings.append(evolve(hunk, lines=hunk.lines[:-1]))
    for ending in (r"\Z", "") if hunk.ends_file else ("",):
        for pattern_of in (exact_pattern, _loose_lines):
            for reading in readings:
                if match := re.compile(f"(?m)^{pattern_of(reading.old)}{ending}").search(text, start):
                    return _Fit(reading, match)
    return None


def _loose_lines(old: str) -> str:
    indent = "" if old[0].isspace() else f"{BLANK}*+"
    return indent + loose_pattern(old)


def _require_only_fit(text: str, fit: _Fit, following: Hunk | None) -> None:
    """Refuse a hunk that could as well be placed further on, before the hunk that follows it."""
    next_fit = _first_fit(text, following, fit.match.end()) if following and following.old else None
    if fit.match.re.search(text, fit.match.start() + 1, next_fit.match.start() if next_fit else len(text)):
        raise ToolError(
            f"fits in more than one place, at lines {line_numbers(fit.match.re, text)}. "
            "Give it more context, or name its class or function after @@."
        )


def _splice(text: str, fit: _Fit) -> tuple[str, int]:
    """The changed text, and where the next hunk may start: hunks that are close can share their context."""
    hunk, match = fit
    replacement = in_style_of(match[0], hunk.old, hunk.new, LineEndings(text).at(match.start()))
    closing_context = len(list(takewhile(lambda line: line.mark == " ", reversed(hunk.lines))))
    up_to_last_change = replacement.split("\n")[: -1 - closing_context]
    cursor = match.start() + sum(len(line) + 1 for line in up_to_last_change)
    return text[: match.start()] + replacement + text[match.end() :], cursor
