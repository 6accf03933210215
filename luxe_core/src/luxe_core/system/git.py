"""Luxe's own git calls. They run unconfined, so they run no program that a repository names."""

import asyncio
import atexit
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from ..basics.errors import ConfigError, LuxeError
from ..basics.text import one_line
from .threads import in_thread

_SETTINGS = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "color.ui": "false",
    "log.showSignature": "false",
    "commit.gpgSign": "false",
    "diff.ignoreSubmodules": "dirty",  # looking inside one would use its own configuration
    "diff.submodule": "short",
    "status.submoduleSummary": "false",
    "submodule.recurse": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    **dict.fromkeys(("gpg.program", "gpg.openpgp.program", "gpg.x509.program", "gpg.ssh.program"), "false"),
}
_FLAGS = {
    **dict.fromkeys(("diff", "log", "show"), ("--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty")),
    **dict.fromkeys(("blame", "grep"), ("--no-textconv",)),
    "status": ("--ignore-submodules=dirty",),
}
_RUN_NO_FILTERS = frozenset(
    {"config", "grep", "version", "init", "var", "ls-files", "ls-tree", "commit-tree"}
    | {"rev-parse", "rev-list", "merge-base", "symbolic-ref", "update-ref", "for-each-ref", "diff-tree", "clean"}
)
_SUBMODULE_MODE = "160000 "
_KEPT_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH", "GIT_AUTHOR_", "GIT_COMMITTER_")
_running: set["subprocess.Popen[bytes]"] = set()


class GitError(LuxeError):
    """git ran and failed."""


async def git(
    cwd: Path,
    command: str,
    *arguments: str,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    ok: Sequence[int] = (0,),
    limit: int | None = None,
    programs: Mapping[str, str] | None = None,
) -> bytes:
    """Return git's output, or raise `GitError` on an exit code outside `ok`.

    With `limit`, git is stopped once it has written that many bytes. `programs` are settings from an earlier
    `repository_programs`: those do run, as they were then.
    """
    settings = dict(_SETTINGS)
    is_luxes_own_repository = "GIT_DIR" in (env or {})
    if command not in _RUN_NO_FILTERS and not is_luxes_own_repository:
        settings |= dict.fromkeys(await repository_programs(cwd, env), "")
    settings |= programs or {}
    variables = _environment(settings) | dict(env or {})
    argv = ["git", "--no-pager", command, *_FLAGS.get(command, ()), *arguments]
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            argv, cwd=cwd, env=variables, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
    except FileNotFoundError as error:
        if error.filename == "git":
            raise ConfigError("Luxe needs the git program. Install it.") from None
        raise

    def collect() -> tuple[bytes, bytes]:
        if limit is None:
            return process.communicate(stdin)
        head = process.stdout.read(limit) if process.stdout else b""
        if len(head) == limit:
            process.terminate()
        return head, process.communicate()[1]

    _running.add(process)
    try:
        output, errors = await in_thread(collect)
    except asyncio.CancelledError:
        _stop(process)
        raise
    finally:
        _running.discard(process)
    was_stopped_at_limit = len(output) == limit
    if process.returncode not in ok and not was_stopped_at_limit:
        raise GitError(f"git {command}: {one_line(errors.decode(errors='replace'), 400)}")
    return output


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """End git and what it has started. It is not a kill, so git removes its lock files."""
    if process.returncode is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGTERM)


@atexit.register
def _stop_all() -> None:
    """A call that was made in a thread is cancelled by nobody, and ctrl+c does not reach git's own session."""
    for process in _running.copy():
        _stop(process)


def first_commit(root: Path) -> str:
    """The commit that a repository's history starts with, which all its clones share. Empty if there is none."""
    argv = ["git", "rev-list", "--first-parent", "--max-parents=0", "HEAD"]
    with suppress(OSError):
        return subprocess.run(
            argv, cwd=root, env=_environment(_SETTINGS), capture_output=True, text=True
        ).stdout.strip()
    return ""


async def repository_programs(cwd: Path, env: Mapping[str, str] | None = None) -> dict[str, str]:
    """The settings of the filters and merge drivers in a repository's own configuration, such as git-crypt's.

    `git` turns these off, since an agent could have written them. The user's global ones are left alone.
    """
    query = ("-z", "--show-scope", "--get-regexp", r"^(filter\.|merge\..*\.driver$)")
    words = os.fsdecode(await git(cwd, "config", *query, env=env, ok=(0, 1))).split("\0")
    programs = {}
    for scope, entry in zip(words[::2], words[1::2], strict=False):
        key, has_value, value = entry.partition("\n")
        if scope in ("local", "worktree"):
            programs[key] = value if has_value else "true"
    return programs


def _environment(settings: Mapping[str, str]) -> dict[str, str]:
    """Luxe's environment without the variables that would point git elsewhere, and with these settings."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
    }
    variables |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "", "GIT_CONFIG_COUNT": str(len(settings))}
    for index, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables


async def list_files(folder: Path, cache_dir: Path) -> list[str]:
    """The files below a folder that git does not ignore, relative to it. It need not be in a repository."""
    arguments = ("ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard")
    try:
        listing = await git(folder, *arguments)
    except GitError:  # not a repository, so git is lent an empty one
        empty = cache_dir / "empty.git"
        if not (empty / "HEAD").exists():
            await git(folder, "init", "--quiet", "--bare", str(empty))
        listing = await git(folder, *arguments, env={"GIT_DIR": str(empty), "GIT_WORK_TREE": str(folder)})
    names: list[str] = []
    for line in os.fsdecode(listing).split("\0")[:-1]:
        # An untracked file is "? NAME", and a tracked one "TAG MODE OBJECT STAGE\tNAME".
        name = line[2:] if line[0] == "?" else line.partition("\t")[2]
        if name == "./":
            continue
        is_nested_repository = name.endswith("/")
        is_submodule = line.startswith(_SUBMODULE_MODE, 2) and _has_repository(folder / name)
        if is_nested_repository or is_submodule:  # git names these, not the files in them
            names += [f"{name.rstrip('/')}/{inner}" for inner in await list_files(folder / name, cache_dir)]
        else:
            names.append(name)
    return list(dict.fromkeys(names))  # a file in conflict is listed once for each side


def _has_repository(folder: Path) -> bool:
    return not folder.is_symlink() and os.path.exists(folder / ".git")
