"""Fitting new text to the place where it goes: the file's own line endings, indentation and bytes."""

import re

from .diffs import LineMatcher

# What `surrogateescape` makes of bytes that are not UTF-8, as a range for a regex.
RAW_BYTES = "\udc80-\udcff"


class LineEndings:
    """Tells how the line at a position ends. Ask in rising order, and the text is scanned only once."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._last_newline = text.rfind("\n")
        self._newline = -1

    def at(self, position: int) -> str:
        """A last line that has no ending takes that of the line before it."""
        position = min(position, self._last_newline)
        if position > self._newline:
            self._newline = self._text.find("\n", position)
        return "\r\n" if self._newline > 0 and self._text[self._newline - 1] == "\r" else "\n"


def in_style_of(actual: str, old: str, new: str, local_ending: str) -> str:
    """What to put in place of `actual`, the file's own spelling of `old`.

    A line that `new` repeats from `old` stays as the file has it. Any other line is written as it was sent,
    but for its ending and, if the model had the old lines' indentation wrong, its indentation.
    """
    pieces = re.split(r"(\r?\n)", actual)
    actual_lines, endings = pieces[::2], pieces[1::2]
    endings.append(endings[-1] if endings else local_ending)
    old_lines, new_lines = old.split("\n"), new.split("\n")
    pairs = zip(old_lines, actual_lines, strict=True)
    indents = {_indent(sent): _indent(real) for sent, real in pairs if sent.strip()}
    indents_differ = any(sent != real for sent, real in indents.items())
    raw_words = _words_with_raw_bytes(old, actual)
    result: list[str] = []
    for tag, old_start, old_stop, new_start, new_stop in LineMatcher(old_lines, new_lines).get_opcodes():
        for offset, line in enumerate(new_lines[new_start:new_stop]):
            counterpart = max(0, min(old_start + offset, old_stop - 1))
            if tag == "equal":
                line = actual_lines[counterpart]
            else:
                if indents_differ:
                    line = _reindented(line, indents)
                if raw_words:
                    line = re.sub(r"\S+", lambda word: raw_words.get(word[0], word[0]), line)
            result += [line, endings[counterpart]]
    return "".join(result[:-1])


def _words_with_raw_bytes(old: str, actual: str) -> dict[str, str]:
    """The words that a model cannot type, since they are not UTF-8, by what it typed for them."""
    pairs = zip(old.split(), actual.split(), strict=False)
    return {sent: real for sent, real in pairs if sent != real and re.search(f"[{RAW_BYTES}]", real)}


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _reindented(line: str, indents: dict[str, str]) -> str:
    """Give a new line the file's indentation. `indents` maps those that the model sent to the real ones."""
    if not line.strip():
        return line
    indent = _indent(line)
    body = line[len(indent) :]
    if indent in indents:
        return indents[indent] + body
    for sent, real in indents.items():
        if sent and real and sent[0] != real[0]:  # spaces for tabs, or the reverse
            return real[0] * round(len(indent) * len(real) / len(sent)) + body
    enclosing = max((sent for sent in indents if indent.startswith(sent)), key=len, default="")
    return indents.get(enclosing, "") + line[len(enclosing) :]
