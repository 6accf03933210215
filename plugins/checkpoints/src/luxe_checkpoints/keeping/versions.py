"""One file at one moment, and the ways to keep it.

A small file is kept as a git blob, which is named after its content. Hashing a large one would take too long, so it
is kept *whole*: as a plain copy, named after its size, its time and a sample of its content. Where there is no room
for a copy it is kept by a clone or a hard link, which take no space. A link outlasts the file's deletion or
replacement, but not a change in place.
"""

import os
import shutil
import stat
from contextlib import suppress
from hashlib import sha1
from pathlib import Path

from attrs import frozen

from luxe_core import clone_file

from .store import Store, is_sound

WHOLE, GIT_OBJECT = "whole-", "object-"  # how the names of contents start that are not blobs
_SAMPLES, _SAMPLE_BYTES = 16, 4096


@frozen
class Version:
    """A file's type and permissions, and the name of its content in the store. A file that is not there is None."""

    mode: int
    blob: str = ""  # a folder has none

    @classmethod
    def from_entry(cls, entry: str, mode: int | None = None) -> "Version":
        git_mode, _, blob = entry.split()
        return cls(mode or int(git_mode, 8), blob)

    @property
    def entry(self) -> str:
        """As a git tree lists it."""
        return tree_entry(self.mode, self.blob)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_whole(self) -> bool:
        return self.blob.startswith((WHOLE, GIT_OBJECT))

    @property
    def is_blob(self) -> bool:
        return not (self.is_folder or self.is_whole)


FOLDER = Version(stat.S_IFDIR | 0o755)


def tree_entry(mode: int, blob: str) -> str:
    if stat.S_ISLNK(mode):
        return f"120000 blob {blob}"
    return f"100755 blob {blob}" if mode & stat.S_IXUSR else f"100644 blob {blob}"


def as_file(version: Version | None) -> Version | None:
    """A folder counts as no file."""
    return None if version and version.is_folder else version


def name_of(workspace: Path, path: Path) -> str:
    """Relative inside the workspace and absolute outside it, so that `workspace / name` is the path again."""
    return str(path.relative_to(workspace) if path.is_relative_to(workspace) else path)


def lineage(name: str) -> list[str]:
    """A name, and each folder above it."""
    parts = name.split("/")
    return ["/".join(parts[:count]) for count in range(len(parts), 0, -1)]


def is_behind_link(path: str | Path) -> bool:
    folder = os.path.dirname(path)
    return os.path.realpath(folder) != folder


def status_of(path: str) -> os.stat_result | None:
    """None unless a file, a folder or a symbolic link is at this very place. Raises `OSError` if that is unknown."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status if can_be_kept(status) and not is_behind_link(path) else None


def can_be_kept(status: os.stat_result) -> bool:
    return stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


def keep_small(store: Store, path: str, status: os.stat_result) -> Version:
    """Keep a folder, a symbolic link, or a file as a blob. The file is read once, so it may be changing meanwhile."""
    if stat.S_ISDIR(status.st_mode):
        return Version(status.st_mode)
    if stat.S_ISLNK(status.st_mode):
        return Version(stat.S_IFLNK, store.save(os.readlink(os.fsencode(path))))
    with open(path, "rb", buffering=0) as file:
        return Version(status.st_mode, store.save(file.readall()))


def whole_version(path: str, status: os.stat_result) -> Version:
    """What a file is called if it is kept whole. This does not keep it."""
    digest = sha1(f"{status.st_size} {status.st_mtime_ns}".encode(), usedforsecurity=False)
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        stride = max(_SAMPLE_BYTES, status.st_size // _SAMPLES)
        for offset in range(0, status.st_size, stride):
            digest.update(os.pread(file.fileno(), _SAMPLE_BYTES, offset))
    return Version(status.st_mode, WHOLE + digest.hexdigest())


def copy_path(store: Store, version: Version) -> str:
    """Where the store has a content, unless it only has a link to it."""
    return f"{store.folder}/whole/{version.blob}" if version.is_whole else store.object_path(version.blob)


def link_path(store: Store, version: Version) -> str:
    return f"{copy_path(store, version)}.link"


def keep_copy(store: Store, path: str, status: os.stat_result, version: Version) -> None:
    if not is_sound(copy_path(store, version)):
        with store.adding(copy_path(store, version)) as draft:
            copy_file(path, draft, status)
        store.added_bytes += status.st_size


def copy_file(source: str, target: str, status: os.stat_result) -> None:
    """Copy a file with its time, which is part of its name in the store."""
    if not clone_file(source, target):
        shutil.copyfile(source, target)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def keep_for_free(path: str, status: os.stat_result, target: str) -> bool:
    """Keep a file by a clone or a hard link. False if the file system can make neither."""
    with suppress(OSError):
        if os.access(path, os.R_OK) and clone_file(path, target):
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
        else:
            os.link(path, target)
        return True
    return False


def is_intact(link: str, version: Version) -> bool:
    """Whether a link still holds a version, as it does unless the file was changed in place."""
    try:
        return whole_version(link, os.stat(link)).blob == version.blob
    except OSError:
        return False


def is_kept(store: Store, version: Version) -> bool:
    """Whether the store can bring a version back."""
    if version.is_folder or os.path.exists(copy_path(store, version)):
        return True
    return version.is_whole and is_intact(link_path(store, version), version)
