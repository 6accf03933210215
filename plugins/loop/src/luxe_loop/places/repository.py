"""The questions that the loop asks git, and the branches that it moves."""

import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from luxe_core import ConfigError, GitError, LuxeError, git, repository_programs

_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


@frozen
class _Identity:
    """What a rebase keeps of a commit."""

    authored: str  # when, and by whom
    subject: str


class Programs:
    """A repository's own filters and merge drivers, such as git-crypt's, as they were when a run began.

    They run outside the sandbox, so nothing that an agent has set up or rewritten since may run.
    """

    def __init__(self, root: Path, settings: Mapping[str, str]) -> None:
        self.settings = dict(settings)
        self.scripts: dict[str, tuple[int, bytes]] = {}  # the mode and content of each file that they name
        for key, command in settings.items():
            if key.endswith((".clean", ".process")) and command:
                # git would otherwise answer a filter's failure by committing the plain text.
                self.settings[f"{key.rpartition('.')[0]}.required"] = "true"
            with suppress(ValueError):
                for path in (Path(os.path.normpath(root / word)) for word in shlex.split(command)):
                    if path.is_relative_to(root) and os.path.isfile(path):
                        self.scripts[str(path.relative_to(root))] = path.stat().st_mode, path.read_bytes()
        for key in [key for key in self.settings if key.endswith(".required")]:
            name = key.removesuffix("required")
            if f"{name}process" not in settings:  # a filter that is required must work both ways
                self.settings.setdefault(f"{name}smudge", "cat")
                self.settings.setdefault(f"{name}clean", "cat")

    def check_scripts(self, root: Path) -> None:
        for name, (_, content) in self.scripts.items():
            if (root / name).is_file() and (root / name).read_bytes() != content:
                raise LuxeError(f"{name} is one of git's filters here, and has changed during the run. Look at it")


class Repository:
    """A checkout or a worktree. Its own filters run only if it is given `programs`."""

    def __init__(self, root: Path, programs: Programs | None = None) -> None:
        self.root, self.programs = root, programs or Programs(root, {})

    @classmethod
    async def with_programs(cls, root: Path) -> "Repository":
        settings = await repository_programs(root) if (root / ".git").exists() else {}
        return cls(root, Programs(root, settings))

    @property
    def exists(self) -> bool:
        return (self.root / ".git").exists()

    async def settings_for_now(self) -> dict[str, str]:
        """What turns off each program that the repository has now, and turns on those that it had at the start."""
        now = dict.fromkeys(await repository_programs(self.root), "")
        return now | self.programs.settings

    async def run(self, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        self.programs.check_scripts(self.root)
        return await git(self.root, *arguments, stdin=stdin, ok=ok, programs=self.programs.settings)

    async def ask(self, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        """Run a command that reads none of the working files, and return its one answer."""
        return os.fsdecode(await git(self.root, *arguments, stdin=stdin, ok=ok)).strip()

    async def listing(self, command: str, *arguments: str) -> list[str]:
        """Like `ask`, for a command that lists files. Each entry comes whole, whatever spaces its name has."""
        return os.fsdecode(await git(self.root, command, "-z", *arguments)).split("\0")[:-1]

    async def commit_of(self, name: str) -> str:
        """The commit that a name stands for, or nothing."""
        return await self.ask("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}", ok=(0, 1))

    async def tip(self, branch: str) -> str:
        return await self.commit_of(f"refs/heads/{branch}")

    async def current_branch(self) -> str:
        """Nothing if HEAD is detached."""
        return (await self.ask("symbolic-ref", "--quiet", "HEAD", ok=(0, 1))).removeprefix("refs/heads/")

    async def contains(self, head: str, commit: str) -> bool:
        try:
            await self.ask("merge-base", "--is-ancestor", commit, head)
        except GitError:
            return False
        return True

    async def lacking(self, commits: Sequence[str], *tips: str) -> set[str]:
        """Those of the commits that none of `tips` has. git may have pruned them altogether."""
        known = await self.ask("rev-list", "--ignore-missing", "--no-walk", *commits, "--")
        elsewhere = await self.ask("rev-list", "--ignore-missing", *commits, "--not", *tips, "--")
        return set(commits) - (set(known.split()) - set(elsewhere.split()))

    async def rewritten(self, commits: Sequence[str], tip: str) -> dict[str, str]:
        """For each of these commits that a rebase or an amendment has replaced, the one that `tip` has in its place."""
        if not commits or not (gone := await self._identities(*commits, f"^{tip}")):
            return {}
        arrived = await self._identities(tip, *(f"^{commit}" for commit in commits if commit in gone))
        replaced = {}
        for old in (commit for commit in commits if commit in gone):
            found = [new for new in arrived if arrived[new] == gone[old]]
            if not found:  # it may have been reworded
                as_old = [new for new in arrived if arrived[new].authored == gone[old].authored]
                found = [new for new in as_old if await self._patch_id(new) == await self._patch_id(old)]
            if len(found) == 1:
                replaced[old] = found[0]
        return replaced

    async def _identities(self, *revisions: str) -> dict[str, _Identity]:
        listing = await self.ask("rev-list", "--ignore-missing", "--format=%H%x00%at %ae%x00%s", *revisions, "--")
        rows = (line.split("\0", 2) for line in listing.split("\n")[1::2])
        return {commit: _Identity(authored, subject) for commit, authored, subject in rows}

    async def _patch_id(self, commit: str) -> str:
        """It is the same for two commits that add and remove the same lines."""
        patch = await git(self.root, "diff-tree", "--no-ext-diff", "--no-textconv", "--root", "-p", "-U0", commit)
        return (await self.ask("patch-id", "--stable", stdin=patch)).partition(" ")[0]

    async def git_folder(self) -> Path:
        dot_git = self.root / ".git"
        return dot_git if dot_git.is_dir() else Path(await self.ask("rev-parse", "--absolute-git-dir"))

    async def operation_under_way(self) -> str | None:
        """Such as "merge" or "rebase"."""
        folder = await self.git_folder()
        return next((name for file, name in _OPERATIONS.items() if (folder / file).exists()), None)

    async def refs_with(self, commit: str) -> list[str]:
        """The branches, local and remote, that hold a commit, with those that end nearest to it first."""
        query = ("--format=%(refname)", "--sort=committerdate", "--contains", commit, "refs/heads", "refs/remotes")
        return (await self.ask("for-each-ref", *query, ok=(0, 129))).splitlines()

    async def renamed_refs(self, branch: str, commits: Collection[str]) -> list[str]:
        """What `branch` is called now, by the reflog. One of `commits` tells it from other branches of that name."""
        log = await self.ask("log", "-g", "--branches", "--no-show-signature", "--format=%H %gD %gs", "--")
        had_a_commit, had_the_name = set(), set()
        for commit, entry, subject in (line.split(" ", 2) for line in log.split("\n") if line.count(" ") > 1):
            ref = f"refs/heads/{entry.rpartition('@{')[0].removeprefix('refs/heads/')}"
            if commit in commits:
                had_a_commit.add(ref)
            if subject.startswith(f"Branch: renamed refs/heads/{branch} to "):
                had_the_name.add(ref)
        return sorted(had_a_commit & had_the_name)

    async def checked_out_in(self, branch: str) -> str:
        """The folder in which a branch is checked out, or nothing."""
        return await self.ask("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")

    async def move(self, branch: str, commit: str, *, expected: str) -> None:
        """Raises `GitError` unless the branch is at `expected`. An empty one means that it does not exist."""
        await self.ask("update-ref", "-m", "luxe loop", f"refs/heads/{branch}", commit, expected)

    async def uncommitted(self) -> dict[str, str]:
        """git's two-letter status of each file that is not as committed, and of what it ignores."""
        if not self.exists:
            return {}
        listing = await self.run("status", "--porcelain", "-z", "-uall", "--no-renames", "--ignored=matching")
        return {line[3:]: line[:2] for line in os.fsdecode(listing).split("\0")[:-1]}

    async def content_ids(self, commit: str) -> dict[str, str]:
        """The id of each file's content in a commit."""
        lines = await self.listing("ls-tree", "-r", commit)
        return {path: entry.split()[2] for entry, _, path in (line.partition("\t") for line in lines)}

    async def read(self, commit: str, paths: Sequence[str]) -> dict[str, bytes]:
        """The content of those of `paths` that a commit has."""
        present = await self.listing("ls-tree", "--name-only", commit, "--", *paths)
        return {path: await git(self.root, "cat-file", "blob", f"{commit}:{path}") for path in present}

    async def recent_subjects(self, commit: str) -> list[str]:
        """The first lines of the latest commit messages, to show the repository's style. A bot's show only its own."""
        listing = await self.ask("rev-list", "--no-merges", "--max-count=60", "--format=%an%x00%s", commit, ok=(0, 128))
        commits = [line.partition("\0") for line in listing.split("\n")[1::2]]
        by_people = [subject for author, _, subject in commits if not author.endswith(("[bot]", " Bot"))]
        return (by_people or [subject for _, _, subject in commits])[:6]

    async def require_committer(self, flag: str) -> None:
        if not self.exists:
            raise ConfigError(f"{flag} needs a git repository. Run `git init` first.")
        try:
            await self.ask("var", "GIT_COMMITTER_IDENT")
        except GitError:
            raise ConfigError(f"{flag} needs a name to commit under. Set git's user.name and user.email.") from None
