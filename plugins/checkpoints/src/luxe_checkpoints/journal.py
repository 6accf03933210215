"""What was changed, step by step: one JSON file for each, named so that they sort by time."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from attrs import Factory, evolve, frozen

from luxe_core import structure, unstructure

from .keeping.store import FORMAT_VERSION, Store
from .keeping.versions import FOLDER, Version, as_file, lineage

TITLE_CHARS = 60  # of its prompt, which a step is known by


@frozen
class Edit:
    """What became of one file."""

    before: Version | None
    after: Version | None


def is_file_edit(edit: Edit) -> bool:
    """False if it only makes, removes or changes a folder."""
    return as_file(edit.before) != as_file(edit.after)


@frozen
class Step:
    """A turn's changes, one call's in royal mode, or an undo's."""

    id: str
    turn: str  # the id of its turn's first step
    title: str
    session: str = ""
    edits: dict[str, Edit] = Factory(dict)  # the agent's
    by_tools: tuple[str, ...] = ()  # the edits that only file tools made. The rest were made while a command ran.
    doubtful: tuple[str, ...] = ()  # the edits that someone else's changes are mixed into
    moved_in: tuple[str, ...] = ()  # the edits that brought a file from where no checkpoint covers it
    side_branches: tuple[str, ...] = ()  # the edits to branches that were not checked out when it ended
    unclaimed: dict[str, Edit] = Factory(dict)  # made while none of the agent's calls ran
    lost: dict[str, str] = Factory(dict)  # what happened to files and folders that have no copy
    interrupted: bool = False  # Luxe was killed during it
    undoes: tuple[str, ...] | None = None  # for an undo, the ids of the steps that it took back

    @property
    def began(self) -> float:
        """In seconds since the epoch."""
        return int(self.id.partition("-")[0]) / 10**9

    @property
    def is_undo(self) -> bool:
        return self.undoes is not None


def new_id() -> str:
    return f"{time.time_ns()}-{os.urandom(2).hex()}"


def _path(store: Store, step: Step) -> Path:
    return store.folder / "steps" / f"{step.id}.json"


def write_step(store: Store, step: Step) -> None:
    store.write(_path(store, step), json.dumps({"version": FORMAT_VERSION, **unstructure(step)}).encode())


def forget(store: Store, steps: Iterable[Step]) -> None:
    for step in steps:
        _path(store, step).unlink(missing_ok=True)


def newest_first(store: Store) -> Iterator[Step]:
    for path in sorted((store.folder / "steps").glob("*.json"), reverse=True):
        try:
            data = json.loads(path.read_bytes())
            step: Step = structure(data, Step)
        except (FileNotFoundError, ValueError) as error:
            store.warn(f"The checkpoint {path} cannot be read, so its turn cannot be undone.", error)
        else:
            yield step if "version" in data else _from_version_1(step, data.get("kept_folders", ()))


def _from_version_1(step: Step, kept_folders: Iterable[str]) -> Step:
    """Version 1 recorded no folders. Its undo removed each one that it emptied, but for `kept_folders`."""
    added = (name for name, edit in step.edits.items() if not edit.before and not os.path.isabs(name))
    folders = {folder for name in added for folder in lineage(name)[1:]}.difference(kept_folders)
    return evolve(step, edits=dict.fromkeys(folders, Edit(None, FOLDER)) | step.edits)


def standing(store: Store) -> Iterator[Step]:
    """The steps that have not been undone, newest first."""
    undone: set[str] = set()
    for step in newest_first(store):
        undone.update(step.undoes or ())
        if not step.is_undo and step.id not in undone:
            yield step


def by_turn(steps: Iterable[Step]) -> list[list[Step]]:
    """The steps of each turn, in the order given."""
    turns: dict[str, list[Step]] = {}
    for step in steps:
        turns.setdefault(step.turn, []).append(step)
    return list(turns.values())
