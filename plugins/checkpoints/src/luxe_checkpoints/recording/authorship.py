"""Whose change a file holds. Undo, the loop and its commits all take their answer from here.

A change is the agent's if a file tool made it, or if it was made while one of the agent's calls ran. Any other is
someone else's: the user's, another session's, or a background program's.
"""

import os
import re
import stat
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from attrs import evolve

from luxe_core import LuxeError

from ..journal import Edit, Step, is_file_edit
from ..keeping.inventory import Difference, Entry
from ..keeping.repository import GitFile, Repositories, Role
from ..keeping.store import Store
from ..keeping.versions import Version
from .timeline import Timeline, created_at

# `mover` is a command that brought a file from a place that checkpoints do not cover.
Author = Literal["tool", "command", "mover", "other"]
_DATABASE = re.compile(r".*\.(db|sqlite3?)")
_DATABASE_SUFFIX = re.compile(r"-(wal|shm|journal)$")  # of the files that SQLite keeps beside a database


class Change(NamedTuple):
    """What happened to a file between two looks at it."""

    name: str
    before: Version | None
    after: Version | None
    author: Author


class Witness:
    """Tells who made each difference that a look at the workspace finds."""

    def __init__(self, workspace: Path, timeline: Timeline) -> None:
        self._workspace, self._timeline = workspace, timeline
        self._covered_inodes: set[str] = set()  # of files that had a checkpoint, under whatever name

    def changes(self, differences: Sequence[Difference]) -> list[Change]:
        self._covered_inodes.update(one.old.inode for one in differences if one.old)
        folder_changed_at = cache(self._folder_changed_at)
        return [change_of(one, self._author(one, folder_changed_at)) for one in differences]

    def _author(self, difference: Difference, folder_changed_at: Callable[[str], int]) -> Author:
        timeline, status = self._timeline, difference.status
        if status and (changed_at := self._changed_at(difference, status)) >= timeline.last_look:
            is_agents = timeline.was_running_at(changed_at)
        else:
            # It was deleted, or came with a folder that was moved. Only the folders above it show when, and they may
            # have changed again since. In doubt it is the agent's: bringing a file back does the lesser harm.
            folder = os.path.dirname(os.path.join(self._workspace, difference.name))
            is_agents = timeline.ran_unseen_before(folder_changed_at(folder))
        if not is_agents:
            return "other"
        return "mover" if self._was_moved_in(difference) else "command"

    def _changed_at(self, difference: Difference, status: os.stat_result) -> int:
        """Someone may have saved the file again between its status and its copy. Then the copy is theirs."""
        if difference.new and difference.new.version.is_blob:  # a link, by contrast, has stamped its file anew
            with suppress(OSError):
                return os.lstat(os.path.join(self._workspace, difference.name)).st_ctime_ns
        return status.st_ctime_ns

    def _folder_changed_at(self, folder: str) -> int:
        """The latest change to a folder or to one above it, up to the workspace."""
        moments = [0]
        for path in (Path(folder), *Path(folder).parents):
            with suppress(OSError):
                moments.append(path.lstat().st_ctime_ns)
            if path == self._workspace:
                break
        return max(moments)

    def _was_moved_in(self, difference: Difference) -> bool:
        """Whether a new file is older than the turn, and has no other name and no checkpoint."""
        status, began = difference.status, self._timeline.began
        if difference.old or not status or not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:
            return False
        if status.st_mtime_ns >= began or str(status.st_ino) in self._covered_inodes:
            return False
        created = created_at(os.path.join(self._workspace, difference.name))
        return created is not None and created < began


def change_of(difference: Difference, author: Author) -> Change:
    name, old, new, _ = difference
    return Change(name, old.version if old else None, new.version if new else None, author)


def sum_up(
    step: Step, changes: Iterable[Change], now: Mapping[str, Entry], store: Store, repositories: Repositories
) -> Step:
    """Fill a step in, with one edit for all of the agent's changes to each file."""
    history: dict[str, list[Change]] = {}
    for change in changes:
        if not repositories.same(change.name, change.before, change.after):
            history.setdefault(change.name, []).append(change)

    edits, unclaimed = {}, {}
    by_tools, moved_in, doubtful = [], [], []
    changed_by_others = set()  # sets of files that belong together
    for name, all_changes in sorted(history.items()):
        agents = [position for position, change in enumerate(all_changes) if change.author != "other"]
        if not agents:
            unclaimed[name] = Edit(all_changes[0].before, all_changes[-1].after)
            if not repositories.is_side_branch(name):  # such as one that a loop commits to
                changed_by_others.add(set_of(name, repositories))
            continue
        # What someone did before the agent's first change stays, since the edit starts from it.
        span = all_changes[agents[0] : agents[-1] + 1]
        edit, authors = Edit(span[0].before, span[-1].after), {change.author for change in span}
        if repositories.same(name, edit.before, edit.after):
            continue
        edits[name] = edit
        if "other" in authors:
            doubtful.append(name)
        if authors <= {"tool", "other"}:
            by_tools.append(name)
        if span[0].author == "mover":
            moved_in.append(name)

    edits = _without_gits_routine(edits, store, repositories)
    edits = _with_whole_databases(edits, unclaimed, now)
    if changed_by_others:
        doubtful += (name for name in edits if set_of(name, repositories) in changed_by_others)
    return evolve(
        step,
        edits=edits,
        by_tools=tuple(by_tools),
        moved_in=tuple(moved_in),
        side_branches=tuple(filter(repositories.is_side_branch, edits)),
        doubtful=tuple(name for name in dict.fromkeys(doubtful) if name in edits),
        unclaimed={
            name: edit
            for name, edit in unclaimed.items()
            if name not in edits and _is_project_work(name, edit, repositories)
        },
    )


def set_of(name: str, repositories: Repositories) -> str:
    """A name for the files that must be restored together or not at all. For most files it is their own."""
    if file := repositories.find(name):
        is_position = file.role is Role.POSITION and not repositories.belongs_to_another_checkout(file)
        return file.repository if is_position else name
    return _DATABASE_SUFFIX.sub("", name)


def is_part_of_database(name: str) -> bool:
    return bool(_DATABASE.fullmatch(name) or _DATABASE_SUFFIX.search(name))


def _with_whole_databases(
    edits: dict[str, Edit], unclaimed: Mapping[str, Edit], now: Mapping[str, Entry]
) -> dict[str, Edit]:
    """A database is its file and its log together. So where one has changed, note what the others held as well."""
    # A reader too writes the shared memory, so that alone is no change.
    shared_memory = {name for name in edits if name.endswith("-shm") and name.removesuffix("-shm") in now}
    whole = {name: edit for name, edit in edits.items() if name not in shared_memory}
    changed = {_DATABASE_SUFFIX.sub("", name) for name in whole if is_part_of_database(name)}
    for name in (database + suffix for database in changed for suffix in ("", "-wal", "-shm", "-journal")):
        version = now[name].version if name in now else None
        before = unclaimed[name].before if name in unclaimed else version
        whole[name] = edits.get(name, Edit(before, version))
    return whole


def _is_project_work(name: str, edit: Edit, repositories: Repositories) -> bool:
    return is_file_edit(edit) and not repositories.find(name)


def _without_gits_routine(edits: dict[str, Edit], store: Store, repositories: Repositories) -> dict[str, Edit]:
    """Leave out the changes in repositories that an undo should not take back, such as new objects."""
    files = {name: file for name in edits if (file := repositories.find(name))}
    new = {file.repository for name, file in files.items() if _is_main_head(file) and not edits[name].before}
    damaged = {
        file.repository
        for name, file in files.items()
        if not edits[name].after and (file.role is Role.OBJECT or _is_main_head(file))
    }

    def matters(edit: Edit, file: GitFile) -> bool:
        was_deleted = edit.after is None
        if file.repository in new:
            return True
        if repositories.belongs_to_another_checkout(file):
            return was_deleted and file.repository in damaged
        if not is_file_edit(edit):  # git makes and removes folders as it goes
            return file.role is Role.POSITION or (was_deleted and file.repository in damaged)
        if file.role is Role.LOG:
            return edit.before is not None and not _was_appended_to(edit, store)
        return was_deleted or file.role in (Role.POSITION, Role.SETTING)

    return {name: edit for name, edit in edits.items() if name not in files or matters(edit, files[name])}


def _is_main_head(file: GitFile) -> bool:
    return file.part == "HEAD" and not file.worktree


def _was_appended_to(edit: Edit, store: Store) -> bool:
    if not (edit.before and edit.after and edit.before.is_blob and edit.after.is_blob):
        return edit.after is not None
    with suppress(LuxeError):
        return store.load(edit.after.blob).startswith(store.load(edit.before.blob))
    return False
