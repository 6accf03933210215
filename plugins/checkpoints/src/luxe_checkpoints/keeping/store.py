"""The folder where a workspace's checkpoints are kept. It is a git object store, with no commits and no refs.

Files appear in it by rename and are never changed, so several Luxes can share it, and one that is killed blocks
nobody. Only pruning needs it to itself.
"""

import asyncio
import ctypes
import fcntl
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha1
from pathlib import Path
from threading import Thread
from typing import BinaryIO

from luxe_core import App, LuxeError, git, read_json, refuse_newer_format, try_to_lock, write_file

from .. import CheckpointSettings

FORMAT_VERSION = 2
_FORMAT = f'{{"version": {FORMAT_VERSION}}}\n'
# The user's own git settings apply here too, so each one that could alter or hide a file is overridden.
_LAYOUT = {
    "format.json": _FORMAT,
    "HEAD": "ref: refs/heads/unused\n",
    "info/attributes": "* -text -filter -ident -working-tree-encoding !eol !diff\n",
    "config": """\
[core]
repositoryFormatVersion = 0
autocrlf = false
bigFileThreshold = 1024g
checkStat = default
fileMode = true
ignoreCase = false
ignoreStat = false
looseCompression = 1
protectNTFS = false
sparseCheckout = false
splitIndex = false
symlinks = true
trustCtime = true
[checkout]
workers = 0
""",
    "pruned": "",
}
_FOLDERS = ("objects", "refs", "whole", "open", "steps", "pins", "taken", "sessions", "scratch")
_MOST_COMPRESSED_BYTES = 128_000  # larger files are mostly compressed already, and trying takes long
_MOST_SYNCED_SINGLY = 100
_MOST_RECENT_TREES = 4


class Store:
    """Opening it creates it if it is missing, upgrades an older one, and refuses one that a later Luxe made.

    Open it on the event loop. It may then be used in any thread.
    """

    def __init__(self, app: App) -> None:
        self.app, self.folder = app, app.state_dir / "checkpoints"
        self.settings = app.settings(CheckpointSettings)
        self.added_bytes = 0  # through this object, and not yet counted by pruning
        self._unsynced: list[str] = []
        self._recent_trees = app.shared(_recent_trees)
        self._loop = asyncio.get_running_loop()
        if not (self.folder / "format.json").exists():
            self._create()
        version = read_json(self.folder / "format.json").get("version", 0)
        refuse_newer_format(self.folder, version, FORMAT_VERSION)
        if version < FORMAT_VERSION:  # or a power cut has emptied its files
            self._lay_out(self.folder)
            (self.folder / "index").unlink(missing_ok=True)  # version 1 had this in place of an inventory

    def _create(self) -> None:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=self.folder.parent))  # mode 0700: it will hold copies of private files
        try:
            self._lay_out(draft)
            draft.rename(self.folder)
        except OSError:
            shutil.rmtree(draft)
            if not (self.folder / "format.json").exists():  # else another Luxe was quicker
                raise

    @staticmethod
    def _lay_out(folder: Path) -> None:
        for name in _FOLDERS:
            (folder / name).mkdir(exist_ok=True)
        for name, text in reversed(_LAYOUT.items()):  # the version goes last
            write_file(folder / name, text)

    def warn(self, text: str, error: Exception | None = None) -> None:
        self._loop.call_soon_threadsafe(self.app.warn, text, error)  # frontends are not made for threads

    # Sharing it

    def hold(self) -> BinaryIO:
        """Keep the store from being pruned until the result is closed. It waits for pruning that is under way."""
        lock = (self.folder / "lock").open("ab")
        fcntl.flock(lock, fcntl.LOCK_SH)
        return lock

    @contextmanager
    def alone(self) -> Iterator[bool]:
        """Whether nobody holds the store. If so, nobody can until this ends."""
        with (self.folder / "lock").open("ab") as lock:
            yield try_to_lock(lock)

    # Blobs

    def object_path(self, name: str) -> str:
        return f"{self.folder}/objects/{name[:2]}/{name[2:]}"

    def save(self, content: bytes) -> str:
        """Add a blob and return its id. Starting git for it would double the cost of an edit."""
        blob = b"blob %d\0%b" % (len(content), content)
        name = sha1(blob, usedforsecurity=False).hexdigest()
        if not is_sound(path := self.object_path(name)):
            self.write(path, zlib.compress(blob, 1 if len(blob) <= _MOST_COMPRESSED_BYTES else 0))
        return name

    def load(self, name: str) -> bytes:
        try:
            return zlib.decompress(Path(self.object_path(name)).read_bytes()).partition(b"\0")[2]
        except (FileNotFoundError, zlib.error):
            raise LuxeError(f"The checkpoint store is damaged: {self.object_path(name)} cannot be read.") from None

    # Writing its files

    def write(self, path: str | Path, content: bytes) -> None:
        """Write a file whole or not at all. This is `write_file` without the checks that a user's files need."""
        with self.adding(path) as draft, open(draft, "wb") as file:
            file.write(content)
        self.added_bytes += len(content)

    @contextmanager
    def adding(self, path: str | Path) -> Iterator[str]:
        """Gives the name under which to make a file, and then moves the file into place."""
        draft = f"{self.folder}/scratch/{os.urandom(8).hex()}"
        try:
            yield draft
            try:
                os.replace(draft, path)
            except FileNotFoundError:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                os.replace(draft, path)
        except BaseException:
            Path(draft).unlink(missing_ok=True)
            raise
        self.needs_sync(path)

    def needs_sync(self, path: str | Path) -> None:
        self._unsynced.append(str(path))

    def sync(self) -> None:
        """Wait until all that was written is on the disk itself, where a power cut cannot take it."""
        paths, self._unsynced = self._unsynced, []
        if len(paths) > _MOST_SYNCED_SINGLY:
            _sync_file_system(self.folder)
            return
        for path in dict.fromkeys([*paths, *map(os.path.dirname, paths)]):
            with suppress(OSError), _opened(path) as descriptor:
                os.fsync(descriptor)

    def sync_soon(self) -> None:
        """Start to `sync`, so that a call need not wait for the disk."""
        if self._unsynced:
            Thread(target=self.sync, daemon=True).start()

    # Trees

    async def git(
        self, *arguments: str, index: Path | None = None, work_tree: Path | None = None, stdin: bytes = b""
    ) -> bytes:
        work_tree = work_tree or self.app.workspace
        places = {"GIT_DIR": self.folder, "GIT_WORK_TREE": work_tree, "GIT_INDEX_FILE": index or self.folder / "index"}
        return await git(work_tree, *arguments, env={name: str(path) for name, path in places.items()}, stdin=stdin)

    @contextmanager
    def scratch_index(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder / "scratch", ignore_cleanup_errors=True) as folder:
            yield Path(folder, "index")

    async def entries(self, tree: str) -> Mapping[str, str]:
        """`MODE blob ID` for each file of a tree, by path, in order."""
        if tree not in self._recent_trees:
            lines = os.fsdecode(await self.git("ls-tree", "-r", "-z", tree)).split("\0")[:-1]
            self._remember(tree, {path: entry for entry, _, path in (line.partition("\t") for line in lines)})
        return self._recent_trees[tree]

    async def make_tree(self, entries: Mapping[str, str]) -> str:
        for tree, known in self._recent_trees.items():
            if known == entries and is_sound(self.object_path(tree)):
                self._remember(tree, known)
                return tree
        in_order = dict(sorted(entries.items()))
        listing = os.fsencode("".join(f"{entry}\t{path}\0" for path, entry in in_order.items()))
        with self.scratch_index() as index:
            await self.git("update-index", "-z", "--index-info", index=index, stdin=listing)
            tree = (await self.git("write-tree", index=index)).decode().strip()
        self._remember(tree, in_order)
        return tree

    def _remember(self, tree: str, entries: Mapping[str, str]) -> None:
        self._recent_trees.pop(tree, None)
        self._recent_trees[tree] = entries
        if len(self._recent_trees) > _MOST_RECENT_TREES:
            del self._recent_trees[next(iter(self._recent_trees))]

    async def diff(self, before: str, after: str, *paths: str, renames: bool = False) -> str:
        literal = (f":(literal){path}" for path in paths)
        pairing = "--find-renames" if renames else "--no-renames"
        patch = await self.git("diff-tree", "-p", pairing, before, after, "--", *literal)
        return patch.decode(errors="replace")


def _recent_trees(app: App) -> dict[str, Mapping[str, str]]:
    """The entries of the trees that were used last, oldest first. A loop asks for the same few again and again."""
    return {}


def is_sound(path: str) -> bool:
    """Whether one of the store's files is there, and was not emptied by a power cut."""
    try:
        return os.stat(path).st_size > 0
    except OSError:
        return False


@contextmanager
def _opened(path: str | Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _sync_file_system(folder: Path) -> None:
    if sys.platform == "linux":
        with suppress(OSError), _opened(folder) as descriptor:
            ctypes.CDLL(None).syncfs(descriptor)
    else:
        os.sync()
