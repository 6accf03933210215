"""Finding files by name, and what that shares with searching their text."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from luxe_core import Call, ToolError, git, list_files

from .paths import overview, search_root, shown

MORE = "[There is more. Narrow the pattern or the path.]"
_MOST_RESULTS = 200
_ROOM_FOR_REMARKS = 300
_MOST_ALTERNATIVES = 200
_GLOB_PARTS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def fitted(call: Call, results: Iterable[str], most: int = _MOST_RESULTS) -> list[str]:
    """As many results as the model has room for, and then `MORE` if any were left out."""
    lines: list[str] = []
    room = call.limit - _ROOM_FOR_REMARKS
    for line in results:
        room -= len(line) + 1
        if room < 0 or len(lines) == most:
            return [*lines, MORE]
        lines.append(line)
    return lines


async def is_ignored(call: Call, folder: Path) -> bool:
    """Whether the model named a folder that git leaves out, such as a dependency's, and so means to see it."""
    if folder == call.app.workspace:
        return False
    return bool(await git(folder, "check-ignore", "--no-index", ".", ok=(0, 1, 128)))


def plain_globs(call: Call, pattern: str, folder: Path) -> list[str]:
    """The globs, without braces and relative to `folder`, that a model's pattern stands for.

    One with no slash matches in any folder. One that starts with the folder's own path matches without it too.
    """
    globs = []
    for glob in _expand_braces(pattern.removeprefix(f"{folder}/")):
        if glob.startswith(("/", "../", "~/")):
            raise ToolError(f"The glob {pattern} must be relative to path. Put its folder in path.")
        if glob.endswith("/"):
            glob += "**"
        globs.append(glob.removeprefix("./") if "/" in glob else f"**/{glob}")
        if glob.startswith(own_path := f"{shown(call, folder)}/"):
            globs.append(glob.removeprefix(own_path))
    return globs


def _expand_braces(pattern: str) -> list[str]:
    expanded, waiting = [], [pattern]
    while waiting:
        glob = waiting.pop()
        if braces := re.search(r"\{([^{}]*)\}", glob):
            waiting += [
                glob[: braces.start()] + choice.strip() + glob[braces.end() :] for choice in braces[1].split(",")
            ]
        else:
            expanded.append(glob)
        if len(expanded) > _MOST_ALTERNATIVES:
            raise ToolError(f"The glob has over {_MOST_ALTERNATIVES} alternatives. Use * for some of them.")
    return expanded


def _glob_regex(pattern: str) -> str:
    def translate(match: re.Match[str]) -> str:
        part = match[0]
        if part.startswith("[") and len(part) > 1:
            return "[" + re.sub(r"^!", "^", re.sub(r"([\\\[&~|])", r"\\\1", part[1:-1])) + "]"
        return _GLOB_PARTS.get(part) or re.escape(part)

    return re.sub(r"\*\*/|\*\*|\[[^\]]+\]|.", translate, pattern)


async def search_names(call: Call, name: str, pattern: str) -> str:
    root = search_root(call, name)
    if not root.path.is_dir():
        raise ToolError(f"{name} is a file, and path must be a folder. To see the file, use read.")
    try:
        wanted = re.compile("|".join(map(_glob_regex, plain_globs(call, pattern, root.path))))
    except re.error as error:
        raise ToolError(f"Bad pattern: {error.msg}. A glob looks like *.py or src/**/test_*.ts.") from None
    files = await _files_below(call, root.path)
    paths = (root.path / file for file in sorted(filter(wanted.fullmatch, files)))
    lines = fitted(call, (shown(call, path) for path in paths if os.path.lexists(path)))
    if not lines:
        lines = [f"No matches. glob matches file names; to search inside files, use grep. {overview(files)}"]
    return "\n".join(filter(None, [root.remark, *lines]))


async def _files_below(call: Call, folder: Path) -> list[str]:
    files = await list_files(folder, call.app.cache_dir)
    if not files and await is_ignored(call, folder):
        return [os.path.relpath(f"{parent}/{file}", folder) for parent, _, names in os.walk(folder) for file in names]
    return files
