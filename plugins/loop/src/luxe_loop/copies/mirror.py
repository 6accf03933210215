"""Copying a file or a folder so that the copy shares nothing with the original and names none of its paths."""

import os
import shutil
import stat
import zlib
from pathlib import Path

from attrs import frozen

from luxe_core import clone_file

from .moves import Moves

# These hold the original's paths, or only serve the tool that wrote them, which makes them again.
_CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"})
_LARGEST_REPOINTED = 8_000_000


@frozen
class Survey:
    """How much a copy would take, and a number that changes when any file does."""

    size: int
    fingerprint: int


def survey(path: str) -> Survey:
    size = fingerprint = 0
    waiting = [path]
    while waiting:
        current = waiting.pop()
        try:
            status = os.lstat(current)
            if stat.S_ISDIR(status.st_mode):
                waiting += (f"{current}/{name}" for name in os.listdir(current) if not _is_left_out(current, name))
            else:
                size += status.st_size
                if not current.endswith(".pyc"):  # merely running Python writes those
                    name = os.fsencode(current.removeprefix(path))
                    fingerprint += zlib.crc32(b"%s %d %d" % (name, status.st_size, status.st_mtime_ns))
        except (FileNotFoundError, PermissionError):
            continue
    return Survey(size, fingerprint)


def remove(path: str | Path) -> None:
    """Remove a file, a link or a folder if it is there, read-only folders such as Go's too."""
    if os.path.islink(path) or not os.path.isdir(path):
        Path(path).unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        for folder, _, _ in os.walk(path):
            os.chmod(folder, 0o700)
        shutil.rmtree(path)


class Mirror:
    """Makes copies equal to their originals. A file that is already there, with its size and time, is left alone."""

    def __init__(self, moves: Moves) -> None:
        self._moves = moves
        self._can_clone = True
        self.unreadable: list[str] = []

    def copy(self, source: str, target: str) -> None:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        self._copy(source, target, is_there=os.path.lexists(target))

    def _copy(self, source: str, target: str, *, is_there: bool) -> None:
        try:
            status = os.lstat(source)
            if is_there and not _can_stay(status, os.lstat(target)):
                remove(target)
                is_there = False
            if stat.S_ISDIR(status.st_mode):
                self._copy_folder(source, target, status, is_there=is_there)
            elif stat.S_ISLNK(status.st_mode):
                os.symlink(self._moves.in_link(source), target)
            elif stat.S_ISREG(status.st_mode) and not is_there:
                self._copy_file(source, target, status)
        except FileNotFoundError:
            if os.path.lexists(source):  # otherwise a program in the original has just removed it
                raise
        except PermissionError:
            if os.access(source, os.R_OK):
                raise
            self.unreadable.append(source)

    def _copy_folder(self, source: str, target: str, status: os.stat_result, *, is_there: bool) -> None:
        names = {name for name in os.listdir(source) if not _is_left_out(source, name)}
        present = set(os.listdir(target)) if is_there else set()
        if not is_there:
            os.mkdir(target, stat.S_IMODE(status.st_mode) | stat.S_IRWXU)
        for name in present - names:
            remove(f"{target}/{name}")
        for name in names:
            self._copy(f"{source}/{name}", f"{target}/{name}", is_there=name in present)

    def _copy_file(self, source: str, target: str, status: os.stat_result) -> None:
        content = repointed = b""
        if status.st_size <= _LARGEST_REPOINTED and _may_name_the_original(source):
            content = Path(source).read_bytes()
            repointed = self._moves.in_file(content)
        if repointed != content:
            Path(target).write_bytes(repointed)
        elif not self._cloned(source, target):
            shutil.copyfile(source, target)
        os.chmod(target, stat.S_IMODE(status.st_mode))
        # Compiled Python files and build tools both go by these times.
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _cloned(self, source: str, target: str) -> bool:
        """Copy on write, until the file system first says that it cannot."""
        self._can_clone = self._can_clone and clone_file(source, target)
        return self._can_clone


def _can_stay(original: os.stat_result, copy: os.stat_result) -> bool:
    if stat.S_ISDIR(original.st_mode):
        return stat.S_ISDIR(copy.st_mode)
    is_same = (original.st_size, original.st_mtime_ns) == (copy.st_size, copy.st_mtime_ns)
    return is_same and stat.S_ISREG(original.st_mode) and stat.S_ISREG(copy.st_mode)


def _is_left_out(folder: str, name: str) -> bool:
    if name == "__pycache__":
        # Libraries keep theirs, which saves compiling them again. The top one holds the editable installs' finders.
        return "/site-packages/" not in folder
    if name == ".git":
        # A file of this name would let git in the copy move another checkout's branch.
        return os.path.isfile(f"{folder}/{name}")
    if name == "incremental":
        # Cargo's, and most of its target folder. It serves only the project's own crates, which are built again.
        return os.path.isdir(f"{folder}/.fingerprint")
    return name in _CACHES


def _may_name_the_original(path: str) -> bool:
    """False for a library's own files. Only what its installer wrote knows where the project is."""
    for libraries in ("/node_modules/", "/site-packages/"):
        _, found, inside = path.rpartition(libraries)
        if found:
            return "/" not in inside or inside.startswith(".") or inside.endswith("/direct_url.json")
    return True
