"""A draft's log, from which the step can be finished if Luxe is killed.

Each line is a JSON object with some of these keys. Moments are in nanoseconds.

    began, step     when the draft began, and the step that the changes from here on belong to
    start, end      a call started, or the last running one ended
    named           the entries of files that a tool is about to write, null for a new one
    left_out        the whole workspace is covered, by the draft's inventory, but for these folders
    seen            all changes up to this moment have been found
    changes         for each: the file's name, its versions before and after, and the author
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from attrs import Factory, astuple, define, evolve

from luxe_core import Json

from ..journal import Step
from ..keeping.inventory import Entry, read_entries
from ..keeping.store import Store
from ..keeping.versions import Version
from . import version_1
from .authorship import Change
from .timeline import Timeline

PULSE_SECS = 0.5


@define
class Progress:
    """All that a draft knows."""

    step: Step
    timeline: Timeline
    entries: dict[str, Entry] = Factory(dict)
    named: set[str] = Factory(set)  # the files that tools have named, which the walk need not cover
    left_out: dict[str, str] = Factory(dict)
    covers_workspace: bool = False  # until then, it covers only the named files
    changes: list[Change] = Factory(list)


class Log:
    """The file `open/ID.jsonl`, which is locked while its Luxe lives."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self.file = path, file
        self.folder = path.with_suffix("")  # for the draft's other files
        self.inventory_file = self.folder / "inventory.json"  # as the workspace was when it was first covered
        self.folder.mkdir(exist_ok=True)

    def write(self, **facts: Any) -> None:
        self.file.write(json.dumps(facts).encode() + b"\n")

    def write_step(self, step: Step) -> None:
        self.write(step={"id": step.id, "turn": step.turn, "title": step.title, "session": step.session})

    def write_changes(self, changes: list[Change]) -> None:
        self.write(
            changes=[(name, old and astuple(old), new and astuple(new), author) for name, old, new, author in changes]
        )

    def show_life(self) -> None:
        """Call it every `PULSE_SECS`. After a kill, the log's date then tells until when a call may have run."""
        os.utime(self.file.fileno())

    def replay(self, store: Store) -> Progress:
        """How far a Luxe that was killed had come."""
        last_active = os.fstat(self.file.fileno()).st_mtime_ns + int(2 * PULSE_SECS * 10**9)
        lines: list[Json] = []
        for text in self.file:
            with suppress(ValueError):  # a line that was cut short: its call never ran
                lines.append(json.loads(text))
        if version_1.is_draft(lines):
            lines = version_1.upgrade(store, lines, self.inventory_file)
        progress = Progress(Step(self.path.stem, self.path.stem, ""), Timeline(0))
        for line in (*lines, {"end": last_active}):
            for fact, value in line.items():
                self._take_in(progress, fact, value)
        self.file.write(b"\n")  # in case the last line was cut short
        self.write(end=last_active)  # the log's date changes now, and this Luxe too may be killed
        progress.step = evolve(progress.step, title=f"{progress.step.title} (interrupted)", interrupted=True)
        return progress

    def _take_in(self, progress: Progress, fact: str, value: Any) -> None:
        match fact:
            case "began":
                progress.timeline = Timeline(value)
            case "step":
                progress.step, progress.changes = Step(**value), []
            case "start":
                progress.timeline.start(value)
            case "end" if progress.timeline.is_running:
                progress.timeline.end(value)
            case "seen":
                progress.timeline.workspace_was_seen(value)
            case "named":
                progress.named.update(value)
                progress.entries |= {name: Entry(*fields) for name, fields in value.items() if fields}
            case "left_out":
                progress.left_out |= value
                # A power cut may have taken the inventory. Then only the named files are covered.
                if not progress.covers_workspace and (entries := read_entries(self.inventory_file)) is not None:
                    progress.entries |= {name: one for name, one in entries.items() if name not in progress.named}
                    progress.covers_workspace = True
            case "changes":
                for name, old, new, author in value:
                    change = Change(name, old and Version(*old), new and Version(*new), author)
                    progress.changes.append(change)
                    progress.entries.pop(name, None)
                    if change.after:
                        progress.entries[name] = Entry.of(change.after)
