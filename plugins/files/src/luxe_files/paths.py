"""Finding the file that a model means by a name, and leading it there when the name is wrong."""

import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from luxe_core import Call, GitError, ToolError, list_files, suggest

from .seen import has_seen

# A model sees each of these as the first of its group, and types that one.
LOOKALIKES = ("'‘’ʼ", '"“”', "-‐‑–—−")
_TO_PLAIN = {ord(fancy): group[0] for group in LOOKALIKES for fancy in group[1:]}
_MOST_SUGGESTED = 10
_MOST_LISTED = 40
_MOST_COMPARED = 2000


class MissingFileError(ToolError):
    """A tool was given the name of a file that does not exist."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} does not exist. Find the file with glob.")
        self.name = name


@frozen
class SearchRoot:
    """The file or folder in which a search runs."""

    path: Path
    # Tells the model when this is not the place that it named.
    remark: str = ""


def locate(call: Call, name: str) -> Path:
    """The real path behind a name. If nothing has that name, a single one that only looks the same stands in."""
    path = call.path(name)
    if os.path.lexists(path):
        return path
    root, *parts = path.parts
    found = Path(root)
    for part in parts:
        twins = [part] if os.path.lexists(found / part) else _names_that_look_like(part, found)
        if len(twins) != 1:
            return path
        found /= twins[0]
    return call.path(found)


def locate_for_writing(call: Call, name: str) -> Path:
    """As `locate`, but a file that only looks the same is replaced only if the agent has read it."""
    found = locate(call, name)
    if has_seen(call, found):
        return found
    path = call.path(name)
    return call.path(locate(call, str(path.parent)) / path.name)


def _names_that_look_like(name: str, folder: Path) -> list[str]:
    wanted = _as_typed(name)
    return [entry for entry in _entries(folder) if _as_typed(entry) == wanted]


def _as_typed(name: str) -> str:
    """NFKC makes every kind of space a plain one, and joins accents to their letters."""
    return name if name.isascii() else unicodedata.normalize("NFKC", name).translate(_TO_PLAIN)


def _entries(folder: Path) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def search_root(call: Call, name: str) -> SearchRoot:
    """Models invent folders, so a search in one that does not exist covers the whole workspace instead."""
    path = locate(call, name)
    if os.path.exists(path):
        return SearchRoot(path)
    return SearchRoot(call.app.workspace, f"[{name} does not exist, so the whole workspace was searched.]")


def shown(call: Call, path: Path) -> str:
    """A path as the model should name it: relative to the workspace if it is inside."""
    return str(path).removeprefix(f"{call.app.workspace}/")


def require_regular_file(path: Path, name: str) -> None:
    """Opening anything else, such as a FIFO, could block for ever."""
    if path.is_file():
        return
    if path.is_dir():
        raise ToolError(f"{name} is a folder. Name a file in it; read lists them.")
    if path.exists():
        raise ToolError(f"{name} is a pipe, socket or device, not a regular file. Use bash if you need it.")
    raise MissingFileError(name)


def require_room_for_file(call: Call, path: Path, name: str) -> None:
    """A new file's folders are made for it, unless a file has the name of one."""
    nearest = next(parent for parent in path.parents if parent.exists())
    if not nearest.is_dir():
        raise ToolError(f"{name} cannot be made, since {shown(call, nearest)} is a file. Choose another path.")


async def explain_missing(call: Call, name: str) -> ToolError:
    """An error that names the files which the model may have meant."""
    try:
        files = await list_files(call.app.workspace, call.app.cache_dir)
    except GitError:
        files = []
    return ToolError(f"{name} does not exist. {_advice(call, call.path(name), files)}")


def _advice(call: Call, missing: Path, files: list[str]) -> str:
    wanted = _as_typed(missing.name).lower()
    namesakes = [file for file in files if _as_typed(os.path.basename(file)).lower() == wanted]
    namesakes = [file for file in namesakes if (call.app.workspace / file).exists()]
    if namesakes:
        namesakes.sort(key=lambda file: -len(set(Path(file).parts) & set(missing.parts)))
        return "Did you mean " + " or ".join(f'"{file}"' for file in namesakes[:_MOST_SUGGESTED]) + "?"
    if near_miss := suggest(missing.name, _entries(missing.parent)[:_MOST_COMPARED]):
        folder = "the workspace's top folder" if missing.parent == call.app.workspace else shown(call, missing.parent)
        return f"{near_miss.strip()} It is in {folder}."
    return f"Paths are relative to {call.app.workspace}. {overview(files)} To make a new file, use write."


def overview(files: list[str]) -> str:
    """A sentence on what a folder holds: all of its files if they are few, or else its top level."""
    if not files:
        return "There are no files there."
    if len(files) <= _MOST_LISTED:
        return f"The files there are: {', '.join(sorted(files))}."
    top_level = sorted({re.sub("/.*", "/", file) for file in files})
    return f"Its top level holds: {', '.join(top_level[:_MOST_LISTED])}. Search it with glob or grep."
