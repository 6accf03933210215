"""Comparing two versions of a file, in time that grows no faster than their size."""

from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

_CONTEXT_LINES = 3
_MOST_DIFFED_BYTES = 5_000_000
_MOST_LINES_FOR_DIFFLIB = 500


class LineMatcher(SequenceMatcher[str]):
    """difflib's matcher for short texts. It is quadratic, so long ones are matched in a single pass instead."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new)
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new = self._old, self._new
        if max(len(old), len(new)) <= _MOST_LINES_FOR_DIFFLIB:
            return super().get_matching_blocks()
        blocks = []
        old_at = new_at = 0
        while old_at < len(old) and new_at < len(new):
            size = 0
            while old_at + size < len(old) and new_at + size < len(new) and old[old_at + size] == new[new_at + size]:
                size += 1
            if size:
                blocks.append(Match(old_at, new_at, size))
            old_at, new_at = _next_shared_line(old, new, old_at + size, new_at + size)
        return [*blocks, Match(len(old), len(new), 0)]


def _next_shared_line(old: Sequence[str], new: Sequence[str], old_at: int, new_at: int) -> tuple[int, int]:
    """Where the two texts next have a line that is not blank in common, or else their ends."""
    passed_in_old: dict[str, int] = {}
    passed_in_new: dict[str, int] = {}
    for step in range(max(len(old) - old_at, len(new) - new_at)):
        for lines, index, passed in ((old, old_at + step, passed_in_old), (new, new_at + step, passed_in_new)):
            if index < len(lines) and (line := lines[index]).strip():
                passed.setdefault(line, index)
                if line in passed_in_old and line in passed_in_new:
                    return passed_in_old[line], passed_in_new[line]
    return len(old), len(new)


def unified_diff(name: str, before: bytes, after: bytes) -> str:
    """A diff for people to read. Only the part that differs is compared, so a small edit of a large file is quick."""
    start, old_end = _changed_span(before, after)
    new_end = old_end + len(after) - len(before)
    if max(old_end, new_end) - start > _MOST_DIFFED_BYTES:
        return f"{name}: {len(before):,} bytes become {len(after):,}, too large a change to show."
    lines_skipped = before.count(b"\n", 0, start)
    hunks = list(_hunks(_lines(before[start:old_end]), _lines(after[start:new_end]), lines_skipped))
    return "\n".join([f"--- a/{name}", f"+++ b/{name}", *hunks]) if hunks else ""


def _hunks(old: list[str], new: list[str], lines_skipped: int) -> Iterator[str]:
    for group in LineMatcher(old, new).get_grouped_opcodes(_CONTEXT_LINES):
        _, first_old, _, first_new, _ = group[0]
        _, _, last_old, _, last_new = group[-1]
        old_range = _line_range(first_old + lines_skipped, last_old - first_old)
        new_range = _line_range(first_new + lines_skipped, last_new - first_new)
        yield f"@@ -{old_range} +{new_range} @@"
        for tag, old_start, old_stop, new_start, new_stop in group:
            if tag == "equal":
                yield from (f" {line}" for line in old[old_start:old_stop])
            else:
                yield from (f"-{line}" for line in old[old_start:old_stop])
                yield from (f"+{line}" for line in new[new_start:new_stop])


def _line_range(lines_before: int, length: int) -> str:
    """A range as a hunk's header spells it. An empty one is named by the line before it."""
    if length == 0:
        return f"{lines_before},0"
    return str(lines_before + 1) if length == 1 else f"{lines_before + 1},{length}"


def _changed_span(before: bytes, after: bytes) -> tuple[int, int]:
    """The part of `before` that differs, widened to whole lines and their context."""
    start = _shared_length(before, after, from_end=False)
    shared_end = min(_shared_length(before, after, from_end=True), min(len(before), len(after)) - start)
    end = len(before) - shared_end
    for _ in range(_CONTEXT_LINES + 1):
        start = max(0, before.rfind(b"\n", 0, start))
        line_end = before.find(b"\n", end)
        end = len(before) if line_end < 0 else line_end + 1
    return (start + 1 if start else 0), end


def _shared_length(one: bytes, other: bytes, *, from_end: bool) -> int:
    """How many bytes the two have in common at one end. Halving steps are far quicker than a byte at a time."""

    def piece(data: bytes, at: int, size: int) -> bytes:
        return data[len(data) - at - size : len(data) - at] if from_end else data[at : at + size]

    length, step, shortest = 0, 1 << 16, min(len(one), len(other))
    while step:
        if length + step <= shortest and piece(one, length, step) == piece(other, length, step):
            length += step
        else:
            step //= 2
    return length


def _lines(data: bytes) -> list[str]:
    if not data:
        return []
    return data.decode(errors="replace").replace("\r\n", "\n").removesuffix("\n").split("\n")
