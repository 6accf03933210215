"""Where things stand: the stored state, set against the plan, the branch and the files as they are now."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from attrs import Factory, define

from luxe_core import App, ConfigError, read_text

from ..places.repository import Repository
from ..plans import Plan, find_plan, goal_plan, parse_plan
from .control import is_running
from .folder import SEAL_FILE, loop_file
from .lost_work import id_of_file, is_a_choice, missing_work, reopen_lost_phases
from .plan_edits import fit_to_plan
from .state import Progress, State
from .storage import load_state, save_state, shelve, shelved


@define
class Standing:
    """A plan with its state, as a start takes them up."""

    plan: Plan
    path: Path | None  # of the plan's file; None for a goal
    state: State
    notices: list[str] = Factory(list)  # what has changed since the last run
    wrong_branch: str | None = None  # says so, if the accepted work is on another branch than the one checked out
    displaced: State | None = None  # the stored state, if it is another plan's

    def save(self, app: App) -> None:
        if self.displaced:
            shelve(app, self.displaced)
            self.displaced = None
        save_state(app, self.state, twice=True)


async def standing(app: App) -> State:
    """The state to show a person. Looking changes nothing."""
    # A seal without a run was left by a kill, and the plan's file may be as the agent left it.
    if not is_running(app) and not loop_file(app, SEAL_FILE).exists():
        with suppress(ConfigError):
            return (await take_up(app)).state
    state = load_state(app)
    await accept_what_has_landed(Repository(app.workspace), state)
    return state


async def take_up(app: App, file: Path | None = None, goal: str | None = None, *, verify: bool = True) -> Standing:
    """Read the plan that is named or due, with its state. With `verify`, check that the accepted work is there."""
    if file and goal is not None:
        raise ConfigError("Give a plan's file or --goal, not both.")
    stored = load_state(app)
    source = goal if goal is not None else find_plan(app, file) if file else _source_that_is_due(app, stored)
    if isinstance(source, Path):
        path, plan = source, parse_plan(read_text(source), source.name)
        plan_file, goal_text = _name_in_state(app, source), ""
    else:
        path, plan = None, goal_plan(source)
        plan_file, goal_text = "", app.mask(source)

    earlier, displaced = stored, None
    if not _may_be_for(app, stored, plan_file, goal_text):
        earlier, displaced = shelved(app, plan_file, goal_text) or State(), stored
    if goal is not None and earlier.finished:
        earlier = State(pins=[] if earlier.own_branch else earlier.pins)  # a goal can be due again
    await accept_what_has_landed(Repository(app.workspace), earlier)
    was_finished, were_open = earlier.finished, earlier.open_phases
    state = fit_to_plan(earlier, plan, path.stat().st_mtime if path else 0.0)
    state.plan_file, state.goal = plan_file, goal_text
    found = Standing(plan, path, state, displaced=displaced)
    for phase in were_open:
        if not any(phase is still_open for still_open in state.open_phases):
            found.notices += _let_go(earlier, phase)
    tip = await _find_the_tip(Repository(app.workspace), found)
    await _follow_rewritten_commits(Repository(app.workspace), state)
    if verify:
        await _look_for_accepted_work(app, found, tip, was_finished)
    return found


async def accept_what_has_landed(repository: Repository, state: State) -> None:
    """A run may have been cut off between putting a phase's commit on the branch and saving that it had."""
    for phase in state.open_phases:
        if phase.landing and await repository.contains(f"refs/heads/{state.branch}", phase.landing):
            phase.accept()


async def _follow_rewritten_commits(repository: Repository, state: State) -> None:
    """After a rebase, the report and `rewind` need the commits that are on the branch now."""
    commits = [phase.commit for phase in state.phases if phase.commit]
    if commits and repository.exists and (tip := await repository.tip(state.branch)):
        rewritten = await repository.rewritten(commits, tip)
        for phase in (phase for phase in state.phases if phase.commit in rewritten):
            phase.original_commit, phase.commit = phase.original_commit or phase.commit, rewritten[phase.commit]


def _let_go(state: State, phase: Progress) -> list[str]:
    """Spare the unfinished work of a phase that the plan no longer asks for from being tidied away, and say where."""
    attempt, aside = phase.attempt, phase.aside
    if attempt and attempt.worktree in state.worktrees and phase.files:
        state.worktrees.remove(attempt.worktree)
        where = f"the worktree {attempt.worktree}, which `git worktree list` shows"
    elif aside and state.own_branch:
        state.pins = [ref for ref in state.pins if not ref.endswith(aside.after[:12])]
        where = f"commit {aside.after[:12]}"
    elif aside:
        where = "the history of `luxe undo`, at the step that set it aside"
    else:
        return []
    return [f"Phase {phase.name} is no longer to be done. Its unfinished work stays in {where}."]


def _name_in_state(app: App, path: Path) -> str:
    return str(path.relative_to(app.workspace) if path.is_relative_to(app.workspace) else path)


def _source_that_is_due(app: App, stored: State) -> Path | str:
    """The last run's file or goal, unless that is over or the project's own plan has been saved since."""
    last: Path | str = stored.goal
    if stored.plan_file and (app.workspace / stored.plan_file).is_file():
        last = app.workspace / stored.plan_file
    try:
        usual = find_plan(app)
    except ConfigError:
        if last and (Path.cwd().resolve() == app.workspace or not stored.finished):
            return last
        raise
    is_newer = usual.stat().st_mtime > stored.started_at
    return usual if is_newer or not last else last


def _may_be_for(app: App, stored: State, plan_file: str, goal: str) -> bool:
    """A state whose file is gone may be that of a plan which has been moved."""
    if not stored.phases or (stored.plan_file, stored.goal) == (plan_file, goal):
        return True
    has_lost_its_file = not stored.goal and not (app.workspace / stored.plan_file).is_file()
    return has_lost_its_file and bool(plan_file)


async def _find_the_tip(repository: Repository, found: Standing) -> str:
    """The newest commit of the plan's branch, whose name is brought up to date if it has been renamed."""
    state = found.state
    tip = await repository.tip(state.branch) if state.branch and repository.exists else ""
    if state.own_branch and not tip and repository.exists:
        return await _follow_the_work(repository, found)
    return tip


async def _look_for_accepted_work(app: App, found: Standing, tip: str, was_finished: bool) -> None:
    state, repository = found.state, Repository(app.workspace)
    if state.own_branch and tip:
        ids = await repository.content_ids(tip)
        found.notices += await _reopen(state, repository, tip, lambda path: ids.get(path, ""))
    elif tip and (problem := await _on_another_branch(repository, state, tip)):
        found.wrong_branch = state.stopped = problem
        state.next = f"git switch {shlex.quote(state.branch)}"
    else:
        found.notices += await _reopen(state, repository, "HEAD", lambda path: id_of_file(app.workspace / path))
    if found.notices:
        state.stopped, state.next = " ".join(found.notices), ""
    # A plan that has grown since its branch was merged goes on from the user's checkout.
    has_grown = state.own_branch and was_finished and not state.finished and not found.notices
    if has_grown and (not tip or await repository.contains("HEAD", tip)):
        state.own_branch, state.branch, state.base, state.pins = False, "", "", []


async def _follow_the_work(repository: Repository, found: Standing) -> str:
    """The plan's branch is gone. Returns the tip of the one that it has become, as by a rename or a push."""
    state = found.state
    if not (last := _last_committed(state)):
        return ""
    # Once it is rebased or amended too, the renamed branch no longer holds the commit.
    refs = await repository.renamed_refs(state.branch, {last.commit, last.original_commit})
    refs += await repository.refs_with(last.commit)
    if f"refs/heads/{state.base_branch}" in refs:
        return ""  # it was merged
    if local := [ref.removeprefix("refs/heads/") for ref in refs if ref.startswith("refs/heads/")]:
        state.branch = local[0]
        return await repository.tip(state.branch)
    if refs and state.finished:
        return last.commit
    if not _is_in_the_files(repository, last) and await repository.commit_of(last.commit):
        restore = f"git branch {shlex.quote(state.branch)} {last.commit[:12]}"
        found.notices.append(f"Branch {state.branch} has been deleted. `{restore}` brings its work back.")
    return ""


def _last_committed(state: State) -> Progress | None:
    committed = [phase for phase in state.phases if phase.commit and phase.done]
    return max(committed, key=lambda phase: phase.accepted_at, default=None)


def _is_in_the_files(repository: Repository, phase: Progress) -> bool:
    """As it is after a squash or a cherry-pick, though its commit is not in the history."""
    files = phase.contents.items()
    return bool(files) and all(id_of_file(repository.root / path) == contents.after for path, contents in files)


async def _reopen(state: State, repository: Repository, head: str, id_now: Callable[[str], str]) -> list[str]:
    missing = missing_work(state, id_now)
    if missing and repository.exists and await repository.commit_of(head):
        ids = await repository.content_ids(head)
        missing = {n: paths for n, paths in missing.items() if not is_a_choice(state.phase(n), paths, id_now, ids)}
    return reopen_lost_phases(state, missing)


async def _on_another_branch(repository: Repository, state: State, tip: str) -> str | None:
    current, last = await repository.current_branch(), _last_committed(state)
    if current == state.branch or not last or _is_in_the_files(repository, last):
        return None
    if await repository.contains("HEAD", last.commit) or not await repository.contains(tip, last.commit):
        return None
    here = f"branch {current}" if current else "a detached HEAD"
    return (
        f"This plan's accepted phases are on branch {state.branch}, and {here} is checked out, which lacks them. "
        f"Run `git switch {shlex.quote(state.branch)}`, or merge that branch."
    )
