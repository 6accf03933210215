"""The `Snapshots` service, for the loop, its gates and the reviewer."""

import json
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from luxe_core import App, LuxeError, explain, in_thread, read_json, write_file
from luxe_core.checks import FileChange

from .journal import Edit, Step, new_id, write_step
from .snapshot import take_snapshot
from .store import Store
from .versions import Version, capture, put_back

_STATUS: dict[str, Literal["added", "deleted"]] = {"A": "added", "D": "deleted"}
_PATHS_AT_ONCE = 500  # a command line has a limit


class GitSnapshots:
    def __init__(self, app: App) -> None:
        self._app = app

    @contextmanager
    def _store(self) -> Iterator[Store]:
        try:
            yield Store(self._app)
        except OSError as error:
            raise LuxeError(f"The checkpoint store failed: {explain(error)}") from error

    async def take(self) -> str:
        with self._store() as store:
            snapshot = await take_snapshot(store)
            if snapshot.modes or store.modes_path(snapshot.tree).exists():
                write_file(store.modes_path(snapshot.tree), json.dumps(snapshot.modes))
            return snapshot.tree

    async def changes(self, before: str, after: str) -> list[FileChange]:
        with self._store() as store:
            listing = await store.git("diff-tree", "-r", "-z", "--no-renames", "--name-status", before, after)
        words = os.fsdecode(listing).split("\0")[:-1]
        pairs = zip(words[::2], words[1::2], strict=True)
        return [FileChange(path, _STATUS.get(letter, "changed")) for letter, path in pairs]

    async def diff(self, before: str, after: str, paths: Sequence[str] = ()) -> str:
        batches = [paths[start : start + _PATHS_AT_ONCE] for start in range(0, len(paths) or 1, _PATHS_AT_ONCE)]
        with self._store() as store:
            return "".join([await store.diff(before, after, *batch) for batch in batches])

    async def files(self, snapshot: str) -> list[str]:
        with self._store() as store:
            return list(await store.entries(snapshot))

    async def read(self, snapshot: str, paths: Sequence[str]) -> dict[str, bytes]:
        with self._store() as store:
            entries = await store.entries(snapshot)
            return {path: store.load(Version.from_entry(entries[path]).blob) for path in paths if path in entries}

    async def export(self, snapshot: str, folder: Path, paths: Sequence[str] = ()) -> None:
        with self._store() as store, store.scratch_index() as index:
            folder.mkdir(parents=True, exist_ok=True)
            await store.git("read-tree", snapshot, index=index)
            which = ("--stdin", "-z") if paths else ("--all",)
            names = b"\0".join(map(os.fsencode, paths))
            await store.git("checkout-index", "--force", *which, stdin=names, index=index, work_tree=folder.resolve())

    async def restore(self, snapshot: str, paths: Sequence[str]) -> None:
        """It goes in the journal like a turn, so `luxe undo` takes it back."""
        with self._store() as store:
            entries, modes = await store.entries(snapshot), read_json(store.modes_path(snapshot))
            then = {path: Version.from_entry(entries[path], modes.get(path)) for path in paths if path in entries}
            now = await in_thread(lambda: {path: capture(store, path) for path in paths})
            wanted = {path: _wanted(then[path], now[path]) if path in then else None for path in paths}
            if edits := {path: Edit(now[path], wanted[path]) for path in paths if now[path] != wanted[path]}:
                step_id = new_id()
                write_step(store, Step(step_id, step_id, "Going back to a snapshot", edits=edits))
                put_back(store, {path: edit.after for path, edit in edits.items()})

    async def graft(self, base: str, other: str, paths: Sequence[str]) -> str:
        with self._store() as store:
            kept, taken, wanted = await store.entries(base), await store.entries(other), set(paths)
            entries = {path: entry for path, entry in kept.items() if path not in wanted}
            return await store.make_tree(entries | {path: taken[path] for path in wanted & taken.keys()})

    async def pin(self, name: str, snapshot: str | None) -> None:
        with self._store() as store:
            path = store.folder / "pins" / f"{quote(name, safe='')}.pin"
            if snapshot:
                await store.git("rev-parse", "--verify", f"{snapshot}^{{tree}}")
                write_file(path, snapshot)
            else:
                path.unlink(missing_ok=True)


def _wanted(version: Version, now: Version | None) -> Version:
    """A file that is still the same kind (plain, a program or a link) keeps the permissions that it has now."""
    if now and not (now.mode ^ version.mode) & (stat.S_IFLNK | stat.S_IXUSR):
        return Version(now.mode, version.blob)
    return version
