"""Finding each file's part of the unified diffs in a program's output."""

import re
from collections.abc import Iterator

from luxe_core import git_unquoted

FILE_IN_A_DIFF = re.compile(
    r"(?m)^(?P<header>--- (?P<old>.+)\n\+\+\+ (?P<new>.+)\n)"
    r"(?P<changes>(?:(?!--- .+\n\+\+\+ )[-+ @\\].*\n?)*+)"  # up to the next file, or a line that no diff has
)


def names_of(part: re.Match[str]) -> Iterator[str]:
    """The paths that a part may be about: its old and new ones, with and without git's `a/` and `b/`."""
    for label in (part["old"], part["new"]):
        name = git_unquoted(label.partition("\t")[0])
        if name != "/dev/null":
            yield from (name, re.sub(r"^[abciwo]/", "", name))


def text_of(part: re.Match[str]) -> str:
    """The file's own lines in a part. Git also puts one after each `@@`."""
    return re.sub(r"(?m)^@@+ .*? @@+|^\\ .*", "", part["changes"])
