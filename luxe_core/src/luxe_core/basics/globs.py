"""The one dialect of globs for paths. Names that have no folders, such as hosts' and tools', use `fnmatch` as it is."""

import fnmatch
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

_ANY_CHARACTER = "[^/]"
_ANY_NAME = "(?:[^/]*+/)"
_SET_OR_CHARACTER = r"(?s)\[[!^]?+.[^\]]*\]|."


def matches_glob(path: str, pattern: str, *, in_any_folder: bool = False) -> bool:
    """Whether a whole path matches. `*`, `?` and `[abc]` stay within a folder, and `**` is any number of folders.

    Brackets also match themselves, as in the folder `app/[id]`. With `in_any_folder`, a pattern that has no slash is
    held against the file's name alone.
    """
    if in_any_folder and "/" not in pattern:
        pattern = f"**/{pattern}"
    spellings = dict.fromkeys([pattern, pattern.replace("[", "[[]")])
    return _compiled(*spellings).fullmatch("".join(f"{name}/" for name in _names(path))) is not None


def filter_by_globs(paths: Iterable[str], patterns: Iterable[str]) -> Iterator[str]:
    """The paths that match any of the patterns, quickly. Brackets are only sets. Give paths as `list_files` does."""
    matches = _compiled(*patterns).fullmatch
    return (path for path in paths if matches(f"{path}/"))


def _names(path: str) -> list[str]:
    """The first is empty if the path is absolute."""
    root = [""] if path.startswith("/") else []
    return root + [name for name in path.split("/") if name not in ("", ".")]


@lru_cache(maxsize=2048)
def _compiled(*patterns: str) -> re.Pattern[str]:
    """A regex for paths that have a slash after each name, the last too."""
    return re.compile("|".join(map(_path_regex, patterns)))


def _path_regex(pattern: str) -> str:
    parts = (None if name == "**" else f"{_name_regex(name)}/" for name in _names(pattern))
    return _with_wildcards(parts, _ANY_NAME)


def _name_regex(name: str) -> str:
    parts = (None if part == "*" else _character_regex(part) for part in re.findall(_SET_OR_CHARACTER, name))
    return _with_wildcards(parts, _ANY_CHARACTER)


def _character_regex(part: str) -> str:
    if len(part) == 1:
        return _ANY_CHARACTER if part == "?" else re.escape(part)
    one_of_the_set = fnmatch.translate(re.sub(r"^\[\^", "[!", part))
    return f"(?!/){one_of_the_set[:-2]}"  # without its `\Z`


def _with_wildcards(parts: Iterable[str | None], one: str) -> str:
    """Join regexes, where None stands for any number of `one`.

    What lies between two wildcards is taken at the first place where it fits, and never tried at another. That loses
    no match, and keeps a pattern such as `*a*a*a*a*b` from taking minutes.
    """
    runs = [""]
    for part in parts:
        if part is None:
            runs.append("")
        else:
            runs[-1] += part
    if len(runs) == 1:
        return runs[0]
    first, *between, last = runs
    return first + "".join(f"(?>{one}*?{run})" for run in between) + f"{one}*{last}"
