"""Holding `read` rules against commands that go through a whole folder, such as `grep -r .`.

To refuse each such search would stop everyday work for the sake of one file. So a search that says where each line
is from runs, and loses the lines of the files that the agent may not read. Only one that does not say is refused.
"""

import os
import re
from collections.abc import Callable, Collection, Iterator
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice

from luxe_guard.shell import find
from luxe_guard.shell.disk import Disk
from luxe_guard.shell.files import SEARCH, SEARCHERS, uses
from luxe_guard.shell.marks import EVERY_NAME
from luxe_guard.shell.model import Command, Use

_SEARCH_VALUED = f"{SEARCH.valued} {SEARCH.script}"
_RECURSIVE = "-r -R --recursive --dereference-recursive"
_NOT_WALKED = (".git", "node_modules", ".venv")
_MOST_FILES = 10_000
_LONGEST_PATH = 300
_END_OF_NAME = re.compile(r"[:\0-]")  # `path:match`, and `path-context` around it
_REVISION = re.compile(r"[\w/.@^~-]+:")  # `git grep` puts it before the path


def may_search(script: str) -> bool:
    """A quick test, which spares most scripts a second parse."""
    return not set(re.findall(r"\w+", script)).isdisjoint(SEARCHERS.split())


def is_search(command: Command) -> bool:
    return command.name in SEARCHERS.split() or (command.name == "git" and "grep" in command.args[:1])


def files_shown_unnamed(command: Command) -> Iterator[str]:
    """The files below a folder whose content the command may print without their names."""
    for pattern in _shown_unnamed(command):
        folder, name = os.path.split(pattern)
        for file in islice(files_below(os.path.normpath(command.path(folder))), _MOST_FILES):
            if name == EVERY_NAME or fnmatchcase(os.path.basename(file), name):
                yield file


def _shown_unnamed(command: Command) -> list[str]:
    """Each is a folder, and then a pattern for the names of files at any depth in it."""
    if command.name == "find":
        one_at_a_time = ";" in command.args  # given only one file, a search does not name it
        is_unnamed = (_prints_unnamed(action, one_at_a_time) for action in find.actions(command))
        return find.found(command) if any(is_unnamed) else []
    piped_from_find = [arg for arg in command.args if arg.endswith(EVERY_NAME)]
    if not (piped_from_find or is_search(command)) or not _prints_unnamed(command):
        return []
    options = command.options(_SEARCH_VALUED)
    if piped_from_find or (command.name.endswith("grep") and not options.has(_RECURSIVE)):
        return piped_from_find
    operands = options.operands[1:] if command.name == "git" else options.operands
    folders = (operands if options.has(SEARCH.script) else operands[1:]) or ["."]
    return [os.path.join(folder, name) for folder in folders for name in options.values("--include") or ["*"]]


def _prints_unnamed(command: Command, has_one_file: bool = False) -> bool:
    if not is_search(command):
        return any(use is Use.READ for use, _ in uses(command, Disk()))
    options = command.options(_SEARCH_VALUED)
    hiding_flags = "-I -p --pretty" if command.name == "rg" else "-h"
    is_told_to_hide = options.has(f"{hiding_flags} --no-filename --heading")
    hides_names = is_told_to_hide or (has_one_file and not options.has("-H --with-filename"))
    return hides_names and not options.has(SEARCH.quiet)


def files_below(top: str) -> Iterator[str]:
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = [name for name in subfolders if name not in _NOT_WALKED]
        yield from (os.path.join(folder, name) for name in names)


def without_hidden_files(output: str, folders: Collection[str], is_hidden: Callable[[str], bool]) -> str:
    """A search's output without the lines from hidden files. Its paths start at one of `folders`."""

    @cache
    def names_hidden_file(name: str) -> bool:
        paths = (os.path.normpath(os.path.join(folder, name)) for folder in folders)
        return any(os.path.isfile(path) and is_hidden(path) for path in paths)

    lines = output.split("\n")
    kept = [line for line in lines if not any(map(names_hidden_file, _possible_names(line)))]
    if len(kept) == len(lines):
        return output
    return "\n".join([*kept, "[Lines from files that the user's rules keep from you are left out.]"])


def _possible_names(line: str) -> Iterator[str]:
    """A path may hold the very characters that end it, so each of them is tried."""
    revision = _REVISION.match(line)
    for start in (0, revision.end()) if revision else (0,):
        for end in _END_OF_NAME.finditer(line, start, start + _LONGEST_PATH):
            yield line[start : end.start()]
            if end[0] != "-":
                break
