"""The word that a double click takes."""

import re

# As in a terminal, a path or an address is one word. A full stop or a colon at its end is the sentence's.
_WORD = r"[\w/~.@-](?:[\w/~.@:?=&%#+-]*[\w/])?"


def word_at(text: str, index: int) -> tuple[int, int]:
    """The start and the end of the word that holds this character. They are the same if none does."""
    spans = (word.span() for word in re.finditer(_WORD, text))
    return next(((start, end) for start, end in spans if start <= index < end), (index, index))
