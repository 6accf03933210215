"""Choosing which of the files that git leaves behind go into a copy."""

import os
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from luxe_core import git

# What no gate needs: Luxe's records, editors' files, logs, reports, and caches that are tied to their folder.
_NEVER = (
    *(".luxe", ".claude", ".idea", ".vscode", ".DS_Store", "*.swp", "*.log", "*.pid"),
    *(".coverage", ".coverage.*", "htmlcov", ".nyc_output"),
    *("*.pyc", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".testmondata*"),
    ".eslintcache",
)
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


def is_python_environment(path: Path) -> bool:
    return any(os.path.exists(path / mark) for mark in _ENVIRONMENT_MARKS)


def is_environment(path: Path) -> bool:
    """Whether a folder holds installed libraries."""
    return path.name == "node_modules" or is_python_environment(path)


def is_cargo_target(path: Path) -> bool:
    return os.path.exists(path / ".rustc_info.json")


async def submodules(root: Path) -> dict[str, str]:
    """The commit of each submodule in a repository's index, by its path."""
    if not os.path.exists(root / ".gitmodules"):
        return {}
    entries = (line.partition("\t") for line in await ls_files(root, "--stage"))
    return {path: details.split()[1] for details, _, path in entries if details.startswith("160000 ")}


async def needed_entries(root: Path, empty_repository: Path) -> list[str]:
    """The ignored files and folders to bring, relative to `root`, and any environment that nobody has ignored."""
    env = None
    if not os.path.exists(root / ".git"):
        await git(root, "init", "--quiet", "--bare", str(empty_repository))
        env = {"GIT_DIR": str(empty_repository), "GIT_WORK_TREE": str(root)}
    untracked = ("--others", "--exclude-standard", "--directory")
    names = await ls_files(root, *untracked, "--ignored", env=env)
    names += [name for name in await ls_files(root, *untracked, env=env) if is_environment(root / name)]
    for path in await submodules(root):
        if os.path.exists(root / path / ".git"):
            names += [f"{path}/{name}" for name in await needed_entries(root / path, empty_repository)]
    paths = {PurePosixPath(name) for name in names}
    outermost = [path for path in paths if paths.isdisjoint(path.parents)]
    return sorted(str(path) for path in outermost if _is_needed(root, path))


def _is_needed(root: Path, path: PurePosixPath) -> bool:
    if not path.parts or any(fnmatchcase(part, pattern) for part in path.parts for pattern in _NEVER):
        return False
    # People keep their own worktrees in an ignored folder, such as .worktrees.
    folder = root / path
    return not (os.path.isfile(folder / ".git") or any(link.is_file() for link in folder.glob("*/.git")))


async def ls_files(root: Path, *arguments: str, env: dict[str, str] | None = None) -> list[str]:
    return os.fsdecode(await git(root, "ls-files", "-z", *arguments, env=env)).split("\0")[:-1]
