"""Copies that are git worktrees, for the loop to work in. They outlast a run, and may hold the only copy of work."""

import asyncio
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from luxe_core import App, ConfigError, GitError, Workspace, git, in_thread, write_file

from .furnishing import Copy, forget_compiled_python
from .ignored import is_environment, ls_files
from .lending import lend
from .mirror import remove
from .outside import is_manifest
from .refreshing import note_what_was_brought, refresh
from .repositories import check_out_submodules, share_git_crypt_keys
from .trash import throw_away


def _registry_lock(app: App) -> asyncio.Lock:
    return asyncio.Lock()


class Worktree:
    """A copy that git knows. `programs` are the repository's filters, which run when its files are written."""

    def __init__(self, copy: Copy, programs: Mapping[str, str], lent: Sequence[str]) -> None:
        self.copy, self._programs, self._lent = copy, programs, lent
        # Each mark is made before its work begins and removed after it, so that a crash leaves it standing.
        self._unfinished = copy.home / "unfinished"
        self._needs_setup = copy.home / "needs-setup"

    async def prepare(self, start: str) -> None:
        """Make the worktree, or take the one that is there, with what the original has gained since."""
        copy = self.copy
        copy.home.mkdir(parents=True, exist_ok=True)
        await copy.look()
        if self._unfinished.exists():
            await self._discard()
        elif await self._is_intact():
            if await refresh(copy):
                self._needs_setup.touch()
                self._ignore_environments()
            return
        elif copy.root.exists():
            aside = copy.home.with_name(f"{copy.home.name}-set-aside-{time.strftime('%Y%m%d-%H%M%S')}")
            copy.root.rename(aside)
            copy.app.warn(f"git no longer knows the worktree {copy.root}. Its files are now in {aside}.")
        if last := await self._recorded_head():
            start = last
            copy.app.warn(f"The worktree {copy.root} was deleted. It is made again from its last commit, {last[:12]}.")
        try:
            await self._make(start)
        except Exception:
            with suppress(OSError, GitError):  # the mark has the next start try again
                await self._discard()
            raise

    async def _make(self, start: str) -> None:
        copy = self.copy
        self._unfinished.touch()
        self._needs_setup.touch()
        await self._unregister()
        await self._git_worktree("add", "--quiet", "--no-checkout", "--detach", str(copy.root), start)
        # The sources come last, so that they are newer than anything that was built from the original's.
        await copy.bring()
        await share_git_crypt_keys(copy.root)
        await git(copy.root, "reset", "--quiet", "--hard", programs=self._programs)
        await check_out_submodules(copy.original, copy.root)
        await copy.link_neighbours()
        self._ignore_environments()
        await self._refuse_exposed_files()
        lend(self._lent, copy.original, copy.root)
        await in_thread(lambda: note_what_was_brought(copy, copy.places))
        self._unfinished.unlink()

    def _ignore_environments(self) -> None:
        for entry in self.copy.entries:
            folder = self.copy.root / entry
            if is_environment(folder) and not folder.is_symlink() and not os.path.lexists(folder / ".gitignore"):
                write_file(folder / ".gitignore", "*\n")

    async def _refuse_exposed_files(self) -> None:
        untracked = ("--others", "--exclude-standard", "--directory", "--no-empty-directory")
        if exposed := await ls_files(self.copy.root, *untracked):
            raise ConfigError(
                f"Your checkout ignores {exposed[0]}, but the last commit's .gitignore does not, so a worktree "
                "would commit it. Commit your .gitignore first."
            )

    async def finish_setup(self, workspace: Workspace) -> None:
        if self._needs_setup.exists():
            await self.copy.run_setup(workspace)
            self._needs_setup.unlink()

    async def check_out(self, commit: str) -> None:
        """Make the files those of a commit, and leave what git ignores."""
        root = self.copy.root
        listing = await git(root, "diff", "--name-only", "-z", "--no-renames", commit, "--", programs=self._programs)
        changed = os.fsdecode(listing).split("\0")[:-1] + await ls_files(root, "--others", "--exclude-standard")
        if any(map(is_manifest, changed)):
            self._needs_setup.touch()
        await git(root, "checkout", "--quiet", "--force", "--detach", commit, programs=self._programs)
        await git(root, "clean", "--quiet", "--force", "-d", "--exclude=/.luxe")
        await check_out_submodules(self.copy.original, root)
        forget_compiled_python(root, changed)
        lend(self._lent, self.copy.original, root)

    async def remove(self) -> None:
        if self.copy.home.exists():
            throw_away(self.copy.app, self.copy.home)
        await self._unregister()

    async def _git_worktree(self, *arguments: str) -> bytes:
        """One at a time, since git fails on reading the record of a worktree that another git is still making."""
        async with self.copy.app.shared(_registry_lock):
            return await git(self.copy.original, "worktree", *arguments)

    async def _discard(self) -> None:
        if self.copy.home.exists():
            self._unfinished.touch()
        await in_thread(lambda: remove(self.copy.root))
        await in_thread(lambda: remove(self.copy.beside))
        await self._unregister()
        self._unfinished.unlink(missing_ok=True)

    async def _unregister(self) -> None:
        """Only this one: `git worktree prune` would also forget the user's own, on a disk that is not plugged in."""
        if await self._recorded_head() is not None:
            await self._git_worktree("remove", "--force", "--force", str(self.copy.root))

    async def _is_intact(self) -> bool:
        root = self.copy.root
        if not (root / ".git").is_file() or await self._recorded_head() is None:
            return False
        if not Path((root / ".git").read_text().removeprefix("gitdir:").strip()).exists():
            with suppress(GitError):  # the project's folder has been renamed
                await self._git_worktree("repair", str(root))
        return bool(await git(root, "rev-parse", "--verify", "--quiet", "HEAD", ok=(0, 1, 128)))

    async def _recorded_head(self) -> str | None:
        """The commit that git has down for this worktree: empty if it has none, and None if it knows no such one."""
        listing = os.fsdecode(await self._git_worktree("list", "--porcelain"))
        for record in listing.split("\n\n"):
            facts = dict(line.partition(" ")[::2] for line in record.splitlines())
            if facts.get("worktree") == str(self.copy.root):
                head = facts.get("HEAD", "")
                return head if head.strip("0") else ""
        return None
