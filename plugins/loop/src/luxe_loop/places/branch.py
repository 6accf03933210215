"""Working on a branch of the run's own, with a worktree for each running phase. The user's checkout is left alone.

Worktrees are detached, and are used again from phase to phase. Work that is not yet accepted is also kept as a commit
under `refs/luxe/`, so a worktree can be cleared or lost without losing it.
"""

import os
import re
import shutil
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import count
from pathlib import Path

from luxe_core import App, ConfigError, LuxeError, explain, some_of

from ..checkpoints import DatedSnapshot, snapshots_of
from ..copies import Copies
from ..copies.ignored import is_environment
from ..copies.lending import documents_to_lend
from ..records.folder import loop_file
from ..records.lost_work import is_taken_away, missing_work
from ..records.state import Aside, Attempt, Progress, State
from .attention import about_left_out, ignored_sources
from .commits import changed_contents, commit_changes, commit_files, unfit_to_commit
from .place import CannotLand, Landing, Place
from .repository import Repository
from .stock import Stock, Stocktaker

_PREFIX = "luxe/"
_NAME_CHARS = 40


class OwnBranch(Place):
    """A branch that only the run moves, and the worktrees in which its phases are built."""

    commits = True

    def __init__(
        self, app: App, state: State, repository: Repository, stocktaker: Stocktaker, jobs: int, name: str | None
    ) -> None:
        super().__init__(app, state, repository, stocktaker)
        self._jobs, self._asked_name = jobs, name
        self._copies = app.shared(Copies)
        self._copies.programs = repository.programs.settings
        self._exits: dict[str, AsyncExitStack] = {}  # each closes one worktree
        self._open: dict[str, App] = {}  # by the worktree's name
        self._busy: set[str] = set()
        self._untouched: dict[str, str] = {}  # the commit of each worktree that has just been made
        self._made_before = set(state.worktrees)

    # The branch

    async def problems(self) -> list[str]:
        if problems := await self._copies.problems():
            return problems
        try:
            await self.repository.require_committer("--worktree")
            branch = await self.branch_name()
            await self._require_free(branch)
        except ConfigError as error:
            return [str(error)]
        except CannotLand as error:
            return [f"The run cannot start: {error}."]
        return [] if self.state.own_branch else await self._work_that_head_lacks()

    async def _work_that_head_lacks(self) -> list[str]:
        state = self.state
        ids = await self.repository.content_ids("HEAD") if any(phase.contents for phase in state.phases) else {}
        missing = missing_work(state, lambda path: ids.get(path, ""))
        if lacking := [one.name for one in state.phases if is_taken_away(one, missing.get(one.number, []))]:
            return [f"A worktree starts from HEAD, which lacks the accepted work of phase {lacking[0]}. Commit that."]
        if begun := [one.name for one in state.open_phases if one.aside or (one.attempt and one.files)]:
            return [
                f"Phase {begun[0]} has been begun in your checkout, and a worktree would lack that work. Go on "
                f"without --worktree and --jobs, or drop it with `luxe loop rewind {begun[0]}`."
            ]
        return []

    async def branch_name(self) -> str:
        """The plan's branch, or else a name that is free."""
        state, asked = self.state, self._asked_name
        if state.own_branch:
            if asked not in (None, state.branch):
                raise ConfigError(f"This plan is under way on branch {state.branch}. Start without --branch.")
            return state.branch
        taken = (await self.repository.ask("for-each-ref", "--format=%(refname:strip=2)", "refs/heads")).split("\n")
        if asked is not None:
            if asked.startswith("-") or not await self.repository.ask(
                "check-ref-format", "--normalize", f"refs/heads/{asked}", ok=(0, 1)
            ):
                raise ConfigError(f'"{asked}" cannot be the name of a branch.')
            if rival := _clash(asked, taken):
                raise ConfigError(f"Branch {rival} exists already. Give --branch a name that does not clash with it.")
            return asked
        if _PREFIX.rstrip("/") in taken:
            raise ConfigError("A branch named luxe exists, so git can make none under luxe/. Name one with --branch.")
        usual = self._usual_name()
        return next(name for name in (usual if n == 1 else f"{usual}-{n}" for n in count(1)) if not _clash(name, taken))

    def _usual_name(self) -> str:
        file = Path(self.state.plan_file)
        # Kiro gives every plan one title, and names the feature by its folder.
        name = file.parent.name if file.name == "tasks.md" else ""
        words = re.findall(r"[^\W_]+", (name or self.state.subject or file.stem).lower())
        return _PREFIX + ("-".join(words)[:_NAME_CHARS].rstrip("-") or "plan")

    async def _require_free(self, branch: str) -> None:
        if folder := await self.repository.checked_out_in(branch):
            raise CannotLand(
                f"branch {branch} is checked out in {folder}, and a commit would leave those files behind. "
                "Switch to another branch there"
            )

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[list[str]]:
        notices = await self._make_branch()
        notices += self._notice_deleted_worktrees(self.state.open_phases)
        try:
            yield notices
        finally:
            for name in list(self._open):
                await self._close_worktree(name)
        try:
            await self.tidy_up()
        except (LuxeError, OSError) as error:
            self.app.warn(f"The run's worktrees could not be removed: {explain(error)}")

    async def _make_branch(self) -> list[str]:
        state, repository, notices = self.state, self.repository, []
        if not state.own_branch:
            state.branch, state.own_branch, state.pins = await self.branch_name(), True, []
            for phase in state.phases:
                phase.attempt = None  # its snapshots are the checkout's
            if not self._asked_name and state.branch != self._usual_name():
                notices.append(f"Branch {self._usual_name()} exists already, so this run's is {state.branch}.")
        if not await repository.tip(state.branch):
            state.base, state.base_branch = await repository.commit_of("HEAD"), await repository.current_branch()
            self.save()  # first, or after a crash the branch would be taken for somebody else's
            await repository.move(state.branch, state.base, expected="")
        return notices

    async def borrow_documents(self, plan_text: str) -> None:
        """Choose the uncommitted documents that each worktree gets."""
        if self.repository.exists and await self.repository.commit_of("HEAD"):
            committed = await self.repository.content_ids("HEAD")
            self._copies.lent = documents_to_lend(self.app.workspace, self.state.plan_file, plan_text, committed)

    async def work_left_behind(self) -> list[str]:
        """Says so, if a new branch would lack some of what is in the checkout."""
        if self.state.own_branch:
            return []
        changed = [path for path, status in (await self.repository.uncommitted()).items() if status != "!!"]
        if names := list(filter(self._stays_behind, changed)):
            return [f"The run starts from HEAD, without your uncommitted changes to {some_of(names, 5)}."]
        return []

    def _stays_behind(self, path: str) -> bool:
        """An environment is brought along, even if git does not ignore it."""
        in_environment = any(is_environment(self.app.workspace / folder) for folder in Path(path).parents[:-1])
        return self.stocktaker.is_work(path) and not in_environment and path not in self._copies.lent

    async def tip(self) -> str:
        if not (tip := await self.repository.tip(self.state.branch)):
            raise CannotLand(f"branch {self.state.branch} has been deleted")
        return tip

    # The worktrees

    def is_lost(self, app: App) -> bool:
        return not (app.workspace / ".git").exists()

    def _notice_deleted_worktrees(self, phases: Iterable[Progress]) -> list[str]:
        notices = []
        for phase in phases:
            attempt = phase.attempt
            if attempt and not (self._copies.folder(attempt.worktree) / ".git").exists():
                phase.attempt = None
                if attempt.draft:
                    phase.aside = Aside(attempt.base, attempt.draft, phase.files)
                kept = "Its work is brought back as its last turn left it." if phase.aside else "It starts again."
                notices.append(f"The worktree of phase {phase.name} was deleted. {kept}")
        return notices

    def _holders(self) -> dict[str, Progress]:
        return {phase.attempt.worktree: phase for phase in self.state.open_phases if phase.attempt}

    def _choose_worktree(self, phase: Progress) -> str:
        """The phase's own, an empty one, a new one, or else one whose work has to be set aside."""
        if phase.attempt:
            return phase.attempt.worktree
        names, holders = self.state.worktrees, self._holders()
        idle = [name for name in names if name not in self._busy]
        if empty := [name for name in idle if name not in holders]:
            return empty[0]
        if len(names) >= self._jobs and (parked := [name for name in idle if holders[name].status == "parked"]):
            return parked[0]
        # Never a name that has been used, as a worktree that was let go may still hold work.
        names.append(f"{self.state.branch.removeprefix(_PREFIX).replace('/', '-')}-{os.urandom(3).hex()}")
        self.save()
        return names[-1]

    @asynccontextmanager
    async def workspace_for(self, phase: Progress) -> AsyncIterator[App]:
        name = self._choose_worktree(phase)
        self._busy.add(name)
        try:
            if name in self._open and self.is_lost(self._open[name]):
                await self._close_worktree(name)
                self._notice_deleted_worktrees(one for held, one in self._holders().items() if held == name)
            app = self._open.get(name) or await self._open_worktree(name)
            holder = self._holders().get(name)
            if holder and holder.attempt and holder.aside and holder.aside.step == "returning":
                holder.attempt = None  # a crash cut its merge short
            elif holder and holder.attempt and holder is not phase:
                await self.set_aside(app, holder, await self.stocktaker.take(app, holder.attempt))
            yield app
        finally:
            self._busy.discard(name)
            if name in self._open:
                self._bring_records_home(self._open[name])

    def _bring_records_home(self, app: App) -> None:
        """Such as the conversations, which are to outlast the worktree. The journal and the log are at home already."""
        for folder in (own.path for own in app.own_files if own.kind == "records"):
            for path in (app.workspace / folder).glob("[!.]*"):
                with suppress(OSError):
                    if path.is_file() and path.resolve() == path and not path.name.startswith("PROGRESS."):
                        home = self.app.current_workspace.private_path(folder.removeprefix(".luxe/"), path.name)
                        if not home.exists() or home.stat().st_mtime < path.stat().st_mtime:
                            shutil.copy2(path, home)

    async def _open_worktree(self, name: str) -> App:
        tip = await self.tip()
        exits = self._exits[name] = AsyncExitStack()
        workspace = await exits.enter_async_context(self._copies.worktree(name, start=tip))
        self._open[name] = self.app.within(workspace)
        if name not in self._made_before:
            self._untouched[name] = tip
        self._made_before.add(name)
        return self._open[name]

    async def _close_worktree(self, name: str) -> None:
        del self._open[name]
        await self._exits.pop(name).aclose()

    def _name_of(self, app: App) -> str:
        return next(name for name, one in self._open.items() if one is app)

    def _repository_of(self, app: App) -> Repository:
        return Repository(app.workspace, self.repository.programs)

    async def clear(self, app: App) -> str:
        name, tip = self._name_of(app), await self.tip()
        if self._untouched.pop(name, None) != tip:
            await self._copies.check_out(name, tip)
        return tip

    async def new_attempt(self, app: App, base: str, start: DatedSnapshot) -> Attempt:
        began, tree = start
        uncommitted = await self.uncommitted_in(self._repository_of(app))
        return Attempt(tree, began, tree, worktree=self._name_of(app), base=base, uncommitted=uncommitted)

    async def tidy_up(self) -> None:
        """Remove the worktrees that hold no open phase's work, and the refs that nothing needs."""
        state = self.state
        self.save()
        for name in [name for name in state.worktrees if name not in self._holders()]:
            await self._copies.discard(name)
            state.worktrees.remove(name)
        needed = {self._ref(phase.aside.after) for phase in state.phases if phase.aside}
        needed |= {self._ref(one.attempt.draft) for one in state.phases if one.attempt and not one.accepted_at}
        if stale := [ref for ref in state.pins if ref not in needed]:
            await self.repository.ask("update-ref", "--stdin", stdin="".join(f"delete {r}\n" for r in stale).encode())
            state.pins = [ref for ref in state.pins if ref in needed]

    # Keeping work that is not accepted

    def _ref(self, commit: str) -> str:
        return f"refs/luxe/{self.state.id}/{commit[:12]}"

    def _left_out_folder(self, phase: Progress) -> Path:
        return loop_file(self.app, "left-out") / self.state.id / f"phase-{phase.number}"

    def rescue(self, app: App, phase: Progress, paths: Collection[str]) -> Path | None:
        folder = self._left_out_folder(phase).with_suffix(".late")  # apart, as these must not come back with the work
        _copy_files(paths, app.workspace, folder)
        return folder if folder.exists() else None

    async def _commit(self, app: App, phase: Progress, stock: Stock, message: str) -> tuple[str, dict[str, str]]:
        """A commit of the work, and why each other file is not in it. Those files are copied to a safe place."""
        assert phase.attempt
        reasons = await unfit_to_commit(app, phase.attempt.start, stock.files) | ignored_sources(
            stock.ignored, stock.ignored_data
        )
        _copy_files(reasons, app.workspace, self._left_out_folder(phase))
        commit = await commit_files(
            self._repository_of(app),
            snapshots_of(app),
            parent=phase.attempt.base,
            start=phase.attempt.start,
            tree=stock.tree,
            files={path: status for path, status in stock.files.items() if path not in reasons},
            message=message,
        )
        return commit, reasons

    async def keep(self, app: App, phase: Progress, stock: Stock | None = None) -> None:
        attempt = phase.attempt
        assert attempt
        await snapshots_of(app).pin("loop-start", attempt.start)
        for name, snapshot in (("loop-judged-from", attempt.judged_from), ("loop-left", attempt.left)):
            await snapshots_of(app).pin(name, None if snapshot in ("", attempt.start) else snapshot)
        if stock:
            attempt.draft, _ = await self._commit(app, phase, stock, f"Unfinished work on phase {phase.name}")
            await self._keep_commit(attempt.draft)

    async def _keep_commit(self, commit: str) -> None:
        if commit and (ref := self._ref(commit)) not in self.state.pins:
            self.state.pins.append(ref)
            await self.repository.ask("update-ref", ref, commit)

    async def set_aside(self, app: App, phase: Progress, stock: Stock) -> None:
        attempt = phase.attempt
        assert attempt
        await self.keep(app, phase, stock)
        if stock.files:
            phase.aside = Aside(attempt.base, attempt.draft or attempt.base, stock.files)
        phase.attempt = None
        self.save()

    async def bring_back(self, app: App, phase: Progress) -> None:
        aside, attempt, repository = phase.aside, phase.attempt, self._repository_of(app)
        assert aside and attempt
        aside.step = "returning"
        self.save()
        for path in set(aside.files).intersection(self._copies.lent):
            if path in attempt.uncommitted:  # git would not put the agent's version in the place of a borrowed one
                (app.workspace / path).unlink(missing_ok=True)
        if aside.after != aside.before:
            await repository.run("cherry-pick", "--no-commit", "--no-rerere-autoupdate", aside.after, ok=(0, 1))
            unmerged = await repository.listing("ls-files", "--unmerged")
            attempt.conflicts = sorted({line.partition("\t")[2] for line in unmerged})
            await repository.run("reset", "--quiet")  # the agent is to see plain changes, with no merge to conclude
        if (left_out := self._left_out_folder(phase)).is_dir():
            shutil.copytree(left_out, app.workspace, symlinks=True, dirs_exist_ok=True)
        if attempt.base == aside.before:
            attempt.draft = aside.after
        phase.aside = None

    # Landing

    async def is_behind(self, attempt: Attempt) -> bool:
        return await self.tip() != attempt.base

    async def prepare_landing(self, app: App, phase: Progress, stock: Stock, message: str) -> Landing:
        assert phase.attempt
        commit, reasons = await self._commit(app, phase, stock, message)
        parent = phase.attempt.base
        where = f" They are in {self._left_out_folder(phase)}."
        return Landing(commit, parent, sorted(reasons), [sentence + where for sentence in about_left_out(reasons)])

    async def merged(self, landing: Landing, parent: str, message: str) -> str | None:
        """The same work as a commit on `parent`. It is None if they conflict, and empty if it adds nothing."""
        if parent == landing.parent:
            return landing.commit
        return await commit_changes(self.repository, parent, [(landing.parent, landing.commit)], message)

    async def show_merged(self, app: App, phase: Progress, landing: Landing, commit: str) -> None:
        """Set the phase's own work aside, and make the files those of a merged commit."""
        await self._keep_commit(landing.commit)
        phase.aside, phase.attempt = Aside(landing.parent, landing.commit, phase.files), None
        self.save()
        await self._copies.check_out(self._name_of(app), commit)

    async def land(self, phase: Progress, landing: Landing) -> None:
        if landing.commit:
            phase.contents = await changed_contents(self.repository, landing.parent, landing.commit)
            await self._require_free(self.state.branch)
        await super().land(phase, landing)


def _clash(name: str, taken: Iterable[str]) -> str | None:
    """git keeps a branch as a file, so `a` and `a/b` cannot both exist, nor on some disks `a` and `A`."""
    mine = f"{name.lower()}/"
    return next((one for one in taken if mine.startswith(f"{one.lower()}/") or one.lower().startswith(mine)), None)


def _copy_files(paths: Iterable[str], source: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    for path in paths:
        if os.path.lexists(source / path):
            (target / path).parent.mkdir(0o700, parents=True, exist_ok=True)
            shutil.copy2(source / path, target / path, follow_symlinks=False)
