"""Landlock, with which a Linux thread gives up access to files for itself and all that it starts."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import py_landlock as landlock
from py_landlock import AccessFs
from py_landlock.abi import get_supported_fs
from py_landlock.libc import get_prctl
from py_landlock.prctl import set_no_new_privs

from luxe_sandbox.layout import all_but

_PR_SET_DUMPABLE, _PR_CAPBSET_DROP = 4, 24
# What would let root out, or into Luxe's memory: SYS_MODULE, SYS_RAWIO, SYS_PTRACE, SYS_ADMIN, SYS_BOOT, PERFMON, BPF.
_CAPABILITIES = (16, 17, 19, 21, 22, 38, 39)
_NOT_WRITING = AccessFs.EXECUTE | AccessFs.READ_FILE | AccessFs.READ_DIR | AccessFs.IOCTL_DEV
_ON_FILES = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE
_MAKING_DEVICES = AccessFs.MAKE_BLOCK | AccessFs.MAKE_CHAR  # with a device of its own, root could write a whole disk
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "dri", "kfd", "nvidia*")


def make_ruleset(writable: Sequence[Path], hidden: Sequence[Path]) -> int:
    """The descriptor of rules that allow writing only in `writable`, and reading all but `hidden`.

    Raises `OSError` if the kernel cannot do that.
    """
    try:
        writing = get_supported_fs(landlock.get_abi_version()) & ~_NOT_WRITING
        if AccessFs.REFER not in writing:
            raise OSError("before Linux 5.19, Landlock forbids moving files between folders")
        limited = writing | AccessFs.READ_FILE if hidden else writing
        ruleset = landlock.create_ruleset(landlock.RulesetAttr(handled_access_fs=limited))
    except landlock.LandlockError as error:
        raise OSError(str(error)) from error
    devices = [path for name in _DEVICES for path in Path("/dev").glob(name)]
    for path in (*writable, *devices):
        _grant(ruleset, path, limited & ~_MAKING_DEVICES)
    if hidden:
        for path in all_but(Path("/"), hidden):
            _grant(ruleset, path, AccessFs.READ_FILE)
    return ruleset


def _grant(ruleset: landlock.RulesetFd, path: Path, rights: AccessFs) -> None:
    with suppress(OSError, landlock.LandlockError):  # it is gone, or on a file system that takes no rules
        descriptor = os.open(path, os.O_PATH)
        try:
            fitting = rights if path.is_dir() else rights & _ON_FILES
            landlock.add_rule(ruleset, landlock.PathBeneathAttr(fitting, descriptor))
        finally:
            os.close(descriptor)


def restrict_thread(ruleset: int) -> None:
    for capability in _CAPABILITIES:
        get_prctl()(_PR_CAPBSET_DROP, capability, 0, 0, 0)  # fails harmlessly for anyone but root
    try:
        set_no_new_privs()
        landlock.restrict_self(landlock.RulesetFd(ruleset), None)
    except landlock.LandlockError as error:
        raise OSError(str(error)) from error


def keep_memory_private(private: bool = True) -> None:
    """Keep this process's entries in /proc from the user's other processes, or a command could read Luxe's keys."""
    get_prctl()(_PR_SET_DUMPABLE, int(not private), 0, 0, 0)
