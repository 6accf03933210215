"""Errors, and telling those that an edit brought in from those that were there."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from attrs import frozen

_MOST_LINES_COMPARED = 2000  # difflib's time can grow with the square of this
_MOST_HIDING_EDITS = 10
_WORD = re.compile(r"\w+")
# The codes of ty, in two spellings, of pyright and of TypeScript.
_MODULE_NOT_FOUND = ("import-not-found", "unresolved-import", "reportMissingImports", "TS2307")


@frozen
class Error:
    """An error as a server gave it. `line` and `offset` count from 0, and `offset` is in UTF-16 units."""

    path: Path
    line: int
    offset: int
    code: str
    message: str


@frozen
class Snapshot:
    """Some files' lines at one time, and the errors in them."""

    lines: Mapping[Path, Sequence[str]]
    errors: Sequence[Error]

    def line_of(self, error: Error) -> str:
        lines = self.lines[error.path]
        return lines[error.line] if error.line < len(lines) else ""

    def column_of(self, error: Error) -> int:
        """In characters, from 1."""
        before = self.line_of(error).encode("utf-16-le")[: error.offset * 2]
        return len(before.decode("utf-16-le", errors="ignore")) + 1


class Comparer:
    """Judges one edit after another, and remembers the errors that are only out of sight.

    A syntax error or a broken import hides a file's other errors. They come back when it is mended, and are not new.
    """

    def __init__(self) -> None:
        self._hidden: list[Snapshot] = []  # each as it was before the edit that hid its errors

    def brought_in(self, before: Snapshot, after: Snapshot) -> Snapshot:
        """`after`, with its new errors alone."""
        gone, new = differences(before, after)
        if gone:  # or the edit has mended nothing, and can have uncovered nothing
            for index, hidden in enumerate(self._hidden):
                still_hidden, new = differences(hidden, Snapshot(after.lines, new))
                self._hidden[index] = Snapshot(hidden.lines, still_hidden)
        if new:
            untouched = [error for error in gone if before.line_of(error) in after.lines.get(error.path, ())]
            self._hidden.append(Snapshot(before.lines, untouched))
        self._hidden = [hidden for hidden in self._hidden if hidden.errors][-_MOST_HIDING_EDITS:]
        # A package that the server could not find before, as when it lives in a container, is no news at each import.
        never_found = {error.message for error in before.errors if error.code in _MODULE_NOT_FOUND}
        return Snapshot(after.lines, [error for error in new if error.message not in never_found or _is_local(error)])


def _is_local(error: Error) -> bool:
    """Whether its message quotes a relative import, which names another module in each folder."""
    return bool(re.search(r"""[`'"]\.""", error.message.removesuffix(".")))


def differences(before: Snapshot, after: Snapshot) -> tuple[list[Error], list[Error]]:
    """The errors that are gone, and those that are new. The others are paired, the surest likenesses first."""

    @cache
    def places(path: Path) -> tuple[list[Hashable], list[Hashable]]:
        return _places(before.lines.get(path, [""]), after.lines.get(path, [""]))

    @cache
    def new_names() -> dict[str, str]:
        names: dict[str, str] = {}
        for path in before.lines.keys() & after.lines.keys():
            faulty = {error.line for error in after.errors if error.path == path}
            names |= _new_names(before.lines[path], after.lines[path], *places(path), but_for=faulty)
        return names

    def place(snapshot: Snapshot, error: Error) -> Hashable:
        old_places, new_places = places(error.path)
        of_lines = old_places if snapshot is before else new_places
        return error.path, of_lines[min(error.line, len(of_lines) - 1)]

    def unchanged(snapshot: Snapshot, error: Error) -> Hashable:
        return place(snapshot, error), error.offset, error.code, error.message

    def moved(snapshot: Snapshot, error: Error) -> Hashable:
        """To another place or file, or indented."""
        return snapshot.line_of(error).strip(), error.code, error.message

    def rewritten(snapshot: Snapshot, error: Error) -> Hashable:
        return place(snapshot, error), error.code, error.message

    def renumbered(snapshot: Snapshot, error: Error) -> Hashable:
        """Its message names another line, which has moved."""
        words = "".join(character for character in error.message if not character.isdigit())
        return place(snapshot, error), snapshot.line_of(error), error.offset, error.code, words

    def renamed(snapshot: Snapshot, error: Error) -> Hashable:
        """Its message names something that the edit has given another name."""
        words = _WORD.sub(lambda word: new_names().get(word[0], word[0]), error.message)
        return place(snapshot, error), error.code, words

    old, new = list(before.errors), list(after.errors)
    for likeness in (unchanged, moved, rewritten, renumbered, renamed):
        if old and new:
            old, new = _unpaired(before, old, after, new, likeness), _unpaired(after, new, before, old, likeness)
    return old, new


def _new_names(
    old: Sequence[str],
    new: Sequence[str],
    old_places: Sequence[Hashable],
    new_places: Sequence[Hashable],
    *,
    but_for: set[int],
) -> dict[str, str]:
    """The words that were swapped for others in lines that kept their shape.

    The new lines numbered in `but_for` have errors. They are left out, or one misspelling would excuse the next.
    """
    old_lines = defaultdict(list)  # by place
    for place, line in zip(old_places, old, strict=True):
        old_lines[place].append(line)
    unpaired = {place: iter(lines) for place, lines in old_lines.items()}
    names: dict[str, str] = {}
    for number, (place, line) in enumerate(zip(new_places, new, strict=True)):
        old_line = next(unpaired[place], line) if place in unpaired else line
        if old_line != line and number not in but_for and _WORD.split(old_line) == _WORD.split(line):
            pairs = zip(_WORD.findall(old_line), _WORD.findall(line), strict=True)
            names |= {old_word: word for old_word, word in pairs if old_word != word}
    return names


def _unpaired(
    snapshot: Snapshot,
    errors: list[Error],
    other_snapshot: Snapshot,
    others: list[Error],
    likeness: Callable[[Snapshot, Error], Hashable],
) -> list[Error]:
    partners = Counter(likeness(other_snapshot, other) for other in others)
    left = []
    for error in errors:
        key = likeness(snapshot, error)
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
