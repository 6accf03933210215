"""Searching the text of files, through git, which is fast and knows what to ignore."""

import asyncio
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal

from attrs import evolve, frozen

from luxe_core import Call, GitError, Read, ToolError, git

from .listing import MORE, fitted, is_ignored
from .paths import search_root, shown
from .patterns import listed_globs

_MOST_OUTPUT_BYTES = 2_000_000
_MOST_LINES_WITH_CONTEXT = 1000
_MOST_NAMED_FILES = 200
_LINE_BYTES = 300
_ONE_LINE = "A pattern matches within one line of text. Search for one line, with context for the rest."
_SYNTAX_OPTIONS = {"perl": "-P", "basic": "-G", "plain": "-F"}
_UNLESS_IGNORED = ("--no-index", "--exclude-standard")
_IGNORED_TOO = ("--no-index", "--no-exclude-standard")
_TRACKED = ()
# A line of context has no column, and `--` stands between groups of lines.
_OUTPUT_LINE = re.compile(rb"(?:--\n)?(?P<file>[^\0]+)\0(?P<line>\d+)\0(?:(?P<column>\d+)\0)?(?P<text>[^\n]*)\n?")


@frozen
class Query:
    """What `grep` was asked for."""

    pattern: str
    glob: str
    context: int
    ignore_case: bool
    files_only: bool
    syntax: Literal["perl", "basic", "plain"] = "perl"


@frozen
class _Found:
    """What git printed for a search in `folder`: one output for each run."""

    folder: Path
    outputs: Sequence[bytes]

    def __bool__(self) -> bool:
        return any(self.outputs)


async def search_text(call: Call, name: str, query: Query) -> str:
    if "*" in name and not query.glob and not os.path.exists(call.path(name)):  # as one gives it to the grep program
        name, query = ".", evolve(query, glob=name)
    root = search_root(call, name)
    if not (root.path.is_dir() or root.path.is_file()):
        raise ToolError(f"{name} is a pipe, socket or device. Name a file or a folder.")
    if "\n" in query.pattern.strip("\n") or "\0" in query.pattern:
        raise ToolError(_ONE_LINE)
    query = evolve(query, pattern=query.pattern.strip("\n"))
    remarks = [root.remark]
    try:
        found = await _search(call, root.path, query)
    except GitError as error:
        found = await _search(call, root.path, evolve(query, syntax="plain"))
        if not found:
            raise ToolError(
                f"{error}. The pattern is a Perl-style regex: escape ( [ . and the like. "
                "As plain text, it is in no file. To find files by name, use glob."
            ) from None
        remarks.append("[The pattern is not a valid regex, so it was searched for as plain text.]")
    if not found and re.search(r"\\[|<>]", query.pattern):  # as one writes it for the grep program
        with suppress(GitError):
            if found := await _search(call, root.path, evolve(query, syntax="basic")):
                remarks.append("[Nothing matched it as a Perl-style regex, so it was taken as a basic one.]")
    lines = _result_lines(call, found, query, named_file=root.path.is_file())
    return "\n".join(filter(None, [*remarks, *(lines or [_nothing_found(query)])]))


def _nothing_found(query: Query) -> str:
    if re.search(r"(?<!\\)\\n", query.pattern):
        return f"No matches. {_ONE_LINE}"
    changes = ["a shorter pattern"]
    if not query.ignore_case:
        changes.append("ignore_case")
    if query.glob:
        changes.append("no glob")
    return f"No matches. Try {' or '.join(changes)}. To find files by name, use glob."


async def _search(call: Call, root: Path, query: Query) -> _Found:
    if root.is_file():
        return _Found(root.parent, [await _git_grep(root.parent, query, _IGNORED_TOO, [f":(literal){root.name}"])])
    pathspecs = _pathspecs(call, query.glob, root)
    outputs = await asyncio.gather(
        _git_grep(root, query, _UNLESS_IGNORED, pathspecs), _search_tracked_but_ignored(root, query, pathspecs)
    )
    if not any(outputs) and await is_ignored(call, root):
        return _Found(root, [await _git_grep(root, query, _IGNORED_TOO, pathspecs)])
    return _Found(root, outputs)


def _pathspecs(call: Call, glob: str, folder: Path) -> list[str]:
    """git's spelling of a `glob` argument."""
    included, excluded = listed_globs(call, glob, folder)
    return [*(f":(glob){plain}" for plain in included), *(f":(glob,exclude){plain}" for plain in excluded)] or ["."]


async def _search_tracked_but_ignored(folder: Path, query: Query, pathspecs: list[str]) -> bytes:
    """Search the files that were committed although `.gitignore` matches them. Outside a repository there are none."""
    listing = await git(
        folder, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard", "--", *pathspecs, ok=(0, 128)
    )
    names = os.fsdecode(listing).split("\0")[:-1]
    if not names:
        return b""
    if len(names) <= _MOST_NAMED_FILES:  # with more, it is quicker to search every tracked file again
        pathspecs = [f":(literal){name}" for name in names]
    return await _git_grep(folder, query, _TRACKED, pathspecs)


async def _git_grep(folder: Path, query: Query, scope: Sequence[str], pathspecs: list[str]) -> bytes:
    options = [*scope, "-I", "-z", "--no-full-name", "--no-color"]
    if query.files_only:
        options.append("--files-with-matches")
    else:
        options += ["--line-number", "--column", f"--context={min(max(query.context, 0), _MOST_LINES_WITH_CONTEXT)}"]
    if query.ignore_case:
        options.append("--ignore-case")
    pattern = _for_any_file(query.pattern) if query.syntax == "perl" else query.pattern
    # Files are taken for UTF-8, so git must get those bytes whatever the locale's encoding is.
    options += [_SYNTAX_OPTIONS[query.syntax], "-e", os.fsdecode(pattern.encode(errors="replace"))]
    # git knows the cases of letters outside ASCII only in a UTF-8 locale.
    env = {} if query.pattern.isascii() else {"LC_ALL": "C.UTF-8"}
    return await git(folder, "grep", *options, "--", *pathspecs, env=env, ok=(0, 1), limit=_MOST_OUTPUT_BYTES)


def _for_any_file(pattern: str) -> str:
    """Let `^` match after a byte order mark, and `$` before a carriage return."""
    if re.match(r"\^(?![*+?{])", pattern):
        pattern = f"^(?:\ufeff)?{pattern[1:]}"
    return f"(*ANYCRLF){pattern}" if "$" in pattern else pattern


def _result_lines(call: Call, found: _Found, query: Query, *, named_file: bool) -> list[str]:
    @cache
    def readable_name(file: bytes) -> str | None:
        """The call was judged by its folder, so each file in it is judged here."""
        path = found.folder / os.fsdecode(file)
        allowed = named_file or call.session.judge(call.name, [Read(call.path(path))]).decision == "allow"
        return shown(call, path) if allowed else None

    def file_names() -> Iterator[str]:
        files = {file for output in found.outputs for file in output.split(b"\0")[:-1]}
        yield from filter(None, map(readable_name, sorted(files)))

    def numbered_lines() -> Iterator[str]:
        previous = None
        for line in _output_lines(found):
            if name := readable_name(line["file"]):
                number = int(line["line"])
                if query.context > 0 and previous not in (None, (name, number - 1)):
                    yield "--"
                previous = (name, number)
                separator = ":" if line["column"] else "-"
                text = _excerpt(call, line["text"], int(line["column"] or 0))
                yield f"{name}{separator}{number}{separator}{text}"

    if query.files_only:
        lines = fitted(call, file_names())
    elif query.context > 0:
        lines = fitted(call, numbered_lines(), _MOST_LINES_WITH_CONTEXT)
    else:
        lines = fitted(call, numbered_lines())
    was_stopped = any(len(output) == _MOST_OUTPUT_BYTES for output in found.outputs)
    return [*lines, MORE] if was_stopped and MORE not in lines else lines


def _output_lines(found: _Found) -> Iterator[re.Match[bytes]]:
    """The lines of every run. A file that two runs searched is given once."""
    given: set[bytes] = set()
    for output in found.outputs:
        given_earlier = frozenset(given)
        for line in _OUTPUT_LINE.finditer(output):
            if line["file"] not in given_earlier:
                given.add(line["file"])
                yield line


def _excerpt(call: Call, text: bytes, column: int) -> str:
    """A line, or the part of a long one that is around the match."""
    start = max(0, column - _LINE_BYTES // 3) if len(text) > _LINE_BYTES else 0
    end = start + _LINE_BYTES
    part = text[start:end].decode("utf-8-sig", errors="replace").rstrip("\r")
    return call.app.secrets.mask_excerpt(part, cut_before=start > 0, cut_after=end < len(text))
