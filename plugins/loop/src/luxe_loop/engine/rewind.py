"""Going back to a phase's start: taking back the phases' lines, and nothing that a person has changed since."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from attrs import frozen

from luxe_core import App, ConfigError, LuxeError, plural

from ..checkpoints import snapshots_of
from ..places.attention import name_files
from ..places.commits import changed_contents, commit_changes, refresh_index
from ..places.merging import FileMerge
from ..places.repository import Repository
from ..places.seal import lift_abandoned_seal
from ..places.stock import Stocktaker
from ..records.control import locked
from ..records.lost_work import is_taken_away, missing_work
from ..records.standing import Standing, take_up
from ..records.state import Progress


@frozen
class _Revert:
    """Taking back one phase's commit."""

    phase: Progress
    commit: str
    before: str
    dropped: list[str]  # its new files that an amendment has taken out


class Rewind:
    """A rewind that has been worked out, and not yet made. `files` are those that it would change."""

    def __init__(self, app: App, found: Standing, repository: Repository, first: Progress) -> None:
        self._app, self._found, self._repository, self._first = app, found, repository, first
        state = self._state = found.state
        # An earlier phase of the plan may have been accepted later, on top of this one.
        since = first.accepted_at or math.inf
        undone = [one for one in state.phases if one.number >= first.number or one.accepted_at > since]
        self._undone = sorted(undone, key=lambda phase: phase.accepted_at or math.inf, reverse=True)
        self._ref = f"refs/heads/{state.branch}" if state.own_branch else "HEAD"
        self._merge = FileMerge(app)
        self._parent = self._revert = ""
        self.files: list[str] = []

    async def work_out(self) -> None:
        """Raises `LuxeError` at a conflict, before anything is changed."""
        if not self._state.own_branch:
            await self._work_out_files()
        if committed := [phase for phase in self._undone if phase.commit]:
            await self._work_out_revert(committed)
        if self._state.own_branch:
            reverted = await changed_contents(self._repository, self._parent, self._revert) if self._revert else {}
            self.files = sorted({*reverted, *(path for one in self._undone if not one.commit for path in one.files)})

    async def _work_out_files(self) -> None:
        app, stocktaker = self._app, Stocktaker(self._app, self._found.path)
        for phase in self._undone:
            if not phase.attempt:
                continue
            if not phase.done:
                phase.files = (await stocktaker.take(app, phase.attempt)).files
            end = phase.accepted_tree if phase.done and phase.accepted_tree else await snapshots_of(app).take()
            await self._merge.add(end, phase.attempt.start, phase.files)
            if conflicts := self._merge.conflicts:
                raise LuxeError(
                    f"Later edits conflict with taking back phase {phase.name}, in {name_files(conflicts)}. "
                    "Nothing was changed."
                )
        self.files = self._merge.files

    async def _work_out_revert(self, phases: list[Progress]) -> None:
        repository, branch = self._repository, self._state.branch
        await repository.require_committer("Reverting the phases' commits")
        if self._state.own_branch and (folder := await repository.checked_out_in(branch)):
            raise ConfigError(f"Branch {branch} is checked out in {folder}. Switch to another branch there first.")
        self._parent = await repository.commit_of(self._ref)
        in_place = await self._commits_whose_work_is_in_place()
        reverts = []
        for phase in phases:
            commit = phase.commit
            if (
                commit in in_place
                or await repository.contains(self._parent, commit)
                or await self._was_squashed(commit)
            ):
                reverts.append(await self._revert_of(phase))
        revert = await self._commit(reverts) if reverts else ""
        if revert is None:
            raise LuxeError(f"{await self._name_the_conflict(reverts)} Nothing was changed.")
        self._revert = revert

    async def _revert_of(self, phase: Progress) -> _Revert:
        """An amended commit also holds a person's edits or other phases, so the one that Luxe made is what counts."""
        repository = self._repository
        commit = (phase.original_commit and await repository.commit_of(phase.original_commit)) or phase.commit
        before = await repository.commit_of(f"{commit}^") or await repository.ask("mktree")  # the empty tree
        if commit == phase.commit:
            return _Revert(phase, commit, before, [])
        changed, ids = await changed_contents(repository, before, commit), await repository.content_ids(phase.commit)
        return _Revert(
            phase, commit, before, [path for path in changed if not changed[path].before and path not in ids]
        )

    async def _commit(self, reverts: list[_Revert]) -> str | None:
        """None if there is a conflict."""
        dropped = [path for revert in reverts for path in revert.dropped]
        changes = [(revert.commit, revert.before) for revert in reverts]
        message = f"Rewind to the start of phase {self._first.name}"
        return await commit_changes(self._repository, self._parent, changes, message, except_in=dropped)

    async def _commits_whose_work_is_in_place(self) -> set[str]:
        """A squash keeps a phase's work without its commit. Raises `LuxeError` for work that cannot be reverted."""
        repository, state = self._repository, self._state
        if not self._parent and not state.own_branch:
            return set()
        ids = await repository.content_ids(self._parent or "HEAD")
        missing = missing_work(state, lambda path: ids.get(path, ""))
        accepted = (phase for phase in self._undone if phase.status == "accepted" and phase.commit and phase.contents)
        phases = [phase for phase in accepted if not is_taken_away(phase, missing.get(phase.number, []))]
        if not state.own_branch:  # there the files come back from snapshots, with or without a commit
            return {phase.commit for phase in phases if await repository.commit_of(phase.commit)}
        for phase in reversed(phases):
            if not self._parent:
                why = f"Branch {state.branch} no longer exists, and the work of phase {phase.name} is in your own"
            elif not await repository.commit_of(phase.commit):
                why = f"The commit of phase {phase.name} was rewritten, and git no longer has the original"
            else:
                continue
            raise LuxeError(f"{why}. Take the work back with git, and the phase opens again. Nothing was changed.")
        return {phase.commit for phase in phases}

    async def _was_squashed(self, commit: str) -> bool:
        """Whether the branch has a file just as this commit made it, although it lacks the commit itself."""
        repository = self._repository
        if not self._parent or not (before := await repository.commit_of(f"{commit}^")):
            return False
        ids, changed = await repository.content_ids(self._parent), await changed_contents(repository, before, commit)
        return any(ids.get(path, "") == contents.after for path, contents in changed.items())

    async def _name_the_conflict(self, reverts: list[_Revert]) -> str:
        count = 1
        while await self._commit(reverts[:count]) is not None:
            count += 1
        phase, commit = reverts[count - 1].phase, reverts[count - 1].commit
        changed_since = await changed_contents(self._repository, commit, self._parent)
        files = name_files(phase.files.keys() & changed_since.keys() or phase.files.keys())
        return f"Later commits conflict with taking back phase {phase.name}, in {files}."

    async def apply(self) -> list[str]:
        """Returns what to tell the person."""
        state, name = self._state, self._first.name
        await self._merge.apply(f"Going back to the start of phase {name}")
        if self._revert:
            await self._repository.ask("update-ref", "-m", "luxe loop rewind", self._ref, self._revert, self._parent)
            if not state.own_branch:
                await refresh_index(self._repository, self._revert)
        undone = {phase.number for phase in self._undone if _has_begun(phase) or not phase.ticked}
        state.phases = [phase.reopened() if phase.number in undone else phase for phase in state.phases]
        state.stands_still(f"Rewound to the start of phase {name}.")
        self._found.save(self._app)
        done = f"Back at the start of phase {name}: {plural(len(self.files), 'file')} restored"
        lines = [f"{done} on branch {state.branch}." if state.own_branch else f"{done}. `luxe undo` takes this back."]
        if self._revert:
            lines.append(f"The phases' commits stay in the history, and {self._revert[:7]} reverts them.")
        return lines


def _has_begun(phase: Progress) -> bool:
    return bool(phase.attempt or phase.aside or phase.commit)


@asynccontextmanager
async def plan_rewind(app: App, name: str) -> AsyncIterator[Rewind]:
    """Work out what going back to a phase's start would change. Nothing does until `apply`."""
    with locked(app):
        lift_abandoned_seal(app)
        found = await take_up(app, verify=False)  # a phase whose files were undone may still have its commit
        first = found.state.phase(found.plan.find(name).number)
        if not _has_begun(first):
            begun = [phase.name for phase in found.state.phases if _has_begun(phase)]
            known = f"These have: {', '.join(begun)}." if begun else "None has yet."
            raise ConfigError(f"Phase {name} has no start to go back to. {known}")
        rewind = Rewind(app, found, await Repository.with_programs(app.workspace), first)
        await rewind.work_out()
        yield rewind
