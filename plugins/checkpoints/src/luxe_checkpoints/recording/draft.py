"""A step that is still going on: what a call may change is saved first, and what it did change is found afterwards."""

import os
import shutil
import threading
import time
from collections.abc import Iterable
from contextlib import closing, suppress

from attrs import evolve

from luxe_core import try_to_lock

from ..journal import Step, is_file_edit, new_id, write_step
from ..keeping.ignoring import Ignoring
from ..keeping.inventory import LINKED, NOT_KEPT, Inventory, Statuses
from ..keeping.repository import Repositories
from ..keeping.store import Store
from ..keeping.versions import Version, is_intact, is_kept, lineage, link_path
from ..keeping.walk import OWN, REBUILDABLE, Walk
from .authorship import Change, Witness, change_of, sum_up
from .log import Log, Progress
from .timeline import FileClock, Timeline

_MOST_WATCHED_LINKS = 500
_WHY_NO_COPY = {
    LINKED: "too large for checkpoints.max_mb. A link guards against deletion, but not against a change in place",
    NOT_KEPT: "unreadable, or too large for checkpoints.max_mb and impossible to link",
}


class Draft:
    """One step's changes so far. Call its methods in a thread, but for the two that mark calls."""

    def __init__(self, store: Store, log: Log, clock: FileClock, progress: Progress) -> None:
        self.store, self.log, self._progress = store, log, progress
        self._hold = store.hold()
        self._busy = threading.RLock()  # a frontend may ask for the changes at any moment
        self._links = log.folder / "links"
        self._clock = clock
        self._witness = Witness(store.app.workspace, progress.timeline)
        self._repositories = Repositories(store)
        self._walk = Walk(store, self._repositories, progress.left_out)
        self._inventory = Inventory(store, self._repositories, self._links, progress.entries)
        self._uncopied: list[str] = []
        self._unsaved_folders: set[str] = set()  # left out from the start, and not yet known to be deleted
        self._changes_checked = 0  # by `new_losses`
        self.walk_secs = 0.0  # how long the last walk took
        self.recorded_turn = ""  # its turn's id, once a step of that is in the journal

    @classmethod
    def begin(cls, store: Store, step: Step) -> "Draft":
        hidden, path = store.folder / "scratch" / step.id, store.folder / "open" / f"{step.id}.jsonl"
        with store.hold():
            file = hidden.open("xb", buffering=0)
            try_to_lock(file)
            hidden.rename(path)  # only now, or another Luxe would find it unlocked
            log, clock = Log(path, file), FileClock(store.app, file)
            log.write(began=(began := clock.now()))
            log.write_step(step)
            return cls(store, log, clock, Progress(step, Timeline(began)))

    @property
    def covers_workspace(self) -> bool:
        return self._progress.covers_workspace

    # Marking calls

    def call_starts(self) -> None:
        if not self._progress.timeline.is_running:
            self._progress.timeline.start(moment := self._clock.now())
            self.log.write(start=moment)

    def calls_have_ended(self, *, were_seen: bool = False) -> None:
        """With `were_seen`, all that they did to the named files has been recorded."""
        if self._progress.timeline.is_running:
            self._progress.timeline.end(moment := self._clock.now())
            self.log.write(end=moment)
            if were_seen and not self.covers_workspace:
                self._was_seen(moment)

    # Saving what a call may change

    def cover_files(self, names: Iterable[str]) -> None:
        """Save the files that a tool is about to write, whatever their size and place."""
        with self._busy:
            names = [part for name in names for part in self._with_missing_folders(name)]
            known = set(filter(self._was_covered, names))
            differences = self._inventory.update(self._inventory.statuses(names))
            self._add(self._witness.changes([one for one in differences if one.name in known]))
            if fresh := set(names) - self._progress.named:
                self._progress.named |= fresh
                self.log.write(named={name: self._inventory.entries.get(name) for name in fresh})
                self._make_durable()

    def _with_missing_folders(self, name: str) -> list[str]:
        workspace = self.store.app.workspace
        return [name, *(folder for folder in lineage(name)[1:] if not os.path.lexists(workspace / folder))]

    def _was_covered(self, name: str) -> bool:
        """Whether the inventory has had its say on a file, if only that it was not there."""
        if name in self._progress.named or name in self._inventory.entries:
            return True
        is_left_out = os.path.isabs(name) or any(folder in self._walk.left_out for folder in ("", *lineage(name)))
        return self.covers_workspace and not is_left_out

    def is_luxes_own(self, name: str) -> bool:
        return any(self._walk.left_out.get(folder) == OWN for folder in lineage(name))

    def cover_workspace(self) -> None:
        """Save all that a command could change. Only the files that differ from the latest inventory are read."""
        with self._busy:
            self.look()
            inventory = Inventory(self.store, self._repositories, self._links)
            inventory.start_from_latest()
            moment, ignoring = self._clock.now(), Ignoring(self.store)
            unsure, seen = self._walk_over(inventory, ignoring)
            inventory.keep_only(seen)
            inventory.update(unsure, ignoring)
            inventory.share()
            inventory.write_own(self.log.inventory_file)

            inventory.entries.update(self._inventory.entries)
            self._inventory, self._progress.covers_workspace = inventory, True
            self._uncopied = [name for name, entry in inventory.entries.items() if not entry.is_copied]
            left_out = self._walk.left_out
            self._unsaved_folders = {name for name, why in left_out.items() if _would_be_missed(name, why)}
            self.log.write(left_out=left_out)
            self._was_seen(moment)
            self._make_durable()

    # Finding changes

    def files_were_written(self, names: Iterable[str]) -> None:
        """Record what a tool made of the files that it named."""
        with self._busy:
            named = self._progress.named.intersection(part for name in names for part in lineage(name))
            self._add([change_of(one, "tool") for one in self._inventory.update(self._inventory.statuses(named))])

    def look(self) -> None:
        """Find and save all that has changed since the last look."""
        with self._busy:
            inventory = self._inventory
            if not self.covers_workspace:
                self._add(self._witness.changes(inventory.update(inventory.statuses(self._progress.named))))
                return
            moment, ignoring, left_out_before = self._clock.now(), Ignoring(self.store), len(self._walk.left_out)
            unsure, seen = self._walk_over(inventory, ignoring)
            if len(self._walk.left_out) > left_out_before:
                self.log.write(left_out=self._walk.left_out)
            unseen = inventory.statuses((inventory.entries.keys() | self._progress.named) - seen)
            self._compare({**unsure, **unseen}, ignoring)
            self._was_seen(moment)

    def look_at_uncopied_files(self) -> None:
        """Far quicker than a `look`, and enough to tell at once what a command has destroyed."""
        with self._busy:
            self._compare(self._inventory.statuses(self._uncopied[:_MOST_WATCHED_LINKS]), Ignoring(self.store))

    def _walk_over(self, inventory: Inventory, ignoring: Ignoring) -> tuple[Statuses, set[str]]:
        started = time.perf_counter()
        found = inventory.sift(self._walk(ignoring))
        self.walk_secs = time.perf_counter() - started
        return found

    def _compare(self, statuses: Statuses, ignoring: Ignoring) -> None:
        differences = self._inventory.update(statuses, ignoring)
        self._uncopied += (one.name for one in differences if one.new and not one.new.is_copied)
        self._add(self._witness.changes(differences))

    def _add(self, changes: list[Change]) -> None:
        if changes:
            self._progress.changes += changes
            self.log.write_changes(changes)
            self._make_durable()

    def _was_seen(self, moment: int) -> None:
        self._progress.timeline.workspace_was_seen(moment)
        self.log.write(seen=moment)

    def _make_durable(self) -> None:
        self.store.needs_sync(self.log.path)
        self.store.sync_soon()

    # What has no copy

    @property
    def has_uncopied_files(self) -> bool:
        return bool(self._uncopied)

    def gaps(self) -> dict[str, list[str]]:
        """The names of all that has no copy and could not be rebuilt, by the reason."""
        gaps: dict[str, list[str]] = {}
        for folder, why in self._walk.left_out.items():
            if why not in (OWN, REBUILDABLE):
                gaps.setdefault(why, []).append(f"{folder or '.'}/")
        for name in self._uncopied:
            gaps.setdefault(_WHY_NO_COPY[self._inventory.entries[name].cost], []).append(name)
        return gaps

    def new_losses(self) -> list[str]:
        """The files that the agent has changed for good since this was last asked. What it made itself is no loss."""
        with self._busy:
            changes, checked = self._progress.changes, self._changes_checked
            self._changes_checked = len(changes)
            its_own = {one.name for one in changes[:checked] if one.author != "other"}
            fresh = (one for one in changes[checked:] if one.author != "other" and one.name not in its_own)
            return [one.name for one in fresh if one.before and not self.can_bring_back(one.before)]

    def can_bring_back(self, version: Version) -> bool:
        return is_kept(self.store, version) or is_intact(f"{self._links}/{version.blob}", version)

    # Finishing

    def step_so_far(self) -> Step:
        with self._busy:
            progress = self._progress
            return sum_up(progress.step, progress.changes, self._inventory.entries, self.store, self._repositories)

    def start_next_step(self) -> None:
        """Put the changes so far in the journal, and go on with another step of the same turn."""
        with self._busy:
            self._record_step()
            self._progress.step, self._progress.changes = evolve(self._progress.step, id=new_id()), []
            self._changes_checked = 0
            self.log.write_step(self._progress.step)

    def finish(self) -> None:
        """Put the step in the journal, if anything changed, and remove the draft."""
        with self._busy, self._hold, self.log.file, closing(self._clock):
            self._record_step()
            if self.covers_workspace:
                self._inventory.share()
                self.store.sync_soon()
            self.log.path.unlink()
            shutil.rmtree(self.log.folder, ignore_errors=True)

    def _record_step(self) -> None:
        self.look()
        step = evolve(self.step_so_far(), lost=self._deleted_folders())
        for edit in (*step.edits.values(), *step.unclaimed.values()):
            if edit.before and edit.before.is_whole and not is_kept(self.store, edit.before):
                self._keep_link(edit.before)
        if step.lost or step.unclaimed or any(map(is_file_edit, step.edits.values())):
            self.store.sync_soon()
            write_step(self.store, step)
            self.recorded_turn = step.turn
            self.store.sync()  # before the draft goes

    def _keep_link(self, version: Version) -> None:
        link, kept = f"{self._links}/{version.blob}", link_path(self.store, version)
        if is_intact(link, version):
            os.replace(link, kept)
            self.store.added_bytes += os.stat(kept).st_size
            self.store.needs_sync(kept)

    def _deleted_folders(self) -> dict[str, str]:
        gone = sorted(name for name in self._unsaved_folders if not os.path.lexists(self.store.app.workspace / name))
        self._unsaved_folders.difference_update(gone)
        return {name: f"deleted, and has no copy ({self._walk.left_out[name]})" for name in gone}


def _would_be_missed(folder: str, why_left_out: str) -> bool:
    """Tools clear their caches all the time, which is not worth a line in the preview."""
    is_cache = why_left_out == REBUILDABLE and "cache" in os.path.basename(folder)
    return why_left_out != OWN and not is_cache


def finish_abandoned(store: Store) -> bool:
    """Finish the steps of any Luxe that was killed. Returns whether a living one has a step going on."""
    is_busy = False
    for path in sorted((store.folder / "open").glob("*.jsonl")):
        with suppress(FileNotFoundError), path.open("r+b") as file:
            if not try_to_lock(file):
                is_busy = True
            elif path.exists():
                log = Log(path, file)
                Draft(store, log, FileClock(store.app, file), log.replay(store)).finish()
    return is_busy
