"""Git's hooks: their names, where they are, and setting one aside."""

import os
import shlex
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from luxe_core import GitError, git

HOOK_NAMES = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg"),
    *("commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push", "pre-auto-gc"),
    *("post-rewrite", "sendemail-validate", "reference-transaction", "post-index-change"),
)


class Hook(NamedTuple):
    """A hook's file at one moment."""

    mode: int
    content: bytes  # of a symbolic link, its target


def read_hook(path: Path) -> Hook | None:
    with suppress(OSError):
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return Hook(mode, os.readlink(bytes(path)))
        if stat.S_ISREG(mode):
            return Hook(mode, path.read_bytes())
    return None


async def configured_folders(workspace: Path) -> list[Path]:
    """The folders that `core.hooksPath` names, which may be relative to the workspace."""
    with suppress(GitError):
        values = await git(workspace, "config", "--null", "--type=path", "--get-all", "core.hooksPath", ok=(0, 1))
        folders = [Path(name) for name in os.fsdecode(values).split("\0") if name not in ("", os.devnull)]
        # Husky's hooks, in `.husky/_`, run the scripts of the same names in `.husky`.
        return folders + [folder.parent for folder in folders if folder.name == "_"]
    return []


async def was_committed_before(workspace: Path, path: Path, moment: float) -> bool:
    """Whether a hook is as an earlier commit has it, so that it only came with a switch of branch or a pull."""
    with suppress(GitError, ValueError):
        name = f":(literal){path.relative_to(workspace)}"
        committed_at = int(await git(workspace, "log", "-1", "--format=%ct", "--", name))
        is_as_committed = not await git(workspace, "status", "--porcelain", "--ignored", "--", name)
        return is_as_committed and committed_at < int(moment)
    return False


def set_aside(path: Path, earlier: Hook | None, folder: Path) -> str:
    """Move a hook into a folder, and bring back the earlier one. Returns the command that undoes this."""
    folder.mkdir(parents=True, mode=0o700)
    kept = shutil.move(path, folder / path.name)
    if earlier and stat.S_ISLNK(earlier.mode):
        os.symlink(earlier.content, path)
    elif earlier:
        path.write_bytes(earlier.content)
        path.chmod(stat.S_IMODE(earlier.mode))
    return shlex.join(["mv", str(kept), str(path)])
