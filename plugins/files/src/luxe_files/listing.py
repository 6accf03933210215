"""Finding files by name, and what that shares with searching their text."""

import os
from collections.abc import Iterable
from pathlib import Path

from luxe_core import Call, ToolError, filter_by_globs, git, list_files

from .paths import overview, search_root, shown
from .patterns import listed_globs

MORE = "[There is more. Narrow the pattern or the path.]"
_MOST_RESULTS = 200
_ROOM_FOR_REMARKS = 300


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


async def search_names(call: Call, name: str, pattern: str) -> str:
    root = search_root(call, name)
    if not root.path.is_dir():
        raise ToolError(f"{name} is a file, and path must be a folder. To see the file, use read.")
    included, excluded = listed_globs(call, pattern, root.path)
    files = await _files_below(call, root.path)
    matching = set(filter_by_globs(files, included) if included else files)
    if not matching:  # it may name a folder
        matching = set(filter_by_globs(files, [f"{glob}/**/*" for glob in included if not glob.endswith("*")]))
    paths = (root.path / file for file in sorted(matching.difference(filter_by_globs(matching, excluded))))
    lines = fitted(call, (shown(call, path) for path in paths if os.path.lexists(path)))
    if not lines:
        lines = [f"No matches. glob matches file names; to search inside files, use grep. {overview(files)}"]
    return "\n".join(filter(None, [root.remark, *lines]))


async def _files_below(call: Call, folder: Path) -> list[str]:
    files = await list_files(folder, call.app.cache_dir)
    if not files and await is_ignored(call, folder):
        return [os.path.relpath(f"{parent}/{file}", folder) for parent, _, names in os.walk(folder) for file in names]
    return files
