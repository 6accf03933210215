"""The inventory: each file's version when it was last seen. Only a file whose stamp differs is read again."""

import json
import os
import stat
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from luxe_core import App

from .ignoring import Ignoring
from .repository import Repositories, Role
from .store import Store, is_sound
from .versions import (
    GIT_OBJECT,
    Version,
    can_be_kept,
    copy_path,
    keep_copy,
    keep_for_free,
    keep_small,
    status_of,
    whole_version,
)

# Stands for the cost of an entry that has no copy
LINKED, NOT_KEPT = -1, -2
_UNCHANGING = "unchanging"  # the stamp of a git object
_GIT_OBJECT_MODE = stat.S_IFREG | 0o444
# Copies of the workspace as it is may fill half of the store, and the rest is for history. Ignored files stop sooner.
_SHARE_FOR_ALL, _SHARE_FOR_IGNORED = 0.5, 0.4
_MOST_OF_THE_ROOM = 1 / 4  # for one file, so that there is always room for smaller ones
_CLOCK_TICK_NS, _COARSE_CLOCK_TICK_NS = 20 * 10**6, 2 * 10**9
_ENCODED_AT_ONCE = 2000
_DAMAGE = (OSError, ValueError, TypeError)

Statuses = Mapping[str, os.stat_result | None]  # None for a file that is not there


class Entry(NamedTuple):
    """What is known of one file."""

    stamp: str  # changes whenever the file does
    mode: int
    blob: str
    cost: int  # the bytes that its copy takes, or LINKED or NOT_KEPT

    @classmethod
    def of(cls, version: Version) -> "Entry":
        """For a file that must be read again to know whether it is still this version."""
        return cls("", version.mode, version.blob, 0)

    @property
    def version(self) -> Version:
        return Version(self.mode, self.blob)

    @property
    def is_copied(self) -> bool:
        return self.cost not in (LINKED, NOT_KEPT)

    @property
    def inode(self) -> str:
        return self.stamp.partition(" ")[0]


class Difference(NamedTuple):
    """A file that is no longer what the inventory had."""

    name: str
    old: Entry | None
    new: Entry | None
    status: os.stat_result | None


class _Parsed:
    """The stamp of the inventory's file that this process last read or wrote, and its entries, to save parsing it."""

    def __init__(self, app: App) -> None:
        self.latest: tuple[str, Mapping[str, Entry]] = "", {}


class Inventory:
    """Entries by name. `links` is a folder for the files that there is no room to copy."""

    def __init__(
        self,
        store: Store,
        repositories: Repositories,
        links: Path | None = None,
        entries: dict[str, Entry] | None = None,
    ) -> None:
        self._store, self._repositories, self._links = store, repositories, links
        self._workspace = str(store.app.workspace)
        self.entries = entries or {}
        self._has_changed = False  # since it was read or shared
        self._file_stamp = ""  # of the file that holds it as it was then

    # Keeping it between turns

    def start_from_latest(self) -> None:
        """Take the entries that the last turn or snapshot left. Without them, every file is simply read again."""
        latest = latest_file(self._store)
        with suppress(*_DAMAGE):
            with latest.open("rb") as file:
                stamp, parsed = _file_stamp(file.fileno()), self._store.app.shared(_Parsed)
                known_stamp, entries = parsed.latest
                if stamp != known_stamp:
                    entries = _parse(file.read().decode())
                    parsed.latest = stamp, entries
            self.entries, self._file_stamp = dict(entries), stamp
            self.keep_only([name for name, entry in self.entries.items() if entry.is_copied])  # links last one turn
            machine_started = time.time() - time.monotonic()
            if latest.stat().st_mtime < machine_started:  # a power cut may have taken some of the copies
                self.keep_only([name for name, entry in self.entries.items() if self._has_its_copy(entry)])
                self._has_changed = True

    def _has_its_copy(self, entry: Entry) -> bool:
        return not entry.blob or is_sound(copy_path(self._store, entry.version))

    def share(self) -> None:
        """Leave it for the next turn or snapshot to start from."""
        if self._has_changed or not self._file_stamp:
            with self._store.adding(latest_file(self._store)) as draft:
                _write(draft, self.entries)
                self._file_stamp, self._has_changed = _file_stamp(draft), False
            self._store.app.shared(_Parsed).latest = self._file_stamp, dict(self.entries)

    def write_own(self, path: Path) -> None:
        """Call it just after `share`. A link to that file will do, unless someone else has replaced it already."""
        with self._store.adding(path) as draft:
            with suppress(OSError):
                os.link(latest_file(self._store), draft)
                if _file_stamp(draft) == self._file_stamp:
                    return
                os.unlink(draft)
            _write(draft, self.entries)

    def keep_only(self, names: Iterable[str]) -> None:
        for name in self.entries.keys() - names:
            del self.entries[name]
            self._has_changed = True

    # Finding what may have changed

    def sift(self, listing: Iterable[tuple[str, os.DirEntry[str]]]) -> tuple[Statuses, set[str]]:
        """The files of a walk that are new or have another stamp, and the names of all."""
        unsure, seen = {}, set()
        for name, listed in listing:
            known = self.entries.get(name)
            if not (known and known.stamp == _UNCHANGING):
                try:
                    status = listed.stat(follow_symlinks=False)
                except OSError:
                    continue
                if not known or known.stamp != _stamp(status):
                    if not can_be_kept(status):
                        continue
                    unsure[name] = status
            seen.add(name)
        return unsure, seen

    def statuses(self, names: Iterable[str]) -> dict[str, os.stat_result | None]:
        """Files as they are now, but for those that cannot be reached."""
        found = {}
        for name in names:
            with suppress(OSError):
                found[name] = status_of(os.path.join(self._workspace, name))
        return found

    # Bringing it up to date

    def update(self, statuses: Statuses, ignoring: Ignoring | None = None) -> list[Difference]:
        """Keep these files as they are now, and return those that differ.

        With `ignoring`, only as many are copied as there is room for. The project's own and the smallest go first.
        """
        stale = {name: status for name, status in statuses.items() if not self.is_current(name, status, ignoring)}
        if not stale:
            return []
        self._has_changed = True
        old = {name: self.entries.pop(name, None) for name in stale}
        present = {name: status for name, status in stale.items() if status}
        room = _Room(self._store, self.entries.values(), present, ignoring, self._repositories)
        for name in room.order:
            with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):  # it went away just now
                if entry := self._keep(name, present[name], old[name], room):
                    self.entries[name] = entry
        differences = (Difference(name, old[name], self.entries.get(name), status) for name, status in stale.items())
        return [one for one in differences if _content(one.old) != _content(one.new)]

    def is_current(self, name: str, status: os.stat_result | None, ignoring: Ignoring | None = None) -> bool:
        """Whether `update` would leave this file's entry as it is."""
        known = self.entries.get(name)
        if not (known and status):
            return not (known or status)
        needs_a_copy = ignoring is None and not known.is_copied
        return known.stamp == _stamp(status) and not needs_a_copy

    def _keep(self, name: str, status: os.stat_result, old: Entry | None, room: "_Room") -> Entry | None:
        path = os.path.join(self._workspace, name)
        stamp = _stamp_to_trust(status)
        role = self._repositories.role_of(name)
        if role is Role.TRANSIENT:
            return None
        if not stat.S_ISREG(status.st_mode):
            version = keep_small(self._store, path, status)
            return Entry(stamp, version.mode, version.blob, 0)
        if role is Role.OBJECT:
            return self._keep_git_object(name, path, status, room)
        if old and old.version.is_whole and whole_version(path, status) == old.version:
            return self._keep_again(path, status, old._replace(stamp=stamp), room)
        with suppress(PermissionError):
            if room.take(name, status.st_size):
                version = self._copy(path, status)
                return Entry(stamp, version.mode, version.blob, status.st_size)
        version = whole_version(path, status)
        return Entry(stamp, version.mode, version.blob, self._link(path, status, version))

    def _keep_again(self, path: str, status: os.stat_result, entry: Entry, room: "_Room") -> Entry:
        """For a file that only has a new stamp, as it has once it is linked."""
        if not entry.is_copied and room.is_endless:
            keep_copy(self._store, path, status, entry.version)
            return entry._replace(cost=status.st_size)
        return entry

    def _copy(self, path: str, status: os.stat_result) -> Version:
        if status.st_size <= self._store.settings.max_file_mb * 10**6:
            return keep_small(self._store, path, status)
        version = whole_version(path, status)
        keep_copy(self._store, path, status, version)
        return version

    def _link(self, path: str, status: os.stat_result, version: Version) -> int:
        if not self._links:
            return NOT_KEPT
        self._links.mkdir(parents=True, exist_ok=True)
        link = f"{self._links}/{version.blob}"
        return LINKED if os.path.exists(link) or keep_for_free(path, status, link) else NOT_KEPT

    def _keep_git_object(self, name: str, path: str, status: os.stat_result, room: "_Room") -> Entry:
        """Git never changes one, so a hard link is as good as a copy."""
        version = git_object_version(name)
        cost = 0
        try:
            os.link(path, copy_path(self._store, version))
        except FileExistsError:
            cost = 0 if os.path.samefile(path, copy_path(self._store, version)) else status.st_size
        except OSError:  # the store is on another file system
            cost = status.st_size if os.access(path, os.R_OK) and room.take(name, status.st_size) else NOT_KEPT
            if cost != NOT_KEPT:
                keep_copy(self._store, path, status, version)
        return Entry(_UNCHANGING, version.mode, version.blob, cost)


class _Room:
    """The space that is left for copies, and the order in which files get it."""

    def __init__(
        self,
        store: Store,
        copied: Iterable[Entry],
        wanting: Mapping[str, os.stat_result],
        ignoring: Ignoring | None,
        repositories: Repositories,
    ) -> None:
        self.is_endless = ignoring is None
        self.order = list(wanting)
        self._most = store.settings.max_mb * 10**6
        self._used = 0 if self.is_endless else sum(entry.cost for entry in copied if entry.cost > 0)
        self._ignored: set[str] = set()
        wanted = sum(status.st_size for status in wanting.values())
        if ignoring and not self._fits(wanted, _SHARE_FOR_IGNORED):
            self._ignored = {name for name in wanting if name not in ignoring.files and not repositories.find(name)}
            self.order.sort(key=lambda name: (name in self._ignored, wanting[name].st_size))

    def take(self, name: str, size: int) -> bool:
        """Whether a file may be copied. If so, its space is used up."""
        share = _SHARE_FOR_IGNORED if name in self._ignored else _SHARE_FOR_ALL
        if not (self.is_endless or self._fits(size, share)):
            return False
        self._used += size
        return True

    def _fits(self, size: int, share: float) -> bool:
        return size <= max(0, self._most * share - self._used) * _MOST_OF_THE_ROOM


def latest_file(store: Store) -> Path:
    return store.folder / "inventory.json"


def read_entries(path: Path) -> dict[str, Entry] | None:
    """None if the file is missing or damaged."""
    try:
        return _parse(path.read_bytes().decode())
    except _DAMAGE:
        return None


def _parse(text: str) -> dict[str, Entry]:
    entries: dict[str, Entry] = json.loads(text)
    for name, fields in entries.items():  # in place, so that a large one is not held twice
        entries[name] = Entry._make(fields)
    return entries


def _write(path: str, entries: Mapping[str, Entry]) -> None:
    """As one JSON object, but in parts, since `json` needs several times the memory of the text that it makes."""
    items, separator = iter(entries.items()), ""
    with open(path, "x", encoding="ascii") as file:
        file.write("{")
        while part := dict(islice(items, _ENCODED_AT_ONCE)):
            file.write(separator + json.dumps(part, separators=(",", ":"))[1:-1])
            separator = ","
        file.write("}")


def _file_stamp(file: int | str) -> str:
    """Unlike `_stamp`, it stays the same when the file is renamed or linked."""
    status = os.stat(file)
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"


def git_object_version(name: str) -> Version:
    folder, file = name.split("/")[-2:]
    return Version(_GIT_OBJECT_MODE, f"{GIT_OBJECT}{folder}{file}")


def _content(entry: Entry | None) -> tuple[int, str] | None:
    return (entry.mode, entry.blob) if entry else None


def _stamp(status: os.stat_result) -> str:
    if stat.S_ISDIR(status.st_mode):  # what is in it has entries of its own
        return f"folder {status.st_mode}"
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _stamp_to_trust(status: os.stat_result) -> str:
    """A file could change again within the same tick of the clock. So a very new stamp is made to match nothing."""
    tick = _CLOCK_TICK_NS if status.st_ctime_ns % 10**9 else _COARSE_CLOCK_TICK_NS
    is_very_new = not stat.S_ISDIR(status.st_mode) and time.time_ns() - status.st_ctime_ns < tick
    return f"{_stamp(status)} new" if is_very_new else _stamp(status)
