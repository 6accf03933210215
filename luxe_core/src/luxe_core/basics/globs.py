"""The one dialect of globs for paths."""

from collections.abc import Sequence
from fnmatch import fnmatchcase


def matches_glob(path: str, pattern: str) -> bool:
    """Whether a whole path matches. `*`, `?` and `[abc]` stay within a folder, and `**` is any number of folders."""
    return _matches(_parts(path), _parts(pattern))


def _parts(path: str) -> list[str]:
    root = ["/"] if path.startswith("/") else []
    return root + [part for part in path.split("/") if part not in ("", ".")]


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    if not pattern:
        return not parts
    if pattern[0] == "**":
        return any(_matches(parts[skipped:], pattern[1:]) for skipped in range(len(parts) + 1))
    if not parts:
        return False
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
