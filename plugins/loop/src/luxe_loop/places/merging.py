"""Making the change between two snapshots in files that may have moved on since, line by line."""

import tempfile
from collections.abc import Collection
from pathlib import Path

from luxe_core import App, GitError, git, write_file

from ..checkpoints import authorship_of, snapshots_of

_LABELS = ("-L", "now", "-L", "before", "-L", "this phase")


async def merge_texts(now: bytes, before: bytes, after: bytes) -> tuple[bytes | None, bool]:
    """`now` with the change from `before` to `after`, and whether they conflict. Binary files give None."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("now", "before", "after")]
        for path, content in zip(paths, (now, before, after), strict=True):
            path.write_bytes(content)
        try:
            await git(Path(folder), "merge-file", *_LABELS, *map(str, paths))
        except GitError:  # its exit code counts the conflicts, which it has marked
            marked = paths[0].read_bytes()
            return (None if marked == now else marked), True
        return paths[0].read_bytes(), False


class FileMerge:
    """Changes to a workspace's files. They are all worked out first, so that a caller can stop at a conflict."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._wanted: dict[str, bytes | None] = {}  # None is no file
        self._whole_from: dict[str, str] = {}  # the snapshot, for a file that becomes just what that holds
        self.conflicts: list[str] = []

    @property
    def files(self) -> list[str]:
        return sorted(self._wanted)

    async def add(self, before: str, after: str, paths: Collection[str], *, force: bool = False) -> None:
        """In a conflict a file gets markers where it can. Where not, it stays as it is, unless `force` is given."""
        snapshots, names = snapshots_of(self._app), sorted(paths)
        old, new = await snapshots.read(before, names), await snapshots.read(after, names)
        for path in names:
            now = self._content(path)
            if now == old.get(path):
                self._take_whole(path, after, new.get(path))
            elif now != new.get(path):
                merged, conflict = None, True
                if now is not None and path in new and not (self._app.workspace / path).is_symlink():
                    merged, conflict = await merge_texts(now, old.get(path, b""), new[path])
                if conflict:
                    self.conflicts.append(path)
                if merged is not None:
                    self._wanted[path] = merged
                    self._whole_from.pop(path, None)
                elif force:
                    self._take_whole(path, after, new.get(path))

    def leave_conflicts_alone(self) -> None:
        for path in self.conflicts:
            self._wanted.pop(path, None)
            self._whole_from.pop(path, None)

    def _take_whole(self, path: str, snapshot: str, content: bytes | None) -> None:
        self._wanted[path], self._whole_from[path] = content, snapshot

    def _content(self, name: str) -> bytes | None:
        if name in self._wanted:
            return self._wanted[name]
        path = self._app.workspace / name
        if path.is_symlink():
            return bytes(path.readlink())
        return path.read_bytes() if path.is_file() else None

    async def apply(self, title: str) -> None:
        """`luxe undo` can take it back, and shows `title`."""
        snapshots = snapshots_of(self._app)
        if len(sources := set(self._whole_from.values())) == 1 and len(self._whole_from) == len(self._wanted):
            await snapshots.restore(sources.pop(), self.files)
        elif self._wanted:
            async with authorship_of(self._app).recording(title):
                await self._write_all()

    async def _write_all(self) -> None:
        root = self._app.workspace
        for path in [path for path, content in self._wanted.items() if content is None]:
            (root / path).unlink(missing_ok=True)
        for snapshot in set(self._whole_from.values()):
            paths = [path for path, source in self._whole_from.items() if source == snapshot]
            if present := [path for path in paths if self._wanted[path] is not None]:
                await snapshots_of(self._app).export(snapshot, root, present)
        for path, content in self._wanted.items():
            if content is not None and path not in self._whole_from:
                write_file(root / path, content)
