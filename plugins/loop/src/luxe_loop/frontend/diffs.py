"""One phase's work as a diff, wherever that work is: in a commit, set aside, or still in the files."""

from copy import deepcopy

from luxe_core import App, git

from ..checkpoints import snapshots_of
from ..copies import Copies
from ..places.stock import Stocktaker
from ..records.state import Attempt, Progress, State

_PLAIN_DIFF = ("--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")


async def diff_of(app: App, state: State, phase: Progress) -> str:
    attempt, aside = phase.attempt, phase.aside
    if phase.done and attempt and phase.accepted_tree and not state.own_branch:  # its commit may lack some files
        return await _between_snapshots(app, attempt.start, phase.accepted_tree, list(phase.files))
    if phase.done:
        return await _ask_git(app, "show", "--format=", phase.commit) if phase.commit else ""
    if attempt and not attempt.worktree:
        return await _in_the_files(app, app, state, attempt)
    if attempt and (folder := app.shared(Copies).folder(attempt.worktree)).is_dir():
        async with app.open_workspace(folder, inherit_settings=True) as worktree:
            return await _in_the_files(app, app.within(worktree), state, attempt)
    if attempt:
        return await _ask_git(app, "diff", attempt.base, attempt.draft) if attempt.draft else ""
    if aside and state.own_branch:
        return await _ask_git(app, "diff", aside.before, aside.after)
    return await _between_snapshots(app, aside.before, aside.after, list(aside.files)) if aside else ""


async def _ask_git(app: App, command: str, *arguments: str) -> str:
    return (await git(app.workspace, command, *_PLAIN_DIFF, *arguments, "--")).decode(errors="replace")


async def _between_snapshots(app: App, before: str, after: str, paths: list[str]) -> str:
    return await snapshots_of(app).diff(before, after, paths) if paths else ""


async def _in_the_files(checkout: App, app: App, state: State, attempt: Attempt) -> str:
    stocktaker = Stocktaker(checkout, checkout.workspace / state.plan_file if state.plan_file else None)
    stock = await stocktaker.take(app, deepcopy(attempt))
    return await _between_snapshots(app, attempt.start, stock.tree, list(stock.files))
