"""Finding the text that an edit means, and replacing it without touching anything else.

Files are decoded with `surrogateescape`, so bytes that are not UTF-8 come back out as they went in.
"""

import re
from difflib import get_close_matches
from functools import cache
from itertools import islice

from luxe_core import ToolError

from .paths import LOOKALIKES
from .splicing import RAW_BYTES, LineEndings, in_style_of

BLANK = "[ \t\u00a0]"
_NEWLINE = r"(?:\r\n|(?<!\r)\n)"
_NOTHING = "(?!)"
_MOST_LISTED = 10
_MOST_COMPARED_LINES = 20_000
_MOST_COMPARED_CHARS = 200
_MOST_QUOTED_LINES = 40
_MOST_QUOTED_CHARS = 500


def replace(text: str, old: str, new: str, *, everywhere: bool) -> tuple[str, int]:
    """The edited text, and how many places changed. Raises `ToolError`, saying where to look, if it is unclear."""
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if not old:
        raise ToolError("old_string is empty. To add text, give a line beside it in both strings.")
    if old == new:
        raise ToolError("old_string and new_string are the same. Put the changed text in new_string.")
    exact = re.compile(exact_pattern(old))
    found = exact.search(text)
    if found and not text.isascii():
        _refuse_half_a_character(text, old)
    if found and everywhere:
        return _replace_everywhere(text, exact, old, new)
    if not found:
        found = _find_loosely(text, old, new)
    elif exact.search(text, found.start() + 1):  # a second match may overlap the first, as "aa" does in "aaa"
        raise ToolError(
            f"old_string occurs more than once, at lines {line_numbers(exact, text)}. "
            "Add nearby lines to make it unique, or set replace_all."
        )
    replacement = in_style_of(found[0], old, new, LineEndings(text).at(found.start()))
    return text[: found.start()] + replacement + text[found.end() :], 1


def _refuse_half_a_character(text: str, old: str) -> None:
    """In Shift-JIS, GBK and Big5, the second byte of a character can be an ASCII letter, or a backslash."""
    if "@" <= old[0] <= "~" and (found := re.search(f"[{RAW_BYTES}]{exact_pattern(old)}", text)):
        raise ToolError(
            f"The file is not UTF-8, and at line {_line_at(text, found.start())} old_string may begin in the middle "
            "of a character. Begin it earlier, or use iconv in bash."
        )


def _replace_everywhere(text: str, exact: re.Pattern[str], old: str, new: str) -> tuple[str, int]:
    if "\r" not in text:
        return text.replace(old, new), text.count(old)
    endings, restyle = LineEndings(text), cache(in_style_of)
    return exact.subn(lambda match: restyle(match[0], old, new, endings.at(match.start())), text)


def _find_loosely(text: str, old: str, new: str) -> re.Match[str]:
    loose = re.compile(loose_pattern(old))
    found = loose.search(text)
    if not found:
        raise ToolError(f"old_string is not in the file. {_likely_mistake(text, old, new)}{nearest_text(text, old)}")
    if loose.search(text, found.end()):
        raise ToolError(
            f"old_string occurs more than once with other spacing or quotes, at lines {line_numbers(loose, text)}. "
            "Copy one exactly."
        )
    return found


def _likely_mistake(text: str, old: str, new: str) -> str:
    if re.match(r" *\d+\t", old):
        return "Leave out the line numbers that read shows. "
    if "\\n" in old and old.replace("\\n", "\n") in text:
        return "It has a backslash and an n where the file has a line break. "
    if new.strip() and text.count(new) == 1:
        return f"new_string is at line {_line_at(text, text.index(new))}, so this edit may be made already. "
    return ""


def exact_pattern(old: str) -> str:
    """A regex for the text as it is, whatever the line endings."""
    return _NEWLINE.join(map(re.escape, old.split("\n")))


def loose_pattern(old: str) -> str:
    """A regex for the text whatever its spacing, its kind of quote or dash, and the bytes that `read` cannot show."""
    if not old.strip():
        return _NOTHING
    lines = old.split("\n")
    patterns = []
    for index, line in enumerate(lines):
        pattern = f"{BLANK}+".join("".join(map(_loose_character, word)) for word in line.split())
        if index > 0 and line:
            pattern = f"{BLANK}*+{pattern}"
        elif line[:1].isspace():
            pattern = f"(?<!{BLANK}){BLANK}*+{pattern}"  # takes in the whole indentation
        if index < len(lines) - 1 or line[-1:].isspace():
            pattern += f"{BLANK}*+"
        patterns.append(pattern)
    return _NEWLINE.join(patterns)


def _loose_character(character: str) -> str:
    alike = re.escape(next((group for group in LOOKALIKES if character in group), character))
    return f"[{alike}]" if character.isascii() else f"[{alike}{RAW_BYTES}]"


def line_numbers(pattern: re.Pattern[str], text: str) -> str:
    """The lines of the first few matches, as a list for a message."""
    return ", ".join(str(_line_at(text, match.start())) for match in islice(pattern.finditer(text), _MOST_LISTED))


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def nearest_text(text: str, old: str) -> str:
    """Quote the lines that are most like `old`, so that the next try needs no read."""
    wanted = old.strip("\n").split("\n")
    longest = max(wanted, key=lambda line: len(line.strip()))
    lines = text.removesuffix("\n").split("\n", _MOST_COMPARED_LINES)[:_MOST_COMPARED_LINES]
    stripped = [line.strip()[:_MOST_COMPARED_CHARS] for line in lines]
    close = get_close_matches(longest.strip()[:_MOST_COMPARED_CHARS], set(stripped), n=1, cutoff=0.5)
    if close:
        first = max(0, stripped.index(close[0]) - wanted.index(longest))
        return "The nearest text is:\n" + _quoted(lines, first, len(wanted))
    if len(lines) <= _MOST_QUOTED_LINES:
        return "Copy the text from the file, which holds:\n" + _quoted(lines, 0, len(lines))
    return "Nothing like it was found; read the file again."


def _quoted(lines: list[str], first: int, count: int) -> str:
    numbered = enumerate(lines[first : first + min(count, _MOST_QUOTED_LINES)], start=first + 1)
    return "\n".join(f"{number}\t{line.rstrip()[:_MOST_QUOTED_CHARS]}" for number, line in numbered)
