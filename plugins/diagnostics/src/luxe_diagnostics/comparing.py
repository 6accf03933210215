"""Telling the errors that an edit brought in from those that were there."""

import re
from collections import Counter
from collections.abc import Callable, Hashable
from functools import cache
from pathlib import Path

from .errors import Error, Snapshot
from .lines import WORD, places_of_lines, swapped_words

_MOST_HIDING_EDITS = 10
# The codes of ty, in two spellings, of pyright and of TypeScript.
_MODULE_NOT_FOUND = ("import-not-found", "unresolved-import", "reportMissingImports", "TS2307")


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
        return places_of_lines(before.lines.get(path, [""]), after.lines.get(path, [""]))

    @cache
    def new_names() -> dict[str, str]:
        names: dict[str, str] = {}
        for path in before.lines.keys() & after.lines.keys():
            faulty = {error.line for error in after.errors if error.path == path}
            names |= swapped_words(before.lines[path], after.lines[path], *places(path), but_for=faulty)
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
        words = WORD.sub(lambda word: new_names().get(word[0], word[0]), error.message)
        return place(snapshot, error), error.code, words

    old, new = list(before.errors), list(after.errors)
    for likeness in (unchanged, moved, rewritten, renumbered, renamed):
        if old and new:
            old, new = _unpaired(before, old, after, new, likeness), _unpaired(after, new, before, old, likeness)
    return old, new


def _unpaired(
    snapshot: Snapshot,
    errors: list[Error],
    other_snapshot: Snapshot,
    others: list[Error],
    likeness: Callable[[Snapshot, Error], Hashable],
) -> list[Error]:
    """Those of `errors` that have no partner among `others`, where each of those can be the partner of one."""
    partners = Counter(likeness(other_snapshot, other) for other in others)
    unpaired = []
    for error in errors:
        key = likeness(snapshot, error)
        partners[key] -= 1
        if partners[key] < 0:
            unpaired.append(error)
    return unpaired
