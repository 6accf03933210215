"""The way in: a workspace's copies, where they are kept, and the service that other plugins use."""

import glob
import itertools
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from luxe_core import App, ConfigError, Workspace, git, in_thread, list_files, read_json, try_to_lock, write_file

from ..checkpoints import snapshots_of
from ..settings import Redirection
from .furnishing import Copy
from .mirror import remove
from .outside import path_dependencies
from .replays import Replay
from .trash import throw_away
from .worktrees import Worktree


class Copies:
    """The copies of one workspace. Get it with `app.shared(Copies)`."""

    def __init__(self, app: App) -> None:
        self._app = app
        # Not in the cache folder, which commands may write and people clear, nor among Luxe's guarded records.
        # Its name is kept with the state, as a worktree must stay where it is when the project is renamed.
        self._name_file = app.current_workspace.state_dir / "copies-folder"
        name = self._name_file.read_text("utf-8").strip() if self._name_file.exists() else ""
        self._home = app.data_dir / "copies" / (name or self._name_file.parent.name)
        # The repository's filters, such as git-crypt's, as `repository_programs` gave them before any agent worked.
        self.programs: Mapping[str, str] = {}
        self.lent: Sequence[str] = ()  # the uncommitted documents that each worktree gets
        self.say: Callable[[str], None] = app.warn  # that a set-up command is taking long
        self._open: dict[str, tuple[Worktree, Workspace]] = {}
        self._idle: list[Replay] = []

    def _copy(self, home: Path) -> Copy:
        return Copy(self._app, home, self.say)

    def repoint(self, text: str) -> str:
        return self._app.shared(Redirection).repoint(text)

    async def problems(self) -> list[str]:
        """Why no worktree of this workspace could be sound. Making one can still fail, with `ConfigError`."""
        root = self._app.workspace
        if not (root / ".git").exists():
            return [f"A worktree needs a git repository, and {root} has none. Run `git init`, and commit."]
        if not await git(root, "rev-parse", "--verify", "--quiet", "HEAD", ok=(0, 1)):
            return ["A worktree starts from the last commit, and this branch has none yet. Commit your files first."]
        return await self._paths_that_lead_astray()

    async def _paths_that_lead_astray(self) -> list[str]:
        root, problems = self._app.workspace, []
        if self._home.is_relative_to(root):
            problems.append(
                f"Working copies are kept in {self._home}, which is inside the project. "
                "Set XDG_DATA_HOME to a folder outside it."
            )
        names = await list_files(root, self._app.cache_dir)
        for name in names:
            link = f"{root}/{name}"
            if os.path.islink(link) and os.path.isabs(os.readlink(link)) and Path(link).resolve().is_relative_to(root):
                problems.append(
                    f"{name} is a link to {os.readlink(link)}, so in a working copy it would lead back to your "
                    "checkout. Make it a relative link."
                )
        problems += [
            f"{manifest} depends on {folder} by a relative path, which a working copy cannot follow that far. "
            "Move it beside the project, or name it by an absolute path."
            for folder, manifest in path_dependencies(root, names).items()
            if not folder.is_relative_to(root.parent)
        ]
        return problems

    def _make_private_folder(self) -> None:
        """The project's own folder may be closed to other users, so its copies are."""
        self._home.parent.mkdir(mode=0o700, parents=True, exist_ok=True)

    # Worktrees

    def _worktree(self, name: str) -> Worktree:
        return Worktree(self._copy(self._home / name.replace("/", "-")), self.programs, self.lent)

    def folder(self, name: str) -> Path:
        """Where the worktree of this name has, or would have, its files."""
        return self._worktree(name).copy.root

    @asynccontextmanager
    async def worktree(self, name: str, *, start: str) -> AsyncIterator[Workspace]:
        """Open a worktree: a new one detached at `start`, or the one that exists as it is. Leaving keeps it."""
        worktree = self._worktree(name)
        with worktree.copy.explaining_failures():
            self._make_private_folder()
            write_file(self._name_file, self._home.name)
            await worktree.prepare(start)
        async with worktree.copy.opened() as workspace:
            await worktree.finish_setup(workspace)
            self._open[name] = worktree, workspace
            try:
                yield workspace
            finally:
                del self._open[name]

    async def check_out(self, name: str, commit: str) -> None:
        """Detach a worktree at a commit. Changes to its files are discarded, and what git ignores stays."""
        worktree, workspace = self._open.get(name) or (self._worktree(name), None)
        await worktree.check_out(commit)
        if workspace:
            await worktree.finish_setup(workspace)

    async def discard(self, name: str) -> None:
        """Remove a worktree whatever its files are. It is for a caller that has put all their work in commits."""
        await self._worktree(name).remove()
        await self._forget_snapshots(name)

    async def _forget_snapshots(self, name: str) -> None:
        """The folders in a worktree's state are of no use without it. A file there may be a log, and stays."""
        for state in self._states_within(self.folder(name)):
            logs = [path for path in state.iterdir() if path.is_file() and path.name != "workspace.json"]
            for folder in [path for path in state.iterdir() if path.is_dir()] if logs else [state]:
                await in_thread(partial(remove, folder))

    async def discard_all(self) -> None:
        """Delete every copy and its snapshots, for a caller that is about to delete the repository too."""
        for folder in (*self._states_within(self._home), self._home):
            await in_thread(partial(remove, folder))

    def _states_within(self, folder: Path) -> list[Path]:
        # A copy's folder is named as the original's is, and so its state's name begins alike.
        same_name = f"{glob.escape(self._app.state_dir.name.rpartition('-')[0])}-*/workspace.json"
        records = self._app.state_dir.parent.glob(same_name)
        return [file.parent for file in records if Path(read_json(file).get("root", "")).is_relative_to(folder)]

    # Replays

    @asynccontextmanager
    async def replay(self, snapshot: str) -> AsyncIterator[Workspace]:
        replay = self._idle.pop() if self._idle else await self._new_replay()
        try:
            with replay.copy.explaining_failures():
                await replay.show(snapshot)
            async with replay.copy.opened() as workspace:
                await replay.finish_setup(workspace)
                yield workspace
        finally:
            self._idle.append(replay)

    async def _new_replay(self) -> Replay:
        snapshots = snapshots_of(self._app)
        if problems := await self._paths_that_lead_astray():
            raise ConfigError(problems[0])
        with self._copy(self._home).explaining_failures():
            self._make_private_folder()
            home = self._claim_folder()
            await in_thread(lambda: remove(home))  # what a process that was killed left there
            home.mkdir()

        def clear_away() -> None:
            with suppress(OSError):
                throw_away(self._app, home)

        self._app.exits.callback(clear_away)
        return Replay(self._copy(home), snapshots)

    def _claim_folder(self) -> Path:
        """The first folder for a replay that no process is using. It is held until the workspace closes."""
        (replays := self._home.with_name("replays")).mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            lock = (replays / f"{number}.lock").open("w")
            if try_to_lock(lock):
                self._app.exits.enter_context(lock)
                break
            lock.close()
        return replays / str(number)
