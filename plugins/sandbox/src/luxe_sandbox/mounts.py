"""A private mount namespace, in which a folder inside a writable one is read-only or hidden."""

import ctypes
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from luxe_sandbox.landlock import keep_memory_private
from luxe_sandbox.layout import Layout, is_inside

_LIBC = ctypes.CDLL(None, use_errno=True)
_CLONE_FS, _CLONE_NEWNS, _CLONE_NEWUSER = 0x200, 0x20000, 0x10000000
_MS_RDONLY, _MS_REMOUNT, _MS_BIND, _MS_REC, _MS_SLAVE = 0x1, 0x20, 0x1000, 0x4000, 0x80000
_LOCKED_FLAGS = 0x2 | 0x4 | 0x8  # nosuid, nodev and noexec, which a remount in a user namespace must repeat


class Mount(NamedTuple):
    path: Path
    access: Literal["write", "read", "none"]


def needed_for(layout: Layout) -> list[Mount]:
    """The mounts for what Landlock alone would leave open, in the order to make them."""
    protected = {path for path in layout.foreign + layout.shielded if is_inside(path, layout.writable)}
    reopened = {path for path in layout.writable if is_inside(path, protected)}
    outer_first = sorted([*(Mount(path, "read") for path in protected), *(Mount(path, "write") for path in reopened)])
    hidden = [Mount(path, "none") for path in layout.hidden if is_inside(path, layout.writable)]
    return [mount for mount in outer_first + hidden if mount.path.exists()]


def make_namespace(mounts: Sequence[Mount]) -> int:
    """Move the calling thread into a new namespace, and return its descriptor. It takes CAP_SYS_ADMIN."""
    _check(_LIBC.unshare(_CLONE_NEWNS))
    _make(mounts)
    return os.open("/proc/thread-self/ns/mnt", os.O_RDONLY)


def enter(namespace: int) -> None:
    """Move the calling thread, and no other."""
    _check(_LIBC.unshare(_CLONE_FS))
    _check(_LIBC.setns(namespace, _CLONE_NEWNS))


def enter_new_user_namespace(mounts: Sequence[Mount]) -> None:
    """Move a process that was just forked. It keeps its user and group, and its program gets no rights."""
    user, group, folder = os.geteuid(), os.getegid(), os.getcwd()
    keep_memory_private(False)  # or the files below would be root's
    _check(_LIBC.unshare(_CLONE_NEWUSER | _CLONE_NEWNS))
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        Path("/proc/self", name).write_text(text)
    _make(mounts)
    os.chdir(folder)  # or it would still stand in the folder below the mounts


def user_namespace_works(mounts: Sequence[Mount]) -> bool:
    try:
        return subprocess.run(["true"], cwd="/", preexec_fn=lambda: enter_new_user_namespace(mounts)).returncode == 0
    except (OSError, subprocess.SubprocessError):
        return False


def _make(mounts: Sequence[Mount]) -> None:
    _mount("/", Path("/"), _MS_REC | _MS_SLAVE)  # so that nothing below shows outside the namespace
    for path, access in mounts:
        if not path.exists():  # it was deleted, or is inside one that is hidden already
            continue
        if access != "none":
            _mount(path, path, _MS_BIND | _MS_REC)
            read_only = _MS_RDONLY if access == "read" else 0
            _mount(path, path, _MS_BIND | _MS_REMOUNT | read_only | (os.statvfs(path).f_flag & _LOCKED_FLAGS))
        elif path.is_dir():
            _mount("none", path, _MS_RDONLY, file_system=b"tmpfs")
        else:
            _mount(os.devnull, path, _MS_BIND)


def _mount(source: Path | str, target: Path, flags: int, file_system: bytes | None = None) -> None:
    _check(_LIBC.mount(os.fsencode(source), os.fsencode(target), file_system, ctypes.c_ulong(flags), None))


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
