"""Keeping the store within its limits."""

import asyncio
import os
import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from luxe_core import GitError

from .journal import Step, by_turn, forget, newest_first
from .keeping.inventory import latest_file, read_entries
from .keeping.store import Store
from .keeping.versions import WHOLE

_SECS_BETWEEN_PRUNES = 600
_UNPINNED_SNAPSHOT_SECS = 3600


def prune_if_due(store: Store) -> None:
    """Prune if the store may be over its size, or has not been pruned for a while. Call it in a thread."""
    stamp, size_file = store.folder / "pruned", store.folder / "size"
    size, store.added_bytes = store.added_bytes, 0
    with suppress(OSError, ValueError):
        size += int(size_file.read_text())
    if size > store.settings.max_mb * 10**6 or stamp.stat().st_mtime < time.time() - _SECS_BETWEEN_PRUNES:
        with store.alone() as is_alone:
            if is_alone and not any((store.folder / "open").glob("*.jsonl")):  # else a later turn will
                stamp.touch()
                size = _prune(store)
    size_file.write_text(str(size))


def _prune(store: Store) -> int:
    """Returns the size of what is left."""
    for leftover in (*(store.folder / "scratch").iterdir(), *(store.folder / "open").iterdir()):
        if leftover.stat().st_ctime < time.time() - _UNPINNED_SNAPSHOT_SECS:
            _remove(leftover)
    files = _files(store)
    sizes = {name: sum(map(_size, paths)) for name, paths in files.items()}
    inventory = read_entries(latest_file(store)) or {}
    needed = {entry.blob for entry in inventory.values() if entry.is_copied} | _in_snapshots(store)
    needed = _keep_what_fits(store, by_turn(newest_first(store)), needed, sizes)
    for name in files.keys() - needed:
        for path in files[name]:
            os.unlink(path)
    for modes in (store.folder / "modes").glob("*"):
        if modes.name not in needed:
            modes.unlink()
    return sum(sizes.get(name, 0) for name in needed)


def _keep_what_fits(store: Store, turns: Sequence[list[Step]], needed: set[str], sizes: dict[str, int]) -> set[str]:
    """Forget the turns that there is no room for, oldest first. Returns the contents that are still needed."""

    def size_of(names: Iterable[str]) -> int:
        return sum(sizes.get(name, 0) for name in names)

    room, kept = store.settings.max_mb * 10**6 - size_of(needed), 0
    for turn in turns[: store.settings.keep_turns]:
        wanted = _contents(turn) - needed
        # A last turn that does not fit stays all the same. It is only until the next, so it takes no other's room.
        is_last_turn = kept == 0
        if size_of(wanted) <= room:
            room -= size_of(wanted)
        elif not is_last_turn:
            wanted = {name for name in wanted if not name.startswith(WHOLE)}
            if size_of(wanted) > max(room, 0):
                store.warn("The checkpoint store is over checkpoints.max_mb, so older turns can no longer be undone.")
                break
            store.warn("The checkpoint store is over checkpoints.max_mb, so it gave up an older turn's large files.")
            room -= size_of(wanted)
        needed |= wanted
        kept += 1
    forget(store, (step for turn in turns[kept:] for step in turn))
    return needed


def _contents(steps: Iterable[Step]) -> set[str]:
    edits = (edit for step in steps for edit in (*step.edits.values(), *step.unclaimed.values()))
    return {version.blob for edit in edits for version in (edit.before, edit.after) if version}


def _in_snapshots(store: Store) -> set[str]:
    """The objects of the snapshots that are pinned, or were taken lately."""
    trees = {pin.read_text() for pin in (store.folder / "pins").glob("*.pin")}
    for mark in (store.folder / "taken").iterdir():
        if mark.stat().st_mtime > time.time() - _UNPINNED_SNAPSHOT_SECS:
            trees.add(mark.name)
        else:
            mark.unlink()
    wanted = "".join(f"{tree}\n" for tree in trees if tree and os.path.exists(store.object_path(tree)))
    if not wanted:
        return set()
    arguments = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin")
    try:
        return set(asyncio.run(store.git(*arguments, stdin=wanted.encode())).decode().split())
    except GitError:  # one is damaged, so what the others need is unknown
        return {name for name in _files(store) if not name.startswith(WHOLE)}


def _files(store: Store) -> dict[str, list[str]]:
    """The paths that hold each content."""
    found: dict[str, list[str]] = {}
    for folder in (store.folder / "objects").glob("??"):
        found |= {folder.name + name: [f"{folder}/{name}"] for name in os.listdir(folder)}
    for entry in os.scandir(store.folder / "whole"):
        found.setdefault(entry.name.removesuffix(".link"), []).append(entry.path)
    return found


def _size(path: str) -> int:
    """A link to a file that is still in the workspace takes no space."""
    status = os.stat(path)
    return status.st_size if status.st_nlink == 1 else 0


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
