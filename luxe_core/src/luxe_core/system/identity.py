"""Telling which workspace a folder is, so that its state follows it through a rename.

State is kept in a folder named after the workspace's path. Beside it is a record of the workspace's *birthmark*:
the time stamp of a file that git wrote once, when it made the repository. A workspace that has no state under its
path takes over the state with its birthmark, if that is no longer where it was. Nothing is written to the repository.
"""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from ..basics.errors import ConfigError
from .files import read_json, write_json

_RECORD = "workspace.json"
_VERSION = 1


def find_root(folder: Path) -> Path:
    """The top of the git repository around a folder, else the folder itself."""
    return next((path for path in (folder, *folder.parents) if (path / ".git").exists()), folder)


def main_checkout(root: Path) -> Path:
    """The checkout that a linked git worktree belongs to. For any other folder, the folder itself."""
    with suppress(OSError, ValueError):
        private = _private_git_dir(root)
        common = _named_in(private / "commondir")
        # Anybody can ship a `.git` file. It counts only if the repository names this worktree too.
        if private.parent == common / "worktrees" and _named_in(private / "gitdir") == root / ".git":
            return common.parent if common.name == ".git" else common
    return root


def birthmark(root: Path) -> str:
    """What stays the same when a workspace is moved, and differs for another one. Empty if there is nothing yet."""
    witnesses = []
    with suppress(OSError, ValueError):
        private = _private_git_dir(root)
        witnesses = [private / "commondir", private / "description"]  # a linked worktree has only the first
    # Without a repository, the oldest of the files that keep Luxe's own folders out of one.
    for candidates in (witnesses, root.glob(".luxe/*/.gitignore")):
        if found := [path.stat() for path in candidates if os.path.exists(path)]:
            oldest = min(found, key=lambda status: status.st_mtime_ns)
            is_coarse = oldest.st_mtime_ns % 10**9 == 0  # whole seconds alone could be shared by many
            return f"{oldest.st_mtime_ns}-{oldest.st_ino}" if is_coarse else str(oldest.st_mtime_ns)
    return ""


def state_dir_of(root: Path, state_root: Path) -> Path:
    """The folder with a workspace's state, brought along first if the workspace has moved."""
    path = os.fsencode(root)
    folder = state_root / "workspaces" / f"{root.name[:40]}-{zlib.crc32(path):08x}{zlib.crc32(path[::-1]):08x}"
    mark = birthmark(root)
    with suppress(OSError):  # a state folder that cannot be written is reported by whatever needs it
        if mark and not folder.exists() and (earlier := _left_behind(mark, folder.parent)):
            earlier.rename(folder)
        record = {"version": _VERSION, "root": os.fsdecode(path), "birthmark": mark}
        if mark and _read_record(folder) != record:
            write_json(folder / _RECORD, record)
    return folder


def _left_behind(mark: str, workspaces: Path) -> Path | None:
    """The state of a workspace with this birthmark that is no longer at its path. A copy gets state of its own."""
    for folder in workspaces.iterdir() if workspaces.is_dir() else ():
        record = _read_record(folder)
        if record.get("birthmark") == mark and birthmark(Path(record.get("root", ""))) != mark:
            return folder
    return None


def _read_record(folder: Path) -> dict[str, str]:
    try:
        return read_json(folder / _RECORD)
    except ConfigError:  # it is written again
        return {}


def _private_git_dir(root: Path) -> Path:
    """`.git`, or the folder that a `.git` file points to."""
    dot_git = root / ".git"
    return _named_in(dot_git, prefix="gitdir:") if dot_git.is_file() else dot_git


def _named_in(file: Path, prefix: str = "") -> Path:
    """The path in one of git's pointer files."""
    named = os.fsdecode(file.read_bytes()).removeprefix(prefix).strip()
    return Path(os.path.realpath(file.parent / named))
