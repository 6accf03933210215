"""A unified diff, as git or `diff -u` writes it, split into its files."""

import re
from collections import Counter
from collections.abc import Iterator

from attrs import Factory, define

from luxe_core import git_unquoted, one_line

_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_GIT_HEADER = "diff --git "
_NO_FILE = "/dev/null"


@define
class FileDiff:
    """One file's part of a diff. A name is empty on the side where the file does not exist."""

    old_name: str = ""
    new_name: str = ""
    hunks: list[str] = Factory(list)  # their lines
    added: int = 0
    removed: int = 0
    remarks: list[str] = Factory(list)  # on what the hunks do not show
    is_binary: bool = False
    is_copy: bool = False

    @property
    def name(self) -> str:
        return self.new_name or self.old_name

    @property
    def status(self) -> str:
        if not (self.old_name and self.new_name):
            return "added" if self.new_name else "deleted"
        if self.old_name == self.new_name:
            return "changed"
        return "copied" if self.is_copy else "renamed"


def split_by_file(diff: str) -> list[FileDiff]:
    files: list[FileDiff] = []
    lines = iter(diff.removesuffix("\n").split("\n"))
    in_git_header = False
    for line in lines:
        if files and (hunk := _HUNK.match(line)):
            files[-1].hunks.append(line)
            _read_hunk(files[-1], lines, int(hunk[1] or 1), int(hunk[2] or 1))
            in_git_header = False
            continue
        if line.startswith(_GIT_HEADER) or (line.startswith("--- ") and not in_git_header):
            files.append(FileDiff())
            in_git_header = line.startswith(_GIT_HEADER)
        if files:
            _read_header(files[-1], line.removesuffix("\r"))
    return [file for file in files if file.name]


def count_by_file(diff: str) -> dict[str, Counter[str]]:
    """Each file's `+` and `-` lines, under a name that is fit to show. A binary or a renamed file may have none."""
    return {one_line(file.name, 500): Counter({"+": file.added, "-": file.removed}) for file in split_by_file(diff)}


def _read_hunk(file: FileDiff, lines: Iterator[str], old_left: int, new_left: int) -> None:
    """Read by its counts, since a removed `-- comment` looks like a file's header."""
    while (old_left > 0 or new_left > 0) and (line := next(lines, None)) is not None:
        file.hunks.append(line)
        match line[:1]:
            case "+":
                file.added, new_left = file.added + 1, new_left - 1
            case "-":
                file.removed, old_left = file.removed + 1, old_left - 1
            case "\\":
                pass
            case _:
                old_left, new_left = old_left - 1, new_left - 1


def _read_header(file: FileDiff, line: str) -> None:
    match line.split(" ", 2):
        case ["diff", "--git", names]:
            # Both names are the same, unless later lines say otherwise. They may hold spaces.
            file.old_name = file.new_name = _unprefixed(names[: len(names) // 2])
        case ["---", *_]:
            file.old_name = _unprefixed(line.removeprefix("--- "))
        case ["+++", *_]:
            file.new_name = _unprefixed(line.removeprefix("+++ "))
        case ["rename" | "copy" as verb, "from", name]:
            file.old_name, file.is_copy = git_unquoted(name), verb == "copy"
        case ["rename" | "copy", "to", name]:
            file.new_name = git_unquoted(name)
        case ["new", "file", _]:
            file.old_name = ""
        case ["deleted", "file", _]:
            file.new_name = ""
        case ["new", "mode", mode]:
            file.remarks.append(f"Its mode is now {mode[-3:]}.")
        case ["Binary", "files", _] | ["GIT", "binary", _]:
            file.is_binary = True
        case ["\\", *_]:
            file.hunks.append(line)


def _unprefixed(name: str) -> str:
    name = git_unquoted(name.partition("\t")[0])  # a date may follow
    return "" if name == _NO_FILE else re.sub("^[ab]/", "", name)
