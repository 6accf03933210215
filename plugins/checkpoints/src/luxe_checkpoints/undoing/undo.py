"""Working out what an undo would do to the files as they are now, and doing it."""

import re
from collections.abc import Callable, Sequence
from itertools import islice

from attrs import evolve, frozen

from luxe_core import LuxeError

from ..journal import Edit, Step, by_turn, forget, is_file_edit, new_id, newest_first, standing, write_step
from ..keeping.ignoring import Ignoring
from ..keeping.repository import Repositories, Role
from ..keeping.store import Store
from ..keeping.versions import Version, as_file, is_kept
from ..pruning import prune_if_due
from ..recording.authorship import is_part_of_database, set_of
from ..recording.draft import finish_abandoned
from .restoring import keep_what_is_there, put_back, version_now

_BUSY = "Another Luxe is in the middle of a turn that changes files here. Stop it, or wait for it."
_BY_PRODUCT = r"(?i)(^|[/._-])(logs?|coverage|htmlcov|pid)($|[/._-])|cache$|\.(py[co]|o|class|map|tsbuildinfo)$"
_NOT_THE_AGENTS = "changed while none of the agent's calls ran"
_AFTER_A_KILL = "changed after Luxe was killed, or while no call ran"
_ANOTHER_SESSIONS = "written by another session"
_MOVED_IN = "it was moved here from where no checkpoint covers it, so this is the only copy"
_MAY_BE_A_LOST_FILE = "it may be the only copy of a file that cannot be restored"


@frozen
class Request:
    """What to take back."""

    count: int = 1
    by_calls: bool = False  # count calls in royal mode, and not turns
    redo: bool = False
    with_unclaimed: bool = False  # also what changed during those turns while no call ran
    may_take: Callable[[Step], bool] = lambda step: True


@frozen
class Undo:
    """A plan. Its `edits` lead from the files as they are now to what they were."""

    store: Store
    repositories: Repositories
    steps: Sequence[Step]  # newest first
    edits: dict[str, Edit]
    conflicts: set[str]  # the edits that would overwrite later work, and so stop the undo
    outdated: set[str]  # the same for ignored files, which programs rewrite all the time. These are just skipped.
    left_alone: dict[str, str]  # with the reason
    lost: dict[str, str]  # with what happened

    @property
    def is_redo(self) -> bool:
        return self.steps[0].is_undo

    @property
    def clean_edits(self) -> dict[str, Edit]:
        skipped = self.conflicts | self.outdated
        return {name: edit for name, edit in self.edits.items() if name not in skipped}

    def apply(self, *, force: bool) -> list[str]:
        """Returns the names of the project's files that were changed. Call it in a thread."""
        store, edits = self.store, self.edits if force else self.clean_edits
        with store.hold():
            if finish_abandoned(store):
                raise LuxeError(_BUSY)
            edits = {name: self._checked(name, edit) for name, edit in edits.items()}
            keep_what_is_there(store, edits)
            step_id, newest = new_id(), self.steps[0]
            record = Step(step_id, step_id, self.steps[-1].title, newest.session, edits, undoes=())
            if not self.is_redo:  # written first, so that even an undo that is cut short can be taken back
                write_step(store, record)
            store.sync()
            put_back(store, edits)
            if self.is_redo:
                forget(store, self.steps)
            else:
                write_step(store, evolve(record, undoes=tuple(step.id for step in self.steps)))
                store.sync()
        if not self.is_redo:  # after a redo the files are safe in the workspace, and there is no hurry
            prune_if_due(store)
        return [name for name, edit in edits.items() if is_file_edit(edit) and not self.repositories.find(name)]

    def _checked(self, name: str, edit: Edit) -> Edit:
        now = version_now(self.store, name, (edit.before, edit.after))
        if not self.repositories.same(name, as_file(now), as_file(edit.before)):
            raise LuxeError(f"{name} has changed since the preview, so nothing was undone. Try again.")
        return Edit(now, edit.after)


def plan_undo(store: Store, request: Request) -> Undo | None:
    """None if there is nothing to take back. Call it in a thread."""
    with store.hold():
        if finish_abandoned(store):
            raise LuxeError(_BUSY)
        steps = _chosen_steps(store, request)
        return _Planner(store, steps, request.with_unclaimed).plan() if steps else None


def _chosen_steps(store: Store, request: Request) -> list[Step]:
    if request.redo:
        return list(islice((step for step in newest_first(store) if step.is_undo and request.may_take(step)), 1))

    def is_wanted(step: Step) -> bool:
        has_work = step.lost or any(map(is_file_edit, step.edits.values())) or request.with_unclaimed
        return bool(has_work) and request.may_take(step)

    if request.by_calls:
        return list(islice(filter(is_wanted, standing(store)), request.count))
    turns = islice((turn for turn in by_turn(standing(store)) if any(map(is_wanted, turn))), request.count)
    return sorted((step for turn in turns for step in turn), key=lambda step: step.id, reverse=True)


class _Planner:
    """Goes back through the steps from the files as they are now."""

    def __init__(self, store: Store, steps: Sequence[Step], with_unclaimed: bool) -> None:
        self._store, self._steps = store, steps
        self._repositories = Repositories(store)
        self._left_alone: dict[str, str] = {}
        self._lost = {name: what for step in steps for name, what in step.lost.items()}
        self._history: dict[str, list[Edit]] = {}  # each file's edits, newest first
        written_elsewhere = self._written_by_other_sessions()
        for step in steps:
            self._take_in(step, written_elsewhere, with_unclaimed)

    def _written_by_other_sessions(self) -> set[tuple[str, Edit]]:
        """What their file tools wrote, which a command that ran at the same time may have been credited with."""
        ours = {step.session for step in self._steps}
        others = (step for step in standing(self._store) if step.session not in ours)
        return {(name, step.edits[name]) for step in others for name in step.by_tools if name in step.edits}

    def _take_in(self, step: Step, written_elsewhere: set[tuple[str, Edit]], with_unclaimed: bool) -> None:
        edits = dict(step.edits)
        if with_unclaimed:
            edits |= step.unclaimed
        else:
            self._left_alone |= dict.fromkeys(step.unclaimed, _AFTER_A_KILL if step.interrupted else _NOT_THE_AGENTS)
        by_tools, moved_in = set(step.by_tools), set(step.moved_in)
        for name, edit in edits.items():
            if name in moved_in:
                self._left_alone[name] = _MOVED_IN
            elif name not in by_tools and not step.is_undo and (name, edit) in written_elsewhere:
                self._left_alone[name] = _ANOTHER_SESSIONS
            else:
                self._history.setdefault(name, []).append(edit)

    def plan(self) -> Undo:
        edits: dict[str, Edit] = {}
        conflicts = {name for step in self._steps for name in step.doubtful}
        for name, history in sorted(self._history.items()):
            now = version_now(self._store, name, [one for edit in history for one in (edit.before, edit.after)])
            if not self._leads_back(name, now, history):
                conflicts.add(name)
            if not self._repositories.same(name, now, history[-1].before):
                edits[name] = Edit(now, history[-1].before)
        self._drop_what_cannot_be_restored(edits)
        conflicts = self._with_their_sets(conflicts & edits.keys(), edits)
        outdated = self._routinely_rewritten(conflicts, edits)
        left_alone = {name: why for name, why in self._left_alone.items() if name not in edits}
        return Undo(
            self._store, self._repositories, self._steps, edits, conflicts - outdated, outdated, left_alone, self._lost
        )

    def _leads_back(self, name: str, now: Version | None, history: list[Edit]) -> bool:
        """Whether a file is as each step left it, or as it was before. Otherwise someone else has changed it."""
        for edit in history:
            if not any(self._repositories.same(name, as_file(now), as_file(one)) for one in (edit.after, edit.before)):
                return False
            now = edit.before
        return True

    def _drop_what_cannot_be_restored(self, edits: dict[str, Edit]) -> None:
        lost = {name: edit for name, edit in edits.items() if edit.after and not is_kept(self._store, edit.after)}
        for name, edit in lost.items():
            self._lost[name] = f"{'changed' if edit.before else 'deleted'}, and has no copy"
        lost_sets = {set_of(name, self._repositories) for name in lost}
        one_is_missing = any(edit.before is None for edit in lost.values())
        for name, edit in list(edits.items()):
            if name in lost or (lost_sets and set_of(name, self._repositories) in lost_sets):
                del edits[name]
            elif one_is_missing and edit.after is None and edit.before and edit.before.is_whole:
                self._left_alone[name] = _MAY_BE_A_LOST_FILE
                del edits[name]

    def _with_their_sets(self, conflicts: set[str], edits: dict[str, Edit]) -> set[str]:
        """A conflict also holds back the files that must agree with that one."""
        conflicts = conflicts | set(filter(self._is_current_branch, edits))
        if not conflicts:
            return conflicts
        sets = {set_of(name, self._repositories) for name in conflicts}
        conflicts = {name for name in edits if set_of(name, self._repositories) in sets}
        stays_on_another_branch = any(
            (file := self._repositories.find(name)) and file.part == "HEAD" for name in conflicts
        )
        if stays_on_another_branch:  # so the first branch's files must not be written
            conflicts |= {name for name in edits if not self._repositories.find(name)}
        return {name for name in conflicts if is_file_edit(edits[name]) or stays_on_another_branch}

    def _is_current_branch(self, name: str) -> bool:
        """Whether the agent changed this branch without being on it, and the user has switched to it since."""
        return any(name in step.side_branches for step in self._steps) and self._repositories.is_current_branch(name)

    def _routinely_rewritten(self, conflicts: set[str], edits: dict[str, Edit]) -> set[str]:
        """The conflicts that are no reason to stop: logs and build products, and an index with no commit to go back."""
        leaves_nothing_to_undo = all(name in conflicts for name, edit in edits.items() if is_file_edit(edit))
        if not conflicts or leaves_nothing_to_undo or self._steps[0].is_undo:
            return set()
        by_tools = {name for step in self._steps for name in step.by_tools}
        was_deleted = {name for name in conflicts if any(edit.after is None for edit in self._history[name])}
        databases = set(filter(is_part_of_database, conflicts))
        in_project = {name for name in conflicts if not self._repositories.find(name) and not name.startswith("/")}
        # Passing over any other would use up the undo, and with it the way back to what the file held before.
        expendable = {name for name in in_project if edits[name].after is None or re.search(_BY_PRODUCT, name)}
        ignored = Ignoring(self._store).ignored_files(expendable - by_tools - was_deleted - databases)
        in_git = {name: file for name in conflicts if (file := self._repositories.find(name))}
        if all(file.part == "index" or file.role in (Role.LOG, Role.BOOKKEEPING) for file in in_git.values()):
            return ignored | in_git.keys()
        return ignored
