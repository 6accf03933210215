"""Finding each file's part of the unified diffs in a program's output."""

import os
import re
from collections.abc import Iterator

from luxe_core import git_unquoted

_GITS_PREFIX = re.compile("[abciwo]/")  # a and b, or those of diff.mnemonicPrefix
FILE_IN_A_DIFF = re.compile(
    r"(?m)^(?P<header>--- (?P<old>.+)\n\+\+\+ (?P<new>.+)\n)"
    r"(?P<changes>(?:(?!--- .+\n\+\+\+ )[-+ @\\].*\n?)*+)"  # up to the next file, or a line that no diff has
)


def paths_of(part: re.Match[str], workspace: str, repository: str) -> Iterator[str]:
    """The old and the new path of a part's file. A test's `--- expected` names none."""
    for label in (part["old"], part["new"]):
        name = git_unquoted(label.partition("\t")[0])
        if os.path.isfile(as_given := os.path.join(workspace, name)):
            yield os.path.normpath(as_given)
        elif _GITS_PREFIX.match(name):
            yield os.path.join(repository, name[2:])


def text_of(part: re.Match[str]) -> str:
    """The file's own lines in a part. Git also puts one after each `@@`."""
    return re.sub(r"(?m)^@@+ .*? @@+|^\\ .*", "", part["changes"])
