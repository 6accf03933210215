"""Taking stock of a phase: which of the changes since its start are its work."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from attrs import evolve, frozen

from luxe_core import App
from luxe_core.checks import AuthoredChange

from ..checkpoints import authorship_of, snapshots_of
from ..fixtures import is_in_fixtures, is_named_like_a_test, is_snapshot, named_by
from ..records.lost_work import id_of_file
from ..records.state import Attempt, FileStatus
from .attention import is_passing

IGNORED, _UNTRACKED = "!!", "??"
# What running a project's tools leaves behind, in a repository that has forgotten to ignore it.
_BY_PRODUCTS = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".coverage", ".DS_Store"})


@frozen
class Stock:
    """The changes between a phase's start and the snapshot `tree`."""

    tree: str
    files: dict[str, FileStatus]  # the agent's
    others: list[str]  # changed by a person, or by a program in the background
    ignored: Sequence[AuthoredChange]  # the agent's, to files that git ignores
    ignored_data: frozenset[str]  # those of them that are new, and that its tests or code seem to read


class Stocktaker:
    """The judge of which changed files are a phase's work."""

    def __init__(self, app: App, plan_file: Path | None) -> None:
        """`app` stands in the user's checkout."""
        self._own_paths = [own.path for own in app.own_files]
        if plan_file:  # it may be a link, to a file that is then no more the agent's to change
            paths = (plan_file, Path(os.path.realpath(plan_file)))
            self._own_paths += [os.path.relpath(path, app.workspace) for path in paths]
        self._prefixes = tuple(f"{path}/" for path in self._own_paths)

    def is_work(self, path: str) -> bool:
        """False for the plan and for Luxe's own files, which are no part of a phase's work."""
        return not f"{path}/".startswith(self._prefixes)

    async def take(self, app: App, attempt: Attempt) -> Stock:
        tree = await snapshots_of(app).take()
        # A file that has only stopped being ignored, such as `.env`, is not the agent's work.
        unhidden = tuple(f"{path.rstrip('/')}/" for path, status in attempt.uncommitted.items() if status == IGNORED)
        known, shared = set(attempt.known_files), set(attempt.shared_files)
        files: dict[str, FileStatus] = {}
        others, ignored = [], []
        for change in await authorship_of(app).changes(attempt.start, tree, attempt.began):
            path = change.path
            if not self.is_work(path) or _is_litter(app, attempt, change):
                continue
            if change.ignored:
                if change.status != "added" or os.path.lexists(app.workspace / path):  # a person may have removed it
                    ignored.append(change)
            elif f"{path}/".startswith(unhidden):
                continue
            elif attempt.worktree or change.author != "other" or path in known:  # all in a worktree is the phase's
                files[path] = change.status
                if change.author == "both" and not attempt.worktree:
                    shared.add(path)
            else:
                others.append(path)
        attempt.known_files, attempt.shared_files = list(files), sorted(shared & files.keys())
        return Stock(tree, files, others, ignored, _data_among(ignored, app.workspace, files))

    async def after_checks(self, app: App, attempt: Attempt, claimed: Stock, tree: str) -> Stock:
        """The claimed work as the gates left it in `tree`. A formatter's edits are part of it; new files are not."""
        if tree == claimed.tree:
            return claimed
        snapshots = snapshots_of(app)
        touched = set(claimed.files)
        for change in await snapshots.changes(claimed.tree, tree):
            path = change.path
            if path in touched or not self.is_work(path):
                continue
            if (_is_new(attempt, path, change.status) and not is_snapshot(path)) or path in attempt.litter:
                attempt.litter[path] = id_of_file(app.workspace / path)
            elif path not in claimed.others:
                touched.add(path)
        files = {one.path: one.status for one in await snapshots.changes(attempt.start, tree) if one.path in touched}
        return evolve(claimed, tree=tree, files=files)

    async def late_changes(self, app: App, attempt: Attempt, checked: str) -> set[str]:
        """The files that differ from the snapshot `checked`. New ones count only if a job may have made them."""
        snapshots, by_a_job = snapshots_of(app), attempt.job_ran_during_checks
        changes = await snapshots.changes(checked, await snapshots.take())
        paths = {change.path for change in changes if by_a_job or change.status != "added"}
        if by_a_job:  # those that appeared during the checks of an earlier claim
            paths.update(path for path in attempt.litter if os.path.lexists(app.workspace / path))
        return {path for path in paths if self.is_work(path) and not is_passing(path) and not _is_by_product(path)}

    async def excuse_edits_between_runs(self, app: App, attempt: Attempt, now: str) -> None:
        """Gates are not to hold a person's edits, such as a repair of their script, against the agent.

        Only a run that ended in good order shows which those are.
        """
        snapshots, left = snapshots_of(app), attempt.left
        attempt.left = ""
        if left and left != now:
            in_runs = {change.path for change in await snapshots.changes(attempt.judged_from, left)}
            if between := [one.path for one in await snapshots.changes(left, now) if one.path not in in_runs]:
                attempt.judged_from = await snapshots.graft(attempt.judged_from, now, between)


def _data_among(ignored: Sequence[AuthoredChange], root: Path, work: Collection[str]) -> frozenset[str]:
    """Code names the log that it writes too, so such a file counts only if a test names it."""
    new = {change.path for change in ignored if change.status == "added"}
    tests = list(filter(is_named_like_a_test, work))
    passing = set(filter(is_passing, new))
    named = named_by(root, work, new - passing) | named_by(root, tests, passing)
    return frozenset(named.union(filter(is_in_fixtures, new)))


def _is_new(attempt: Attempt, path: str, status: FileStatus) -> bool:
    return status == "added" or attempt.uncommitted.get(path) == _UNTRACKED


def _is_litter(app: App, attempt: Attempt, change: AuthoredChange) -> bool:
    path = change.path
    if path in attempt.litter and attempt.litter[path] == id_of_file(app.workspace / path):
        return True
    return _is_by_product(path) and (change.ignored or _is_new(attempt, path, change.status) or bool(attempt.worktree))


def _is_by_product(path: str) -> bool:
    return not _BY_PRODUCTS.isdisjoint(PurePosixPath(path).parts)
