"""Errors, and telling those that an edit brought in from those that were there."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from attrs import frozen

_MOST_LINES_COMPARED = 2000  # difflib's time can grow with the square of this


@frozen
class Error:
    """An error as a server gave it. `line` and `offset` count from 0, and `offset` is in UTF-16 units."""

    path: Path
    line: int
    offset: int
    code: str
    message: str


@frozen
class Moment:
    """Some files' lines, and the errors in them."""

    lines: Mapping[Path, Sequence[str]]
    errors: Sequence[Error]

    def line_of(self, error: Error) -> str:
        lines = self.lines[error.path]
        return lines[error.line] if error.line < len(lines) else ""

    def column_of(self, error: Error) -> int:
        """In characters, from 1."""
        before = self.line_of(error).encode("utf-16-le")[: error.offset * 2]
        return len(before.decode("utf-16-le", errors="ignore")) + 1


def new_errors(before: Moment, after: Moment) -> list[Error]:
    """Each old error accounts for at most one of the present ones. The surest likenesses are paired first."""
    old_places: dict[Path, Sequence[Hashable]] = {}
    new_places: dict[Path, Sequence[Hashable]] = {}
    for path in {error.path for error in before.errors} & {error.path for error in after.errors}:
        old_places[path], new_places[path] = _places(before.lines[path], after.lines[path])

    def place(moment: Moment, error: Error) -> Hashable:
        places = (old_places if moment is before else new_places).get(error.path)
        return (error.path, places[min(error.line, len(places) - 1)]) if places else object()

    def unchanged(moment: Moment, error: Error) -> Hashable:
        return place(moment, error), error.offset, error.code, error.message

    def moved(moment: Moment, error: Error) -> Hashable:
        """To another place or file, or indented."""
        return moment.line_of(error).strip(), error.code, error.message

    def rewritten(moment: Moment, error: Error) -> Hashable:
        return place(moment, error), error.code, error.message

    def renumbered(moment: Moment, error: Error) -> Hashable:
        """Its message names another line, which has moved."""
        words = "".join(character for character in error.message if not character.isdigit())
        return place(moment, error), moment.line_of(error), error.offset, error.code, words

    old, new = list(before.errors), list(after.errors)
    for likeness in (unchanged, moved, rewritten, renumbered):
        old, new = _unpaired(before, old, after, new, likeness), _unpaired(after, new, before, old, likeness)
    return new


def _unpaired(
    moment: Moment,
    errors: list[Error],
    other_moment: Moment,
    others: list[Error],
    likeness: Callable[[Moment, Error], Hashable],
) -> list[Error]:
    partners = Counter(likeness(other_moment, other) for other in others)
    left = []
    for error in errors:
        key = likeness(moment, error)
        partners[key] -= 1
        if partners[key] < 0:
            left.append(error)
    return left


def _places(old: Sequence[str], new: Sequence[str]) -> tuple[list[Hashable], list[Hashable]]:
    """A name for each line's place in both texts. A kept line has its own, and the lines of one change share one."""
    head = _common_start(old, new)
    tail = _common_start(old[head:][::-1], new[head:][::-1])
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    old_places: list[Hashable] = list(range(head))
    new_places: list[Hashable] = list(range(head))
    if max(len(old_middle), len(new_middle)) > _MOST_LINES_COMPARED:
        old_places += ["changed"] * len(old_middle)
        new_places += ["changed"] * len(new_middle)
    else:
        for tag, old_start, old_end, start, end in SequenceMatcher(None, old_middle, new_middle).get_opcodes():
            if tag == "equal":
                old_places += range(head + start, head + end)
                new_places += range(head + start, head + end)
            else:
                old_places += [(tag, start)] * (old_end - old_start)
                new_places += [(tag, start)] * (end - start)
    kept_tail = range(len(new) - tail, len(new))
    return [*old_places, *kept_tail], [*new_places, *kept_tail]


def _common_start(old: Sequence[str], new: Sequence[str]) -> int:
    differences = (number for number, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differences, min(len(old), len(new)))
