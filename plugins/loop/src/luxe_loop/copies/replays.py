"""Copies that hold a snapshot, for a gate to run tests in. They are used again and again, and hold nobody's work."""

import os
from contextlib import suppress
from pathlib import Path

from luxe_core import GitError, Workspace, git, list_files
from luxe_core.checks import Snapshots

from .furnishing import Copy, forget_compiled_python
from .mirror import remove
from .outside import is_manifest
from .repositories import borrow_history


class Replay:
    def __init__(self, copy: Copy, snapshots: Snapshots) -> None:
        self.copy = copy
        self._snapshots = snapshots
        self._snapshot = ""  # empty while the files are in no known state
        self._written: dict[str, tuple[int, int] | None] = {}
        self._needs_setup = True

    async def show(self, snapshot: str) -> None:
        """Make the copy's files those of a snapshot, writing only the ones that differ."""
        copy, before = self.copy, self._snapshot
        self._snapshot = ""
        if not before:
            await self._start_afresh()
        await copy.look()
        brought = await copy.bring()
        await self._follow_head()
        changed = await self._write_files(before, snapshot)
        if brought.build_products:
            # They were built from other code than this, so every source must look newer.
            for name in self._written:
                with suppress(FileNotFoundError):
                    os.utime(copy.root / name, follow_symlinks=False)
        self._written = {name: _stamp(f"{copy.root}/{name}") for name in self._written}
        if any(map(is_manifest, changed)):
            await copy.link_neighbours()
        self._needs_setup |= brought.anything or any(map(is_manifest, changed))
        self._snapshot = snapshot

    async def finish_setup(self, workspace: Workspace) -> None:
        if self._needs_setup:
            await self.copy.run_setup(workspace)
            self._needs_setup = False

    async def _start_afresh(self) -> None:
        """Tests may ask git for a version or for the project's top, so the copy gets a repository of its own."""
        root, original = self.copy.root, self.copy.original
        remove(root / ".git")
        root.mkdir(parents=True, exist_ok=True)
        if (original / ".git").exists():
            await borrow_history(original, root)
        else:
            await git(root, "init", "--quiet")

    async def _follow_head(self) -> None:
        with suppress(GitError):  # the original has no repository, or no commit yet
            head = (await git(self.copy.original, "rev-parse", "--verify", "HEAD")).decode().strip()
            await git(self.copy.root, "update-ref", "--no-deref", "HEAD", head)
            await git(self.copy.root, "read-tree", head)

    async def _write_files(self, before: str, snapshot: str) -> list[str]:
        """Returns the names of the files that were written or removed."""
        root = self.copy.root
        brought = tuple(f"{entry}/" for entry in self.copy.entries)
        wanted = {name for name in await self._snapshots.files(snapshot) if not f"{name}/".startswith(brought)}
        # A project that ignores nothing has compiled files in its snapshots, and one could stand in for other source.
        wanted -= {name for name in wanted if "/__pycache__/" in f"/{name}"}
        present = {*self._written, *await list_files(root, self.copy.app.cache_dir)}
        extra = [name for name in present - wanted if not f"{name}/".startswith(brought)]
        if before:
            stale = {change.path for change in await self._snapshots.changes(before, snapshot)} & wanted
            stale |= {name for name in wanted if not _is_as_written(f"{root}/{name}", self._written.get(name))}
        else:
            stale = wanted
        for name in [*extra, *stale]:
            _remove_inside(root, name)
        forget_compiled_python(root, [*extra, *stale])
        if stale:
            await self._snapshots.export(snapshot, root, sorted(stale))
        self._written = dict.fromkeys(wanted)
        return [*extra, *stale]


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_size, status.st_ctime_ns


def _is_as_written(path: str, stamp: tuple[int, int] | None) -> bool:
    return stamp is not None and _stamp(path) == stamp


def _remove_inside(root: Path, name: str) -> None:
    """A command may have put a link in the place of a folder, and what is behind that is not the copy's."""
    if os.path.lexists(f"{root}/{name}") and (folder := (root / name).parent).resolve() == folder:
        remove(root / name)
