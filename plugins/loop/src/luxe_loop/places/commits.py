"""Making commits from snapshots, so that a commit is the tree that was checked whatever is saved meanwhile.

Nothing here moves a branch, or touches the user's index or files.
"""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from luxe_core import App, GitError, git, is_secrets_file, write_file
from luxe_core.checks import Snapshots

from ..checkpoints import snapshots_of
from ..records.state import Contents, FileStatus
from .repository import Repository

_ATTRIBUTES = ".gitattributes"
_LARGEST_SEARCHED = 1_000_000


def nul_separated(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))


async def unfit_to_commit(app: App, start: str, files: Mapping[str, FileStatus]) -> dict[str, str]:
    """The files that no commit may hold, each with the reason. `start` is the snapshot before the work."""
    root, reasons = app.workspace, {}
    secret_lines = {name: lines for name in files if (lines := _lines_with_secrets(app, root / name))}
    earlier = await snapshots_of(app).read(start, list(secret_lines)) if secret_lines else {}
    for name, status in files.items():
        inner = next((folder for folder in Path(name).parents[:-1] if (root / folder / ".git").exists()), None)
        old_lines = earlier.get(name, b"").decode(errors="replace").splitlines()
        gains_a_secret = len(secret_lines.get(name, ())) > sum(app.mask(line) != line for line in old_lines)
        if inner:
            reasons[name] = f"they are in {inner}, which is a repository of its own"
        elif gains_a_secret or (status == "added" and is_secrets_file(name)):
            reasons[name] = "they may hold secrets"
    return reasons


def _lines_with_secrets(app: App, path: Path) -> list[str]:
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST_SEARCHED:
        return []
    text = path.read_text(errors="replace")
    return [line for line in text.splitlines() if app.mask(line) != line] if app.mask(text) != text else []


async def commit_files(
    repository: Repository,
    snapshots: Snapshots,
    *,
    parent: str,
    start: str,
    tree: str,
    files: Mapping[str, FileStatus],
    message: str,
    replaced: Mapping[str, bytes] | None = None,
) -> str:
    """A commit on top of `parent` with `files` as the snapshot `tree` has them, or nothing if that changes none.

    `start` is the snapshot before the work, and `replaced` holds contents to commit in place of the snapshot's.
    """
    if not files:
        return ""
    with tempfile.TemporaryDirectory() as scratch:
        stage = _Stage(repository, Path(scratch).resolve())
        await stage.open(parent)
        if present := [path for path, status in files.items() if status != "deleted"]:
            await snapshots.export(tree, stage.folder, present)
        for path, content in (replaced or {}).items():
            (stage.folder / path).write_bytes(content)
        rules = {str(folder / _ATTRIBUTES) for path in files for folder in Path(path).parents}
        rules = {path for path in rules if path in files or (repository.root / path).exists()}
        await stage.add(files, await snapshots.read(start, sorted(rules)) if rules else {})
        return await commit_tree(repository, await stage.git("write-tree"), parent, message)


async def commit_tree(repository: Repository, tree: str, parent: str, message: str) -> str:
    """Nothing if the parent has that very tree."""
    if parent and tree == await repository.ask("rev-parse", f"{parent}^{{tree}}"):
        return ""
    parents = ("-p", parent) if parent else ()
    text = f"{message.strip()}\n".replace("\0", "")
    return await repository.ask("commit-tree", tree, *parents, stdin=text.encode(errors="replace"))


class _Stage:
    """A folder and an index of Luxe's own, in which git cleans files as it would in the checkout."""

    def __init__(self, repository: Repository, scratch: Path) -> None:
        self._repository, self.folder = repository, scratch / "files"
        self._env = {"GIT_WORK_TREE": str(self.folder), "GIT_INDEX_FILE": str(scratch / "index")}
        self._programs: Mapping[str, str] = {}

    async def git(self, *arguments: str, stdin: bytes = b"") -> str:
        output = await git(self.folder, *arguments, env=self._env, stdin=stdin, programs=self._programs)
        return output.decode().strip()

    async def open(self, parent: str) -> None:
        git_folder = await self._repository.git_folder()
        self.folder.mkdir()
        (self.folder / ".git").symlink_to(git_folder)  # a filter may name a script in there
        # With GIT_DIR, `git` leaves it to us to turn off the repository's programs, and need not ask each time.
        self._env["GIT_DIR"], self._programs = str(git_folder), await self._repository.settings_for_now()
        await self.git("read-tree", parent or "--empty")

    async def add(self, files: Collection[str], earlier_rules: Mapping[str, bytes]) -> None:
        """The rules from before the work come last, so that no edit to them lets a file past its filter."""
        scripts = self._repository.programs.scripts
        stand_ins = [*earlier_rules, *scripts]
        held_back = self.folder.with_name("held-back")
        for name in stand_ins:
            if os.path.lexists(self.folder / name):
                os.renames(self.folder / name, held_back / name)
        for name, rules in earlier_rules.items():
            new = held_back / name
            write_file(self.folder / name, (new.read_bytes() if new.is_file() else b"") + b"\n" + rules)
        for name, (mode, content) in scripts.items():
            if not name.startswith(".git/"):
                write_file(self.folder / name, content)
                (self.folder / name).chmod(mode)
        await self._update([name for name in files if name not in stand_ins])
        if changed := [name for name in stand_ins if name in files]:
            for name in changed:
                (self.folder / name).unlink()
                if os.path.lexists(held_back / name):
                    shutil.move(held_back / name, self.folder / name)
            await self._update(changed)

    async def _update(self, paths: Collection[str]) -> None:
        gone = {path for path in paths if not os.path.lexists(self.folder / path) or _is_folder(self.folder / path)}
        if gone:
            await self.git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(gone))
        if present := sorted(set(paths) - gone):
            await self.git("update-index", "--add", "--replace", "-z", "--stdin", stdin=nul_separated(present))


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


async def changed_contents(repository: Repository, parent: str, commit: str) -> dict[str, Contents]:
    """What each file held before a commit and after it."""
    words = await repository.listing("diff-tree", "-r", "--no-renames", parent, commit)
    contents = {}
    for entry, path in zip(words[::2], words[1::2], strict=True):
        before, after = (name if name.strip("0") else "" for name in entry.split()[2:4])
        contents[path] = Contents(before, after)
    return contents


async def commit_changes(
    repository: Repository,
    parent: str,
    changes: Sequence[tuple[str, str]],
    message: str,
    *,
    except_in: Collection[str] = (),
) -> str | None:
    """A commit on top of `parent` that makes each change from one commit to another, but for the files `except_in`.

    It is None if they conflict, and empty if they change nothing.
    """
    with tempfile.TemporaryDirectory() as scratch:
        stage = _Stage(repository, Path(scratch).resolve())
        await stage.open(parent)
        for before, after in changes:
            patch = await git(
                repository.root,
                "diff-tree",
                "--no-ext-diff",
                "--no-textconv",
                "-p",
                "--binary",
                "--full-index",
                before,
                after,
                "--",
                *(f":(exclude,literal){path}" for path in except_in),
            )
            try:
                if patch:
                    await stage.git("apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch)
            except GitError:
                return None
        return await commit_tree(repository, await stage.git("write-tree"), parent, message)


async def refresh_index(repository: Repository, commit: str) -> None:
    """Bring the user's index up to date for the files of a commit that has just become HEAD, and for no others."""
    names = await repository.listing("diff-tree", "-r", "--root", "--no-commit-id", "--name-only", commit)
    if paths := [f":(literal){path}" for path in names]:
        listing = nul_separated(paths)
        await repository.run("reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=listing)
