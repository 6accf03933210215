"""Working in the user's own checkout, one phase at a time, among files that are not all the agent's."""

import os
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import PurePosixPath

from attrs import evolve

from luxe_core import App, ConfigError, GitError, LuxeError

from ..checkpoints import DatedSnapshot, authorship_of, snapshots_of
from ..records.lost_work import content_id, id_of_file
from ..records.state import Aside, Attempt, Contents, Progress, State
from .attention import about_late_commits, about_left_out, about_lost, about_put_back, ignored_sources, name_files
from .commits import changed_contents, commit_files, refresh_index, unfit_to_commit
from .merging import FileMerge, merge_texts
from .place import CannotLand, Landing, Place
from .repository import Repository
from .stock import Stock, Stocktaker

_UNSTAGED_EDIT = " M"
_HOLDS_USERS_WORK = "they also hold your own work"
_NOTHING_TO_COMMIT = "None of its work was there to commit. If you stashed or discarded changes meanwhile, it went too."


def _id(content: bytes | None) -> str:
    return "" if content is None else content_id(content)


class Checkout(Place):
    """The user's own files, and with `commits` the branch that they have checked out."""

    def __init__(self, app: App, state: State, repository: Repository, stocktaker: Stocktaker, commits: bool) -> None:
        super().__init__(app, state, repository, stocktaker)
        self.commits = commits
        self._view = app

    async def problems(self) -> list[str]:
        if not self.commits:
            return []
        try:
            await self.repository.require_committer("--commit")
        except ConfigError as error:
            return [str(error)]
        if operation := await self.repository.operation_under_way():
            return [f"A {operation} is under way, so --commit cannot commit here. Finish it, or use --worktree."]
        if not await self.repository.current_branch():
            return ["HEAD is detached, so commits would be on no branch. Switch to a branch, or use --worktree."]
        return []

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[list[str]]:
        state = self.state
        if self.commits and (branch := await self.repository.current_branch()) != state.branch:
            first = next((f"{phase.commit}^" for phase in state.phases if phase.commit), "HEAD")
            state.branch, state.base = branch, state.base or await self.repository.commit_of(first)
        # A view of its own has programs of its own, so ending them ends none of the host's.
        async with self.app.open_workspace(self.app.workspace, inherit_settings=True) as workspace:
            self._view = self.app.within(workspace)
            await self._pin_what_is_needed()
            yield []
        self._view = self.app
        with suppress(LuxeError, OSError):
            await self._release_the_rest()

    @asynccontextmanager
    async def workspace_for(self, phase: Progress) -> AsyncIterator[App]:
        app = self._view
        for other in self.state.open_phases:
            if other.attempt and other.aside and other.aside.step == "leaving":
                await self._remove_work(app, other, other.aside)
            elif other.attempt and other.aside and other.aside.step == "returning":
                await self.bring_back(app, other)
            if other.attempt and other is not phase:
                await self.set_aside(app, other, await self.stocktaker.take(app, other.attempt))
        yield app

    async def clear(self, app: App) -> str:
        if not self.commits:
            return ""
        await self.require_the_runs_branch()
        return await self.repository.commit_of("HEAD")

    async def new_attempt(self, app: App, base: str, start: DatedSnapshot) -> Attempt:
        began, tree = start
        if not base and self.repository.exists:
            base = await self.repository.commit_of("HEAD")
        return Attempt(tree, began, tree, base=base, uncommitted=await self.uncommitted_in(self.repository))

    # Keeping snapshots

    def _needed_pins(self) -> dict[str, str]:
        snapshots = []
        for phase in self.state.phases:
            snapshots.append(phase.accepted_tree)
            if attempt := phase.attempt:
                snapshots += [attempt.start, attempt.judged_from, attempt.left]
            if phase.aside:
                snapshots += [phase.aside.before, phase.aside.after]
        return {f"loop-{self.state.id}-{snapshot}": snapshot for snapshot in snapshots if snapshot}

    async def _pin_what_is_needed(self) -> None:
        pinned = set(self.state.pins)
        for name, snapshot in self._needed_pins().items():
            if name not in pinned:
                await snapshots_of(self.app).pin(name, snapshot)
                self.state.pins.append(name)

    async def _release_the_rest(self) -> None:
        self.save()  # so that nothing on disk names a snapshot that may go
        needed = self._needed_pins()
        for name in [name for name in self.state.pins if name not in needed]:
            await snapshots_of(self.app).pin(name, None)
            self.state.pins.remove(name)

    async def keep(self, app: App, phase: Progress, stock: Stock | None = None) -> None:
        if stock and phase.attempt:
            for path in stock.files:
                drafts = phase.attempt.drafts.setdefault(path, [])
                if (now := id_of_file(app.workspace / path)) not in drafts:
                    drafts.append(now)
        await self._pin_what_is_needed()

    # Moving work out of the files, and back

    async def set_aside(self, app: App, phase: Progress, stock: Stock) -> None:
        assert phase.attempt
        # A file that holds a person's work too stays as it is.
        files = {path: status for path, status in stock.files.items() if path not in phase.attempt.shared_files}
        if files:
            phase.aside = Aside(phase.attempt.start, stock.tree, files, "leaving")
            await self._pin_what_is_needed()
            self.save()
            await self._remove_work(app, phase, phase.aside)
        phase.attempt = None

    async def _remove_work(self, app: App, phase: Progress, aside: Aside) -> None:
        merge = FileMerge(app)
        await merge.add(aside.after, aside.before, aside.files)
        merge.leave_conflicts_alone()
        await merge.apply(f"Setting phase {phase.name} aside")
        phase.attempt, aside.step = None, "away"
        self.save()

    async def bring_back(self, app: App, phase: Progress) -> None:
        aside, attempt = phase.aside, phase.attempt
        assert aside and attempt
        aside.step, attempt.known_files = "returning", list(aside.files)
        self.save()
        merge = FileMerge(app)
        await merge.add(aside.before, aside.after, aside.files, force=True)
        await merge.apply(f"Bringing back the work on phase {phase.name}")
        phase.aside, attempt.conflicts = None, merge.conflicts

    # Landing

    async def is_behind(self, attempt: Attempt) -> bool:
        return False  # whatever is committed here before a claim is in the files that are checked

    async def prepare_landing(self, app: App, phase: Progress, stock: Stock, message: str) -> Landing:
        assert phase.attempt
        snapshots, paths = snapshots_of(app), list(stock.files)
        before, after = await snapshots.read(phase.attempt.start, paths), await snapshots.read(stock.tree, paths)
        phase.contents = {
            path: Contents(_id(before.get(path)), _id(after.get(path)), tuple(phase.attempt.drafts.get(path, ())))
            for path in paths
        }
        phase.accepted_tree = stock.tree
        await self._pin_what_is_needed()
        landing = Landing(attention=about_lost(stock.ignored))
        if put_back := await self._put_back(app, phase.attempt, stock):
            landing.attention.append(about_put_back(put_back))
        if not self.commits:
            return landing

        await self.require_the_runs_branch()
        reasons = await unfit_to_commit(app, phase.attempt.start, stock.files)
        landing.parent = await self.repository.commit_of("HEAD")
        if late := await self._committed_since_the_checks(app, phase.attempt.base, landing.parent, stock.tree):
            landing.attention.append(about_late_commits(late))
            reasons |= dict.fromkeys(late & stock.files.keys(), _HOLDS_USERS_WORK)  # or this would revert them
        replaced = {}
        for path in stock.files.keys() - reasons.keys():
            status = None if path in phase.reclaimed else phase.attempt.uncommitted.get(path)
            merged = None
            if status == _UNSTAGED_EDIT and path in before and path in after:
                merged = await self._without_users_edit(path, before[path], after[path])
            if path in phase.attempt.shared_files or (status and merged is None):
                reasons[path] = _HOLDS_USERS_WORK
            elif merged is not None:
                replaced[path] = merged
        files = {path: status for path, status in stock.files.items() if path not in reasons}
        no_longer_tracked = await self._no_longer_tracked(phase.attempt, stock)
        files |= dict.fromkeys(no_longer_tracked, "deleted")
        stock = evolve(stock, others=[path for path in stock.others if path not in no_longer_tracked])
        landing.commit = await commit_files(
            self.repository,
            snapshots,
            parent=landing.parent,
            start=phase.attempt.start,
            tree=stock.tree,
            files=files,
            replaced=replaced,
            message=message,
        )
        await self._name_what_is_left_out(landing, phase.attempt, stock, reasons)
        is_accounted_for = landing.commit or landing.attention or landing.parent != phase.attempt.base
        if stock.files and not is_accounted_for and not phase.reclaimed:
            landing.attention.append(_NOTHING_TO_COMMIT)
        return landing

    async def _no_longer_tracked(self, attempt: Attempt, stock: Stock) -> set[str]:
        """The files that the agent has ignored and taken out with `git rm --cached`, which leaves no mark on them."""
        if not attempt.base or not any(PurePosixPath(path).name == ".gitignore" for path in stock.files):
            return set()
        removed = await self.repository.listing(
            "diff-index", "--cached", "--name-only", "--diff-filter=D", attempt.base
        )
        paths = set(removed).intersection(stock.others) - attempt.uncommitted.keys()
        return {path for path in paths if os.path.lexists(self.app.workspace / path)}

    async def _put_back(self, app: App, attempt: Attempt, stock: Stock) -> list[str]:
        authorship = authorship_of(app)
        if paths := await authorship.put_back(attempt.start, stock.tree, attempt.began):
            # The gates may have written to them since the claim, so only the files as they are now can confirm it.
            paths = await authorship.put_back(attempt.start, await snapshots_of(app).take(), attempt.began)
        return [path for path in paths if self.stocktaker.is_work(path)]

    async def _committed_since_the_checks(self, app: App, base: str, head: str, checked: str) -> set[str]:
        """The files that have changed since the snapshot `checked`, and that `head` has in a new version."""
        if not base or base == head:
            return set()
        snapshots, committed = snapshots_of(app), await changed_contents(self.repository, base, head)
        changes = await snapshots.changes(checked, await snapshots.take())
        paths = [one.path for one in changes if one.path in committed and self.stocktaker.is_work(one.path)]
        as_checked = await snapshots.read(checked, paths)
        return {path for path in paths if committed[path].after != _id(as_checked.get(path))}

    async def _without_users_edit(self, path: str, before: bytes, after: bytes) -> bytes | None:
        """The committed file with only the phase's edits, unless those touch the user's."""
        if (self.app.workspace / path).is_symlink():
            return None
        try:
            committed = await self.repository.run("cat-file", "--filters", f"HEAD:{path}")
        except GitError:
            return None
        merged, conflict = await merge_texts(committed, before, after)
        return None if conflict else merged

    async def _name_what_is_left_out(
        self, landing: Landing, attempt: Attempt, stock: Stock, reasons: dict[str, str]
    ) -> None:
        others = stock.others
        if others or _HOLDS_USERS_WORK in reasons.values():
            uncommitted = await self.repository.uncommitted()  # either of the two may have committed them meanwhile
            others = [path for path in others if path in uncommitted]
            reasons = {path: why for path, why in reasons.items() if why != _HOLDS_USERS_WORK or path in uncommitted}
        reasons |= ignored_sources(stock.ignored, stock.ignored_data)
        landing.left_out = sorted([*reasons, *others])
        landing.attention += about_left_out(reasons)
        if others and attempt.had_background_job:
            landing.attention.append(
                f"The commit lacks these files, which you or a program in the background changed: {name_files(others)}."
            )

    async def require_the_runs_branch(self) -> None:
        if not self.commits:
            return
        branch, current = self.state.branch, await self.repository.current_branch()
        if operation := await self.repository.operation_under_way():
            raise CannotLand(f"a {operation} is under way in your checkout. Finish it")
        if current != branch:
            here = f"branch {current}" if current else "a detached HEAD"
            raise CannotLand(
                f"the run commits to branch {branch}, and {here} is checked out. Run `git switch {shlex.quote(branch)}`"
            )

    async def after_landing(self, commit: str) -> None:
        if await self.repository.commit_of("HEAD") == commit:
            await refresh_index(self.repository, commit)
