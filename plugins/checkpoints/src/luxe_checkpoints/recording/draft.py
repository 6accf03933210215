"""A step that is still going on. All that is needed to finish it is on disk, in case Luxe is killed.

A draft is `open/ID.jsonl`, a log that is locked while its Luxe lives, and the folder `open/ID`, which has the
inventory that it began with and its links. The log is dated to the last moment at which a call may have been running.
Its methods read files and wait for git, so call them in a thread.
"""

import json
import os
import shutil
import threading
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from attrs import astuple, evolve

from luxe_core import Json

from ..journal import Step, new_id, write_step
from ..keeping.ignoring import Ignoring
from ..keeping.inventory import LINKED, NOT_KEPT, Entry, Inventory
from ..keeping.repository import Repositories
from ..keeping.store import Store, try_to_lock
from ..keeping.versions import Version, as_file, is_intact, is_kept, lineage, link_path
from ..keeping.walk import OWN, REBUILDABLE, Walk
from . import version_1
from .authorship import Change, Witness, change_of, sum_up
from .timeline import FileClock, Timeline

_MOST_WATCHED_LINKS = 500


class Draft:
    """The changes of one step so far, and the inventory against which the next ones will show."""

    def __init__(self, store: Store, path: Path, log: BinaryIO, step: Step) -> None:
        self.store, self._path, self._log, self._step = store, path, log, step
        self._folder = path.with_suffix("")
        self._folder.mkdir(exist_ok=True)
        self._hold = store.hold()
        self._busy = threading.RLock()  # a call that is cancelled leaves its thread running
        self._clock = FileClock(store.app, self._folder)
        self._timeline = Timeline(self._clock.now())
        self._witness = Witness(store.app.workspace, self._timeline)
        self._repositories = Repositories(store)
        self._inventory = self._new_inventory()
        self._walk = Walk(store, self._repositories)
        self._named: set[str] = set()  # the files that tools have named, which the walk need not cover
        self._changes: list[Change] = []
        self._uncopied: list[str] = []
        self._standing_left_out: set[str] = set()  # the folders that were left out from the start, and are still there
        self._reported_losses = 0  # how many of the changes `new_losses` has been through
        self.covers_workspace = False  # until then, it covers only the named files
        self.walk_secs = 0.0  # how long the last walk took

    @classmethod
    def begin(cls, store: Store, step: Step) -> "Draft":
        hidden, path = store.folder / "scratch" / step.id, store.folder / "open" / f"{step.id}.jsonl"
        log = hidden.open("xb", buffering=0)
        try_to_lock(log)
        hidden.rename(path)  # only now, or another Luxe would find it unlocked
        draft = cls(store, path, log, step)
        draft._write(began=draft._timeline.began, next_step=_heading(step))
        return draft

    def _new_inventory(self) -> Inventory:
        return Inventory(self.store, self._repositories, self._folder / "links")

    def _write(self, **facts: Any) -> None:
        self._log.write(json.dumps(facts).encode() + b"\n")

    def _make_durable(self) -> None:
        self.store.needs_sync(self._path)
        self.store.sync_soon()

    # Calls. These three are quick, and need no thread.

    def call_starts(self) -> None:
        if not self._timeline.is_running:
            self._timeline.start(moment := self._clock.now())
            self._write(start=moment)

    def calls_have_ended(self) -> None:
        if self._timeline.is_running:
            self._timeline.end(moment := self._clock.now())
            self._write(end=moment)

    def will_be_running_for(self, seconds: float) -> None:
        os.utime(self._log.fileno(), (time.time() + seconds,) * 2)

    # Saving what a call may change

    def cover_files(self, names: Iterable[str]) -> None:
        """Save the files that a tool is about to write, whatever their size and place."""
        with self._busy:
            names = [part for name in names for part in self._with_missing_folders(name)]
            statuses = self._inventory.statuses(names)
            is_covered = {name: self._covers(name) for name in names}
            differences = self._inventory.update(statuses)
            self._add(self._witness.changes([one for one in differences if is_covered[one.name]]))
            if unnamed := [name for name in names if name not in self._named]:
                self._named.update(unnamed)
                self._write(named={name: self._inventory.entries.get(name) for name in unnamed})
                self._make_durable()

    def _with_missing_folders(self, name: str) -> list[str]:
        workspace = self.store.app.workspace
        return [name, *(folder for folder in lineage(name)[1:] if not os.path.lexists(workspace / folder))]

    def _covers(self, name: str) -> bool:
        """Whether the inventory has had its say on a file, if only that it was not there."""
        if name in self._named:
            return True
        return (
            self.covers_workspace and not os.path.isabs(name) and self._walk.left_out.keys().isdisjoint(lineage(name))
        )

    def is_luxes_own(self, name: str) -> bool:
        return any(self._walk.left_out.get(folder) == OWN for folder in lineage(name))

    def files_were_written(self, names: Iterable[str]) -> None:
        """Record what a tool made of the files that it named."""
        with self._busy:
            named = self._named.intersection(part for name in names for part in lineage(name))
            differences = self._inventory.update(self._inventory.statuses(named))
            self._add([change_of(one, "tool") for one in differences])

    def cover_workspace(self) -> None:
        """Save all that a command could change. Only files that differ from the last inventory are read."""
        with self._busy:
            self.look()
            started, moment = time.perf_counter(), self._clock.now()
            whole = self._new_inventory()
            whole.start_from_latest()
            whole.keep_only([name for name, entry in whole.entries.items() if entry.cost >= 0])  # links last one turn
            ignoring, seen = Ignoring(self.store), set[str]()
            unsure = whole.unsure_among(self._walk(ignoring), seen)
            self.walk_secs = time.perf_counter() - started
            whole.keep_only(seen)
            whole.update(unsure, ignoring)
            self._share(whole, also_as=self._folder / "inventory.json")

            whole.entries.update(self._inventory.entries)
            self._inventory, self.covers_workspace = whole, True
            self._uncopied = [name for name, entry in whole.entries.items() if entry.cost < 0]
            self._standing_left_out = {
                name for name, reason in self._walk.left_out.items() if reason != OWN and "cache" not in name
            }
            self._timeline.workspace_was_seen(moment)
            self._write(left_out=self._walk.left_out, seen=moment)
            self._make_durable()

    def _share(self, inventory: Inventory, also_as: Path) -> None:
        """Put an inventory in the draft's folder, and leave it for the next turn to start from."""
        is_news = inventory.has_changed
        inventory.write(also_as)
        if is_news:
            with self.store.adding(inventory.shared_file) as draft:
                shutil.copyfile(also_as, draft)

    # Finding changes

    def look(self) -> None:
        """Find and save all that has changed since the last look."""
        with self._busy:
            inventory = self._inventory
            if not self.covers_workspace:
                self._add(self._witness.changes(inventory.update(inventory.statuses(self._named))))
                return
            started, moment = time.perf_counter(), self._clock.now()
            ignoring, seen, left_out_before = Ignoring(self.store), set[str](), len(self._walk.left_out)
            unsure = inventory.unsure_among(self._walk(ignoring), seen)
            self.walk_secs = time.perf_counter() - started
            unseen = inventory.statuses((inventory.entries.keys() | self._named) - seen)
            differences = inventory.update({**unsure, **unseen}, ignoring)
            self._add(self._witness.changes(differences))
            self._uncopied += (one.name for one in differences if one.new and one.new.cost < 0)
            self._timeline.workspace_was_seen(moment)
            if len(self._walk.left_out) > left_out_before:
                self._write(left_out=self._walk.left_out)
            self._write(seen=moment)

    @property
    def has_uncopied_files(self) -> bool:
        return bool(self._uncopied)

    def look_at_uncopied_files(self) -> None:
        """Far quicker than a `look`, and enough to tell at once what a command has destroyed."""
        with self._busy:
            statuses = self._inventory.statuses(self._uncopied[:_MOST_WATCHED_LINKS])
            self._add(self._witness.changes(self._inventory.update(statuses, Ignoring(self.store))))

    def _add(self, changes: list[Change]) -> None:
        if changes:
            self._changes += changes
            self._write(changes=[(name, _packed(old), _packed(new), author) for name, old, new, author in changes])
            self._make_durable()

    # What is not covered

    def gaps(self) -> dict[str, list[str]]:
        """The names of all that has no copy and could not be rebuilt, by the reason."""
        gaps: dict[str, list[str]] = {}
        for folder, reason in self._walk.left_out.items():
            if reason not in (OWN, REBUILDABLE):
                gaps.setdefault(reason, []).append(f"{folder or '.'}/")
        reasons = {
            LINKED: "kept only by a link, which a change in place would spoil, for want of room in checkpoints.max_mb",
            NOT_KEPT: "unreadable, or on another disk and too large for checkpoints.max_mb",
        }
        for name in self._uncopied:
            if (entry := self._inventory.entries.get(name)) and entry.cost < 0:
                gaps.setdefault(reasons[entry.cost], []).append(name)
        return gaps

    def new_losses(self) -> list[str]:
        """The files that the agent has changed for good since this was last asked."""
        with self._busy:
            fresh = self._changes[self._reported_losses :]
            made_by_agent = {one.name for one in self._changes[: self._reported_losses] if one.author != "other"}
            self._reported_losses = len(self._changes)
            harmed = (one for one in fresh if one.author != "other" and one.name not in made_by_agent)
            return [one.name for one in harmed if one.before and not self.can_bring_back(one.before)]

    def can_bring_back(self, version: Version) -> bool:
        if not version.is_whole or is_kept(self.store, version):
            return True
        return is_intact(f"{self._folder}/links/{version.blob}", version)

    # Finishing

    def step_so_far(self) -> Step:
        with self._busy:
            return sum_up(self._step, self._changes, self.store, self._repositories)

    def start_next_step(self) -> None:
        """Put the changes so far in the journal, and go on with another step of the same turn."""
        with self._busy:
            self._record_step()
            self._step, self._changes, self._reported_losses = evolve(self._step, id=new_id()), [], 0
            self._write(next_step=_heading(self._step))

    def finish(self) -> None:
        """Put the step in the journal, if anything changed, and remove the draft."""
        with self._busy, self._hold, self._log:
            self._record_step()
            if self.covers_workspace and self._inventory.has_changed:
                self._inventory.write(self._inventory.shared_file)
                self.store.sync_soon()
            self._path.unlink()
            shutil.rmtree(self._folder, ignore_errors=True)

    def _record_step(self) -> None:
        self.look()
        step = self.step_so_far()
        for edit in (*step.edits.values(), *step.unclaimed.values()):
            if edit.before and edit.before.is_whole and not is_kept(self.store, edit.before):
                self._keep_link(edit.before)
        step = evolve(step, lost=self._deleted_folders())
        if step.lost or step.unclaimed or any(as_file(one.before) != as_file(one.after) for one in step.edits.values()):
            self.store.sync_soon()
            write_step(self.store, step)
            self.store.sync()  # before the draft goes

    def _keep_link(self, version: Version) -> None:
        link = f"{self._folder}/links/{version.blob}"
        if is_intact(link, version):
            os.replace(link, link_path(self.store, version))
            self.store.added_bytes += os.stat(link_path(self.store, version)).st_size

    def _deleted_folders(self) -> dict[str, str]:
        """Those that were left out and have gone. Each is named once."""
        workspace, left_out = self.store.app.workspace, self._walk.left_out
        gone = [name for name in self._standing_left_out if not os.path.lexists(workspace / name)]
        self._standing_left_out.difference_update(gone)
        return {name: f"deleted, and has no copy ({left_out[name]})" for name in sorted(gone)}

    # After a kill

    @classmethod
    def recover(cls, store: Store, path: Path, log: BinaryIO) -> "Draft":
        """The draft that a killed Luxe left."""
        last_active = os.fstat(log.fileno()).st_mtime_ns
        lines: list[Json] = []
        for text in log:
            with suppress(ValueError):  # a line that was cut short: its call never ran
                lines.append(json.loads(text))
        draft = cls(store, path, log, Step(path.stem, path.stem, ""))
        if version_1.is_draft(lines):
            lines = version_1.upgrade(store, lines, draft._folder / "inventory.json")
        for line in lines:
            draft._replay(line)
        if draft._timeline.is_running:
            draft._timeline.end(last_active)
        draft._step = evolve(draft._step, title=f"{draft._step.title} (interrupted)", interrupted=True)
        log.write(b"\n")  # in case the last line was cut short
        draft._write(end=last_active)  # the log's date is about to change, and this too may be killed
        return draft

    def _replay(self, line: Json) -> None:
        entries, timeline = self._inventory.entries, self._timeline
        for fact, value in line.items():
            match fact:
                case "began":
                    timeline.began = timeline.last_look = value
                case "next_step":
                    self._step, self._changes = Step(**value), []
                case "start":
                    timeline.start(value)
                case "end" if timeline.is_running:
                    timeline.end(value)
                case "seen":
                    timeline.workspace_was_seen(value)
                case "named":
                    self._named.update(value)
                    entries.update({name: Entry(*fields) for name, fields in value.items() if fields})
                case "left_out":
                    self._replay_cover(value)
                case "changes":
                    self._replay_changes(value)

    def _replay_cover(self, left_out: dict[str, str]) -> None:
        self._walk.left_out |= left_out
        if not self.covers_workspace:
            whole = self._new_inventory()
            # Without its inventory, as after a power cut, every file would pass for new.
            self.covers_workspace = whole.read(self._folder / "inventory.json")
            self._inventory.entries.update(whole.entries | self._inventory.entries)

    def _replay_changes(self, changes: Collection[Any]) -> None:
        for name, old, new, author in changes:
            change = Change(name, Version(*old) if old else None, Version(*new) if new else None, author)
            self._changes.append(change)
            self._inventory.entries.pop(name, None)
            if change.after:
                self._inventory.entries[name] = Entry.of(change.after)


def _heading(step: Step) -> Json:
    return {"id": step.id, "turn": step.turn, "title": step.title, "session": step.session}


def _packed(version: Version | None) -> tuple[Any, ...] | None:
    return astuple(version) if version else None


def finish_abandoned(store: Store) -> bool:
    """Finish the steps of any Luxe that was killed. Returns whether a living one has a step going on."""
    is_busy = False
    for path in sorted((store.folder / "open").glob("*.jsonl")):
        with suppress(FileNotFoundError), path.open("r+b") as log:
            if not try_to_lock(log):
                is_busy = True
            elif path.exists():
                Draft.recover(store, path, log).finish()
    return is_busy
