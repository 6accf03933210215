"""Watches the files that run code or grant rights later. They lie in the workspace, so no sandbox can shield them.

A git hook or a dangerous git setting that the agent's programs leave behind is set aside, since git would run it
outside the sandbox at the user's next command. Any other change to these files gets a warning.
"""

import os
import re
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from luxe_core import App, GitError, Notice, Session, explain, git
from luxe_guard import git_hooks, git_settings
from luxe_guard.git_hooks import HOOK_NAMES, Hook

# Everyday commands such as `git push -u` write these, and they name no program.
_ROUTINE_SETTINGS = re.compile(rb'^(\[branch "[^"\n]*"\]|\t(remote|merge) = [\w./-]+)\n', re.M)
_GIT_SETTINGS_FILES = ("config", "config.worktree")
_SUBMODULES = ("modules/*/HEAD", "modules/*/*/HEAD", "modules/*/*/*/HEAD")  # a name may have slashes
_NESTED_REPOSITORIES = ("*/.git/HEAD", "*/*/.git/HEAD")  # to search deeper would take too long
_MOMENTS_SECS = 0.01

_Stamps = dict[str, tuple[int, ...]]


class Watch:
    """One workspace's watch. It looks before and after each call that changes anything, and when a turn ends."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._callers: set[Session] = set()  # whose call is running
        self._program_has_started = False  # since the last look, perhaps outside a call, as a gate's does
        self._turn_is_under_way = False
        self._job_was_running = False  # at the last look
        self._set_aside_before: set[str] = set()

        # What the last look found
        self._looked_at = 0.0
        self._stamps: _Stamps | None = None
        self._git_folder = app.workspace / ".git"
        self._hook_folders: list[str] = []
        self._hooks: dict[str, Hook | None] = {}
        self._git_settings: dict[str, bytes] = {}
        app.exits.push_async_callback(self._look, None)

    def program_starts(self) -> None:
        self._program_has_started = True

    async def before_call(self, session: Session) -> None:
        if self._stamps is None:
            await self._take_stock()
        elif self._is_due_for_a_look() and (message := await self._look(session)):
            session.note(message)
        self._callers.add(session)
        self._turn_is_under_way = True

    def _is_due_for_a_look(self) -> bool:
        """Within moments of the last one, no person can have changed anything."""
        return self._program_has_started or time.time() - self._looked_at > _MOMENTS_SECS

    async def after_call(self, session: Session) -> str | None:
        """What to tell the agent, if anything."""
        message = await self._look(session)
        self._callers.discard(session)
        return message and f"Warning: {message}\nThe user has been told."

    async def after_turn(self, session: Session) -> None:
        await self._look(session)
        self._callers.discard(session)
        if not session.parent:
            self._turn_is_under_way = False

    async def before_closing(self) -> None:
        """Background jobs are ended next, and what they do as they end is found when the workspace closes."""
        await self._look(None)
        self._program_has_started = self._job_was_running

    async def _look(self, session: Session | None) -> str | None:
        """Deal with what has changed since the last look. Returns what the user was told."""
        before = self._stamps
        if before is None:
            return None
        now = self._stamp()
        message = None
        if now != before:
            changed = sorted(path for path in {*before, *now} if before.get(path) != now.get(path))
            message = await self._deal_with(changed)
            await self._take_stock()
        self._looked_at, self._program_has_started, self._job_was_running = time.time(), False, self._app.runner.busy
        if message and session:
            session.emit(Notice(message, "warning"))
        elif message:
            self._app.warn(message)
        return message

    async def _deal_with(self, changed: list[str]) -> str | None:
        sentences, only_changed = [], []
        for path in changed:
            name = path.removeprefix(f"{self._app.workspace}/")
            author = self._author(path)
            if author == "user":
                continue
            try:
                commands = await self._set_aside(path) if author == "agent" else []
            except (OSError, GitError) as error:
                sentences.append(f"{name} was changed, and could not be set aside ({explain(error)}), so check it.")
                continue
            if commands:
                self._set_aside_before.add(path)
                sentences.append(
                    f"A change to {name} was set aside, since git would act on it outside the sandbox. "
                    f"If you want it, run this in your own terminal: {' && '.join(commands)}"
                )
            elif not self._is_routine(path):
                only_changed.append(name)
        if only_changed:
            sentences.append(
                f"Changed while the agent's commands ran: {', '.join(only_changed)}. "
                "Git or Luxe will act on this outside the sandbox, so check it."
            )
        return "\n".join(sentences) or None

    def _author(self, path: str) -> Literal["agent", "user", "either"]:
        app = self._app
        watches = [self, *(watch_of(app.within(workspace)) for workspace in app.workspaces)]  # worktrees share hooks
        if any(watch._callers or watch._program_has_started for watch in watches):
            return "agent"
        job_may_have_run = self._job_was_running or app.runner.busy
        user_may_have_put_it_back = path in self._set_aside_before
        if not job_may_have_run or user_may_have_put_it_back:
            return "user"
        return "agent" if self._turn_is_under_way else "either"

    async def _set_aside(self, path: str) -> list[str]:
        """The commands that put a change back, if it had to be set aside."""
        file = Path(path)
        if path in self._git_settings:
            return await git_settings.take_back(file, self._git_settings[path]) if file.is_file() else []
        earlier = self._hooks.get(path)
        if not self._is_hook(path) or git_hooks.read_hook(file) in (None, earlier):
            return []
        if await git_hooks.was_committed_before(self._app.workspace, file, self._looked_at):
            return []
        folder = self._app.current_workspace.repository_state_dir / "set-aside" / str(time.time_ns())
        return [git_hooks.set_aside(file, earlier, folder)]

    def _is_routine(self, path: str) -> bool:
        if hook := self._hooks.get(path):  # `npm install` writes Husky's again, just as they were
            return not os.path.islink(path) and git_hooks.read_hook(Path(path)) == hook
        if path not in self._git_settings:
            return False
        earlier, now = self._git_settings[path], _content(path)
        is_new_repository = not earlier
        return is_new_repository or _ROUTINE_SETTINGS.sub(b"", earlier) == _ROUTINE_SETTINGS.sub(b"", now)

    async def _take_stock(self) -> None:
        """Accept the files as they are now."""
        workspace = self._app.workspace
        own_git_folder = workspace / ".git"
        if own_git_folder.is_file():
            with suppress(GitError):
                answer = await git(workspace, "rev-parse", "--git-common-dir", "--git-dir")
                self._git_folder, own_git_folder = (workspace / line for line in os.fsdecode(answer).splitlines())
        inner = [head for pattern in _SUBMODULES for head in self._git_folder.glob(pattern)]
        inner += [head for pattern in _NESTED_REPOSITORIES for head in workspace.glob(pattern)]
        repositories = [self._git_folder, *(head.parent for head in inner if (head.parent / "objects").is_dir())]
        configured = await git_hooks.configured_folders(workspace)
        if self._is_a_loops_worktree():  # its files are work for a branch, and nobody runs git among them
            configured = [folder for folder in configured if folder.is_absolute()]
        folders = [*(repository / "hooks" for repository in repositories), *(workspace / one for one in configured)]
        self._hook_folders = [os.path.normpath(folder) for folder in folders]
        files = [str(folder / name) for folder in (*repositories, own_git_folder) for name in _GIT_SETTINGS_FILES]
        self._git_settings = {path: _content(path) for path in files}
        self._stamps, self._looked_at = self._stamp(), time.time()
        self._hooks = {path: git_hooks.read_hook(Path(path)) for path in self._stamps if self._is_hook(path)}

    def _is_hook(self, path: str) -> bool:
        folder, name = os.path.split(path)
        return folder in self._hook_folders and _may_run(folder, name)

    def _is_a_loops_worktree(self) -> bool:
        main_checkout = self._app.current_workspace.main_checkout
        return main_checkout != self._app.workspace and any(one.root == main_checkout for one in self._app.workspaces)

    def _stamp(self) -> _Stamps:
        app = self._app
        paths = [*self._git_settings, f"{self._git_folder}/commondir", f"{app.config_dir}/config.json"]
        paths += [f"{app.workspace}/{own.path}" for own in app.own_files if own.kind == "settings"]
        if os.path.isfile(pointer := f"{app.workspace}/.git"):  # it names the repository, and so the hooks
            paths.append(pointer)
        for folder in self._hook_folders:
            with suppress(OSError):
                paths += [f"{folder}/{name}" for name in os.listdir(folder) if _may_run(folder, name)]
        return {path: stamp for path in paths if (stamp := _stamp_of_target(path))}


def watch_of(app: App) -> Watch:
    return app.shared(Watch)


def _may_run(folder: str, name: str) -> bool:
    """A hook, or in a folder that is only for hooks, a file that one may use."""
    is_only_for_hooks = folder.endswith(("hooks", "/.husky/_"))
    return name in HOOK_NAMES or (is_only_for_hooks and not name.endswith((".sample", ".md", ".gitignore")))


def _stamp_of_target(path: str) -> tuple[int, ...] | None:
    """Of what a link leads to, or of the link itself while that is missing. None if there is no such file."""
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode) and os.path.exists(path):
            status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size, status.st_mode


def _content(path: str) -> bytes:
    with suppress(OSError):
        if os.path.isfile(path):
            return Path(path).read_bytes()
    return b""
