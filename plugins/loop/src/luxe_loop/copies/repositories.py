"""The git repositories inside a copy. They read the original's objects, and can write nothing there."""

import os
from pathlib import Path

from luxe_core import ConfigError, GitError, git

from .ignored import submodules
from .mirror import remove


async def borrow_history(original: Path, folder: Path) -> None:
    """Give a folder a repository with the original's commits and tags, and leave its files as they are."""
    draft = folder / ".luxe-clone"
    remove(draft)
    clone = ("--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin", str(original), str(draft))
    await git(folder, "clone", *clone, env={"GIT_ALLOW_PROTOCOL": "file"})
    (draft / ".git").rename(folder / ".git")
    draft.rmdir()
    await git(folder, "remote", "remove", "origin")  # so that no push can reach the original


async def share_git_crypt_keys(root: Path) -> None:
    """git-crypt looks for its keys among a worktree's own git files, where there are none."""
    folders = await git(root, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
    own, common = (Path(folder, "git-crypt") for folder in os.fsdecode(folders).splitlines())
    if common.exists() and not os.path.lexists(own):
        own.symlink_to(os.path.relpath(common, own.parent))


async def check_out_submodules(original: Path, root: Path) -> None:
    """Fill in each submodule that the original has, at the commit that the copy records, without the network."""
    for path, commit in (await submodules(root)).items():
        if not os.path.exists(original / path / ".git"):
            continue
        if not os.path.exists(root / path / ".git"):
            (root / path).mkdir(parents=True, exist_ok=True)
            await borrow_history(original / path, root / path)
        try:
            await git(root / path, "checkout", "--quiet", "--force", "--detach", commit)
        except GitError:
            raise ConfigError(
                f"The submodule {path} lacks commit {commit[:12]}. Run `git submodule update` in {original}."
            ) from None
        await check_out_submodules(original / path, root / path)
