"""The `Snapshots` service, for the loop, its gates and the reviewer."""

import json
import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from sys import intern
from urllib.parse import quote

from luxe_core import App, LuxeError, in_thread, list_files, read_json, some_of
from luxe_core.checks import FileChange

from .journal import Edit, Step, new_id, write_step
from .keeping.inventory import Entry, Inventory
from .keeping.repository import Repositories
from .keeping.store import Store, is_sound
from .keeping.versions import FOLDER, WHOLE, Version, as_file, keep_small, lineage, tree_entry
from .keeping.walk import own_folders
from .services import opened_store, status_of_change
from .undoing.restoring import keep_what_is_there, put_back, version_now

_PATHS_AT_ONCE = 500  # a command line has a limit
_GIT_MODES = (0o100644, 0o100755, stat.S_IFLNK)


class GitSnapshots:
    """A snapshot is a git tree in the store. It holds only what git does not ignore, whatever else undo keeps."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._synced: set[str] = set()

    async def take(self) -> str:
        with opened_store(self._app) as store, await in_thread(store.hold):
            listed = await list_files(self._app.workspace, self._app.cache_dir)
            saved = await in_thread(lambda: _save(store, listed))
            # The recent trees are remembered, and this lets them share their text.
            entries = {intern(name): intern(tree_entry(one.mode, one.blob)) for name, one in saved.items()}
            tree = await _recent_tree(store, entries)
            # A tree knows only whether a file is a program.
            modes = {name: one.mode for name, one in saved.items() if one.mode not in _GIT_MODES}
            if modes or _modes_path(store, tree).exists():
                store.write(_modes_path(store, tree), json.dumps(modes).encode())
            store.sync_soon()
            return tree

    async def changes(self, before: str, after: str) -> list[FileChange]:
        with opened_store(self._app) as store:
            old, new = await store.entries(before), await store.entries(after)
        differing = sorted({path for path, _ in old.items() ^ new.items()})
        return [FileChange(path, status_of_change(path in old, path in new)) for path in differing]

    async def diff(self, before: str, after: str, paths: Sequence[str] = ()) -> str:
        batches = [paths[start : start + _PATHS_AT_ONCE] for start in range(0, len(paths) or 1, _PATHS_AT_ONCE)]
        with opened_store(self._app) as store:
            return "".join([await store.diff(before, after, *batch) for batch in batches])

    async def files(self, snapshot: str) -> list[str]:
        with opened_store(self._app) as store:
            return list(await store.entries(snapshot))

    async def read(self, snapshot: str, paths: Sequence[str]) -> dict[str, bytes]:
        with opened_store(self._app) as store:
            entries = await store.entries(snapshot)
            return {path: store.load(Version.from_entry(entries[path]).blob) for path in paths if path in entries}

    async def export(self, snapshot: str, folder: Path, paths: Sequence[str] = ()) -> None:
        with opened_store(self._app) as store, store.scratch_index() as index:
            folder.mkdir(parents=True, exist_ok=True)
            await store.git("read-tree", snapshot, index=index)
            which = ("--stdin", "-z") if paths else ("--all",)
            names = b"\0".join(map(os.fsencode, paths))
            await store.git("checkout-index", "--force", *which, stdin=names, index=index, work_tree=folder.resolve())

    async def restore(self, snapshot: str, paths: Sequence[str]) -> None:
        """It goes in the journal like a turn, so `luxe undo` takes it back."""
        with opened_store(self._app) as store, await in_thread(store.hold):
            entries, modes = await store.entries(snapshot), read_json(_modes_path(store, snapshot))
            then = {path: Version.from_entry(entries[path], modes.get(path)) for path in paths if path in entries}
            await in_thread(lambda: _restore(store, paths, then))

    async def graft(self, base: str, other: str, paths: Sequence[str]) -> str:
        with opened_store(self._app) as store, await in_thread(store.hold):
            kept, taken, wanted = await store.entries(base), await store.entries(other), set(paths)
            entries = {path: entry for path, entry in kept.items() if path not in wanted}
            return await _recent_tree(store, entries | {path: taken[path] for path in wanted & taken.keys()})

    async def pin(self, name: str, snapshot: str | None) -> None:
        with opened_store(self._app) as store:
            path = store.folder / "pins" / f"{quote(name, safe='')}.pin"
            if not snapshot:
                path.unlink(missing_ok=True)
                return
            if snapshot not in self._synced or not is_sound(store.object_path(snapshot)):
                await _sync_trees(store, snapshot)
                self._synced.add(snapshot)
            store.write(path, snapshot.encode())
            store.sync_soon()


async def _sync_trees(store: Store, snapshot: str) -> None:
    """Whoever pins a snapshot will look for it after a crash. Raises `GitError` if there is no such snapshot."""
    folders = await store.git("ls-tree", "-r", "-d", f"{snapshot}^{{tree}}")
    for tree in (snapshot, *(line.split()[2].decode() for line in folders.splitlines())):
        store.needs_sync(store.object_path(tree))


def _modes_path(store: Store, tree: str) -> Path:
    return store.folder / "modes" / tree


async def _recent_tree(store: Store, entries: Mapping[str, str]) -> str:
    """Make a tree, which pruning spares for a while."""
    tree = await store.make_tree(entries)
    (store.folder / "taken" / tree).touch()
    return tree


def _save(store: Store, listed: Iterable[str]) -> dict[str, Entry]:
    """Keep the listed files as blobs. Raises `LuxeError` if they are too many or too large.

    A loop does this several times a phase, so nothing is built or held for a file that is as it was.
    """
    own = tuple(f"{folder}/" for folder in own_folders(store.app))
    names = [name for name in listed if not name.startswith(own)]
    if len(names) > store.settings.max_files:
        raise _too_large(f"{len(names):,} files", "max_files", Counter(map(_top_folder, names)))
    inventory = Inventory(store, Repositories(store))
    inventory.start_from_latest()
    sizes, unsure = {}, {}
    for name, status in _statuses(store, names):
        sizes[name] = status.st_size
        if not inventory.is_current(name, status) or inventory.entries[name].blob.startswith(WHOLE):
            unsure[name] = status
    if (total := sum(sizes.values())) > store.settings.max_mb * 10**6:
        shares: Counter[str] = Counter()
        for name, size in sizes.items():
            shares[_top_folder(name)] += size
        raise _too_large(f"{total / 10**6:,.0f} MB", "max_mb", shares)

    inventory.update(unsure)
    inventory.share()
    saved = {name: entry for name in sizes if (entry := inventory.entries.get(name))}
    for name, status in unsure.items():
        if name in saved and saved[name].version.is_whole:  # undo had no room for a blob
            saved[name] = Entry.of(keep_small(store, f"{store.app.workspace}/{name}", status))
    return saved


def _statuses(store: Store, names: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Of the files that a snapshot can hold."""
    workspace, largest = str(store.app.workspace), store.settings.max_file_mb * 10**6

    @cache
    def is_real_folder(inner: str) -> bool:
        """Whether no link leads to this folder of the workspace."""
        return not inner or (is_real_folder(inner.rpartition("/")[0]) and not os.path.islink(f"{workspace}/{inner}"))

    left_out = []
    for name in names:
        path = f"{workspace}/{name}"
        try:
            status = os.lstat(path)
        except OSError:
            continue
        mode = status.st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)) or not is_real_folder(name.rpartition("/")[0]):
            continue
        is_readable = mode in _GIT_MODES or stat.S_ISLNK(mode) or os.access(path, os.R_OK)
        if is_readable and (status.st_size <= largest or stat.S_ISLNK(mode)):
            yield name, status
        else:
            left_out.append(name)
    if left_out:
        shown = some_of(sorted(left_out), 3)
        store.warn(f"Checks and reviews leave out what is unreadable or over checkpoints.max_file_mb: {shown}")


def _top_folder(name: str) -> str:
    top, slash, _ = name.partition("/")
    return top + slash if slash else "./"


def _too_large(size: str, key: str, shares: Counter[str]) -> LuxeError:
    ((largest, _),) = shares.most_common(1)
    return LuxeError(
        f"The workspace is too large for a snapshot: {size}, most of it in {largest}. "
        f"List what needs no review in .gitignore, or raise checkpoints.{key}."
    )


def _restore(store: Store, paths: Sequence[str], then: Mapping[str, Version]) -> None:
    edits = {}
    for path in paths:
        now = version_now(store, path)
        wanted = _with_present_permissions(then[path], now) if path in then else None
        if as_file(now) != wanted:
            edits[path] = Edit(now, wanted)
    if not edits:
        return
    above_deleted = {folder for path, edit in edits.items() if not edit.after for folder in lineage(path)[1:]}
    above_restored = {folder for path, edit in edits.items() if edit.after for folder in lineage(path)[1:]}
    emptied = dict.fromkeys(above_deleted - above_restored - edits.keys(), Edit(FOLDER, None))  # if they are empty
    keep_what_is_there(store, edits)
    step_id = new_id()
    write_step(store, Step(step_id, step_id, "Going back to a snapshot", edits=edits, by_tools=tuple(edits)))
    store.sync()
    put_back(store, edits | emptied)


def _with_present_permissions(version: Version, now: Version | None) -> Version:
    """A file that is still the same kind (plain, a program or a link) keeps the permissions that it has now."""
    if now and stat.S_IFMT(now.mode) == stat.S_IFMT(version.mode) and not (now.mode ^ version.mode) & stat.S_IXUSR:
        return Version(now.mode, version.blob)
    return version
