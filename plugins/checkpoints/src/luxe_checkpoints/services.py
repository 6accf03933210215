"""What the journal can tell other plugins: a session's changes, and whose change each file holds."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from itertools import takewhile
from typing import TYPE_CHECKING, Literal

from luxe_core import App, LuxeError, Session, explain, in_thread

from .journal import Edit, Step, new_id, standing
from .keeping.ignoring import Ignoring
from .keeping.repository import Repositories
from .keeping.store import Store
from .keeping.versions import Version, as_file, is_kept
from .recording.draft import Draft, finish_abandoned
from .recording.owners import belongs_to
from .recording.recording import Recording, open_drafts

if TYPE_CHECKING:
    from luxe_core.checks import AuthoredChange


@contextmanager
def opened_store(app: App) -> Iterator[Store]:
    """The store, with any failure of the disk as a `LuxeError`."""
    try:
        yield Store(app)
    except OSError as error:
        raise LuxeError(f"The checkpoint store failed: {explain(error)}") from error


def _steps_so_far(store: Store, drafts: list[Draft], *, look: bool, since: float = 0) -> list[Step]:
    """The steps that stand, and those under way in this process, oldest first. None began before `since`."""
    finish_abandoned(store)
    steps = {}
    for draft in drafts:
        if look:
            draft.look()
        step = draft.step_so_far()
        steps[step.id] = step
    steps |= {step.id: step for step in takewhile(lambda step: step.began >= since, standing(store))}
    return [steps[step_id] for step_id in sorted(steps) if steps[step_id].began >= since]


def _file_histories(store: Store, steps: list[Step]) -> dict[str, list[Edit]]:
    """The agent's edits to each of the project's files, oldest first."""
    repositories, histories = Repositories(store), dict[str, list[Edit]]()
    for step in steps:
        for name, edit in step.edits.items():
            as_files = Edit(as_file(edit.before), as_file(edit.after))
            if as_files.before != as_files.after and not repositories.find(name):
                histories.setdefault(name, []).append(as_files)
    return histories


class JournalChanges:
    """The `SessionChanges` service."""

    async def diff(self, session: Session, *, renames: bool = False) -> str:
        """From each file as the session found it to what it last made of it."""
        app = session.app
        drafts = list(app.shared(open_drafts))
        with opened_store(app) as store:
            edits = await in_thread(lambda: self._net_edits(store, drafts, session))
            if not edits:
                return ""
            before = await store.make_tree(_tree_entries({name: edit.before for name, edit in edits.items()}))
            after = await store.make_tree(_tree_entries({name: edit.after for name, edit in edits.items()}))
            return app.mask(await store.diff(before, after, renames=renames))

    def _net_edits(self, store: Store, drafts: list[Draft], session: Session) -> dict[str, Edit]:
        """Without files that are too large to compare, and without the ignored ones that commands made."""
        steps = [step for step in _steps_so_far(store, drafts, look=False) if belongs_to(session, step)]
        edits = {name: Edit(one[0].before, one[-1].after) for name, one in _file_histories(store, steps).items()}
        by_commands = edits.keys() - {name for step in steps for name in step.by_tools}
        ignored = Ignoring(store).ignored_files(name for name in by_commands if not os.path.isabs(name))
        return {name: edit for name, edit in edits.items() if name not in ignored and _can_be_compared(store, edit)}


def _can_be_compared(store: Store, edit: Edit) -> bool:
    return all(version.is_blob and is_kept(store, version) for version in (edit.before, edit.after) if version)


def _tree_entries(versions: Mapping[str, Version | None]) -> dict[str, str]:
    """A tree can hold no absolute path."""
    present = {name: version for name, version in versions.items() if version}
    return {f"(outside){name}" if os.path.isabs(name) else name: version.entry for name, version in present.items()}


class JournalAuthorship:
    """The `Authorship` service."""

    def __init__(self, app: App) -> None:
        self._app = app

    async def changes(self, before: str, after: str, since: float) -> list[AuthoredChange]:
        drafts = list(self._app.shared(open_drafts))
        with opened_store(self._app) as store:
            old, new = await store.entries(before), await store.entries(after)
            return await in_thread(lambda: list(_authored_changes(store, drafts, old, new, since)))

    async def put_back(self, before: str, after: str, since: float) -> list[str]:
        drafts = list(self._app.shared(open_drafts))
        with opened_store(self._app) as store:
            old, new = await store.entries(before), await store.entries(after)
            steps = await in_thread(lambda: _steps_so_far(store, drafts, look=False, since=since))
            histories = await in_thread(lambda: _file_histories(store, steps))
        alike = {
            name: Version.from_entry(old[name]) for name in histories if name in old and old[name] == new.get(name)
        }
        return sorted(name for name, now in alike.items() if not _seem_the_same(histories[name][-1].after, now))

    @asynccontextmanager
    async def recording(self, title: str) -> AsyncIterator[None]:
        with opened_store(self._app) as store:
            # It joins the turn before it, so that an undo does not stop at what a check left behind.
            step_id, latest = new_id(), await in_thread(lambda: next(standing(store), None))
            step = Step(step_id, latest.turn if latest else step_id, title, latest.session if latest else "")
            recording = await Recording.begin(self._app, step)
        try:
            with opened_store(self._app):
                await recording.cover_workspace()
                recording.draft.call_starts()
            yield
        finally:
            with opened_store(self._app):
                await recording.finish()


def _authored_changes(
    store: Store, drafts: list[Draft], old: Mapping[str, str], new: Mapping[str, str], since: float
) -> Iterator[AuthoredChange]:
    from luxe_core.checks import AuthoredChange

    steps = _steps_so_far(store, drafts, look=True, since=since)
    histories = _file_histories(store, steps)
    doubtful = {name for step in steps for name in step.doubtful}
    differing = {name for name, _ in old.items() ^ new.items()}
    outside_snapshots = {name for name in histories if name not in old and name not in new and not os.path.isabs(name)}
    for name in sorted(differing | outside_snapshots):
        history = histories.get(name, [])
        if name in differing:
            first, last = (Version.from_entry(tree[name]) if name in tree else None for tree in (old, new))
        else:
            first, last = history[0].before, history[-1].after
        if first == last:
            continue
        author: Literal["agent", "other", "both"] = "other"
        if history:
            author = "agent" if name not in doubtful and _is_unbroken(first, history, last) else "both"
        was = history[0].before if history else None
        restorable = was is None or is_kept(store, was) or any(draft.can_bring_back(was) for draft in drafts)
        status = status_of_change(first is not None, last is not None)
        yield AuthoredChange(name, status, author, name in outside_snapshots, restorable)


def _is_unbroken(first: Version | None, history: list[Edit], last: Version | None) -> bool:
    """Whether each edit starts from what the one before it left, so that nobody else came between."""
    ends = [first, *(edit.after for edit in history)]
    starts = [*(edit.before for edit in history), last]
    return all(_seem_the_same(end, start) for end, start in zip(ends, starts, strict=True))


def _seem_the_same(one: Version | None, other: Version | None) -> bool:
    if not (one and other):
        return one == other
    return one.blob == other.blob or one.is_whole != other.is_whole  # those two kinds cannot be compared


def status_of_change(existed: bool, exists: bool) -> Literal["added", "changed", "deleted"]:
    if not existed:
        return "added"
    return "changed" if exists else "deleted"
