"""Making files what they were. What they hold now is kept first, so that nothing's only copy is removed."""

import errno
import os
import stat
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from luxe_core import LuxeError, explain, write_file

from ..journal import Edit
from ..keeping.inventory import git_object_version
from ..keeping.store import Store
from ..keeping.versions import (
    GIT_OBJECT,
    Version,
    copy_file,
    copy_path,
    is_behind_link,
    is_kept,
    keep_copy,
    keep_for_free,
    keep_small,
    link_path,
    status_of,
    whole_version,
)

_MOST_PROBLEMS_SHOWN = 5


def version_now(store: Store, name: str, likely: Collection[Version | None] = ()) -> Version | None:
    """What a file is now. One that is among the `likely` versions is given the same name."""
    path = os.path.join(store.app.workspace, name)
    status = status_of(path)
    if status is None:
        return None
    if stat.S_ISREG(status.st_mode):
        whole = [version for version in likely if version and version.is_whole]
        if any(version.blob.startswith(GIT_OBJECT) for version in whole):
            return git_object_version(name)
        is_large = status.st_size > store.settings.max_file_mb * 10**6
        if whole or is_large:
            version = whole_version(path, status)
            was_a_blob = any(one and one.is_blob for one in likely) and not whole  # under another max_file_mb
            if version.blob in (one.blob for one in whole) or (is_large and not was_a_blob):
                return version
    return keep_small(store, path, status)


def keep_what_is_there(store: Store, edits: Mapping[str, Edit]) -> None:
    """Make sure that the store has each file's present version. A large one is linked, which takes no time or space."""
    for name, edit in edits.items():
        version, path = edit.before, os.path.join(store.app.workspace, name)
        if version and version.is_whole and not is_kept(store, version):
            status = os.stat(path)
            target = copy_path(store, version) if version.blob.startswith(GIT_OBJECT) else link_path(store, version)
            Path(target).unlink(missing_ok=True)
            if keep_for_free(path, status, target):
                store.added_bytes += status.st_size
            else:
                keep_copy(store, path, status, version)


def put_back(store: Store, edits: Mapping[str, Edit]) -> None:
    """Take files from the `before` of their edits to the `after`. A folder is removed only if that leaves it empty."""
    workspace, problems = store.app.workspace, []
    # What is in the way goes first, the deepest first, since a folder may have to give way to a file.
    in_the_way = [name for name, edit in edits.items() if edit.before and not _can_be_written_over(edit)]
    wanted = [(name, edit.after) for name, edit in edits.items() if edit.after]
    for name in sorted(in_the_way, reverse=True):
        try:
            _remove(workspace / name)
        except OSError as error:
            problems.append(explain(error))
    for name, version in sorted(wanted, key=lambda pair: pair[0]):
        try:
            _write(store, workspace / name, version)
        except (OSError, LuxeError) as error:
            problems.append(explain(error))
    _set_folder_modes(workspace, wanted)
    if problems:
        listed = "; ".join(problems[:_MOST_PROBLEMS_SHOWN])
        raise LuxeError(f"Not every file could be restored: {listed}. Fix that and try again.")


def _can_be_written_over(edit: Edit) -> bool:
    """Writing over a file keeps its other hard links. But one of those may be the store's, if it is kept whole."""
    if not (edit.before and edit.after):
        return False
    if edit.before.is_folder and edit.after.is_folder:
        return True
    are_plain_files = stat.S_ISREG(edit.before.mode) and stat.S_ISREG(edit.after.mode)
    return are_plain_files and edit.before.is_blob and edit.after.is_blob and bool(edit.before.mode & stat.S_IWUSR)


def _remove(path: Path) -> None:
    if is_behind_link(path):
        return
    if path.is_dir() and not path.is_symlink():
        with suppress(OSError):
            path.rmdir()
    else:
        path.unlink(missing_ok=True)


def _write(store: Store, path: Path, version: Version) -> None:
    if is_behind_link(path):
        raise OSError(errno.ELOOP, "a folder above it has become a symbolic link", str(path))
    if version.is_folder:
        path.mkdir(parents=True, exist_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISLNK(version.mode):
        path.symlink_to(os.fsdecode(store.load(version.blob)))
        return
    if version.is_whole:
        _write_whole(store, path, version)
    else:
        write_file(path, store.load(version.blob), private=True)
    path.chmod(stat.S_IMODE(version.mode))


def _write_whole(store: Store, path: Path, version: Version) -> None:
    has_copy = os.path.exists(copy_path(store, version))
    source = copy_path(store, version) if has_copy else link_path(store, version)
    status = os.stat(source)
    # A copy in the store must stay as it is. A link has had no such promise, and may be too large to copy.
    may_link = version.blob.startswith(GIT_OBJECT) or (not has_copy and status.st_nlink == 1)
    draft = path.with_name(f".luxe-{os.urandom(4).hex()}.tmp")
    try:
        if not (may_link and keep_for_free(source, status, str(draft))):
            draft.unlink(missing_ok=True)
            copy_file(source, str(draft), status)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _set_folder_modes(workspace: Path, wanted: Iterable[tuple[str, Version]]) -> None:
    """This comes last, since a folder may be read-only."""
    for name, version in wanted:
        if version.is_folder and not (workspace / name).is_symlink() and not is_behind_link(workspace / name):
            with suppress(OSError):
                (workspace / name).chmod(stat.S_IMODE(version.mode))
