"""What the files in a git repository's own folder are for.

They are saved and restored like any others, so that undo works even when git no longer does. But git rewrites some
of them without changing anything, shares some with other worktrees, and needs some to agree with each other.
"""

import asyncio
import os
import re
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from luxe_core import LuxeError

from .store import Store
from .versions import Version


class Role(Enum):
    OBJECT = auto()  # named after its content, and never changed
    POSITION = auto()  # where the user stands: HEAD, the branches, the index, and any merge or rebase under way
    SETTING = auto()
    LOG = auto()  # only appended to
    TRANSIENT = auto()  # a lock or a draft, which must never come back
    BOOKKEEPING = auto()  # all the rest, such as what was last fetched


_ROLES = {
    Role.TRANSIENT: r".*\.lock|objects/.*/(tmp_|\.tmp-).*|lfs/(tmp|incomplete)/.*|gc\.pid",
    Role.OBJECT: r"objects/([0-9a-f]{2}/[0-9a-f]{38,62}|pack/pack-[0-9a-f]+\.\w+)|lfs/objects/../../[0-9a-f]{64}",
    Role.POSITION: r"HEAD|index|packed-refs|shallow|reftable/.*|(logs/)?refs/stash"
    r"|refs/(heads|tags|notes|replace|bisect|rewritten|worktree)/.*"
    r"|(MERGE|CHERRY_PICK|REVERT|REBASE|BISECT|SQUASH)_\w+|AUTO_MERGE|(rebase-merge|rebase-apply|sequencer)(/.*)?",
    Role.SETTING: r"config(\.worktree)?|hooks(/.*)?|info/(exclude|attributes|sparse-checkout)",
    Role.LOG: r"logs/.*",
}
_ANY_ROLE = re.compile("|".join(f"(?P<{role.name}>{pattern})" for role, pattern in _ROLES.items()))
# A submodule's name may have slashes, so its repository is told by what follows the name.
_IN_SUBMODULE = re.compile(
    r"(modules/.+?)/((?:objects|refs|logs|hooks|info|lfs|reftable|rebase-\w+|sequencer|worktrees)(?:/.*)?|[^/]+)"
)
_IN_WORKTREE = re.compile(r"(worktrees/[^/]+)/(.*)")
_SHARED_POSITIONS = ("refs/", "packed-refs", "shallow", "logs/refs/", "reftable/")


class GitFile(NamedTuple):
    """A file in a repository's folder."""

    repository: str  # the name of that folder
    part: str  # its name in there, or in the folder of its worktree
    worktree: str  # "worktrees/NAME", if it is a linked worktree's

    @property
    def is_branch(self) -> bool:
        return self.part.startswith("refs/heads/")

    @property
    def role(self) -> Role:
        match = _ANY_ROLE.fullmatch(self.part)
        return Role[match.lastgroup] if match and match.lastgroup else Role.BOOKKEEPING


class Repositories:
    """The repositories of one workspace: its own, which for a linked worktree lies outside it, and nested ones."""

    def __init__(self, store: Store) -> None:
        self._store, self._workspace = store, store.app.workspace
        self._index_listings: dict[str, bytes] = {}

    @cached_property
    def outside(self) -> str | None:
        """The folder of a linked worktree's repository."""
        main_checkout = self._store.app.current_workspace.main_checkout
        if main_checkout == self._workspace:
            return None
        return str(main_checkout / ".git" if (main_checkout / ".git").is_dir() else main_checkout)

    @cached_property
    def _own_worktree(self) -> str:
        with suppress(OSError):
            if self.outside:
                return "worktrees/" + os.path.basename((self._workspace / ".git").read_text().strip())
        return ""

    def find(self, name: str) -> GitFile | None:
        """None for a file of the project's."""
        if self.outside and name.startswith(f"{self.outside}/"):
            repository, part = self.outside, name.removeprefix(f"{self.outside}/")
        elif "/.git/" in f"/{name}":
            above, _, part = f"/{name}".partition("/.git/")
            repository = f"{above}/.git"[1:]
        else:
            return None
        if submodule := _IN_SUBMODULE.fullmatch(part):
            repository, part = f"{repository}/{submodule[1]}", submodule[2]
        if worktree := _IN_WORKTREE.fullmatch(part):
            return GitFile(repository, worktree[2], worktree[1])
        return GitFile(repository, part, "")

    def role_of(self, name: str) -> Role | None:
        file = self.find(name)
        return file.role if file else None

    def belongs_to_another_checkout(self, file: GitFile) -> bool:
        """Whether it is the HEAD, the index or the branch of another worktree, such as a loop's."""
        ours = self._our_worktree_in(file)
        if file.worktree:
            return file.worktree != ours
        if file.is_branch:
            folder = self._workspace / file.repository
            other_heads = {folder / "HEAD", *folder.glob("worktrees/*/HEAD")} - {folder / ours / "HEAD"}
            return any(_names_branch(head, file) for head in other_heads)
        return bool(ours) and file.role is Role.POSITION and not file.part.startswith(_SHARED_POSITIONS)

    def is_current_branch(self, name: str) -> bool:
        file = self.find(name)
        if not (file and file.is_branch):
            return False
        return _names_branch(self._workspace / file.repository / self._our_worktree_in(file) / "HEAD", file)

    def is_side_branch(self, name: str) -> bool:
        file = self.find(name)
        return file is not None and file.is_branch and not self.is_current_branch(name)

    def _our_worktree_in(self, file: GitFile) -> str:
        return self._own_worktree if file.repository == self.outside else ""

    def same(self, name: str, one: Version | None, other: Version | None) -> bool:
        """Whether two versions of a file mean the same. Even `git status` rewrites the index."""
        if one == other:
            return True
        file = self.find(name)
        if not (file and file.part == "index" and one and other and one.is_blob and other.is_blob):
            return False
        try:
            return self._index_listing(one.blob) == self._index_listing(other.blob)
        except LuxeError:
            return False

    def _index_listing(self, blob: str) -> bytes:
        if blob not in self._index_listings:
            with self._store.scratch_index() as index:
                index.write_bytes(self._store.load(blob))
                self._index_listings[blob] = asyncio.run(self._store.git("ls-files", "--stage", "-vz", index=index))
        return self._index_listings[blob]


def _names_branch(head: Path, branch: GitFile) -> bool:
    with suppress(OSError):
        return os.fsdecode(head.read_bytes()).strip() == f"ref: {branch.part}"
    return False
