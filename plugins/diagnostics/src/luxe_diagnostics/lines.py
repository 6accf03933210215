"""Which line of a file's new text is which of its old, and what was renamed between them."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher

WORD = re.compile(r"\w+")
_MOST_LINES_COMPARED = 2000  # difflib's time can grow with the square of this


def places_of_lines(old: Sequence[str], new: Sequence[str]) -> tuple[list[Hashable], list[Hashable]]:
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
    unequal = (number for number, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(unequal, min(len(old), len(new)))


def swapped_words(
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
        if old_line != line and number not in but_for and WORD.split(old_line) == WORD.split(line):
            pairs = zip(WORD.findall(old_line), WORD.findall(line), strict=True)
            names |= {old_word: word for old_word, word in pairs if old_word != word}
    return names
