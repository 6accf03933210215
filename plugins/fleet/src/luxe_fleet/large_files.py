"""Carrying Git LFS files to and from the remote. git leaves that to hooks and filters, which Luxe does not run."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from luxe_core import git

from .network import Courier

_NEW_POINTER = re.compile(r"^\+oid sha256:([0-9a-f]{64})$", re.MULTILINE)  # in a diff
_FILES_AT_ONCE = 1000  # so many ids fit on a command line


class LargeFiles:
    """Those of one clone."""

    def __init__(self, clone: Path, courier: Courier) -> None:
        self._clone, self._courier = clone, courier
        self._store = clone / ".git/lfs"

    async def upload(self, commit: str, *, since: Sequence[str]) -> None:
        """Those that are new `since` some commits. Without them the remote would get only the pointers."""
        objects = self._store / "objects"
        if not objects.is_dir():
            return
        options = ("--format=", "--text", "-m", "--unified=0", "-G^oid sha256:")
        diff = await git(self._clone, "log", *options, commit, "--not", *since)
        named = set(_NEW_POINTER.findall(diff.decode(errors="replace")))
        ids = sorted(oid for oid in named if (objects / oid[:2] / oid[2:4] / oid).exists())
        for start in range(0, len(ids), _FILES_AT_ONCE):
            await self._lfs("push", "--object-id", "fleet", *ids[start : start + _FILES_AT_ONCE])

    async def download(self, commit: str) -> None:
        """Those that another machine added. The loop's checkouts have no credentials to get them with."""
        uses_lfs = await git(self._clone, "grep", "-l", "filter=lfs", commit, "--", "*.gitattributes", ok=(0, 1))
        if uses_lfs and (await git(self._clone, "config", "filter.lfs.smudge", ok=(0, 1))).strip():
            await self._lfs("fetch", "fleet", commit)

    async def _lfs(self, *arguments: str) -> None:
        # A link, since the setting lfs.storage would hold for a remote folder too, which would then get nothing.
        self._store.mkdir(exist_ok=True)
        if not (link := self._courier.folder / "lfs").is_symlink():
            shutil.rmtree(link, ignore_errors=True)
            link.symlink_to(self._store)
        await self._courier.git("lfs", *arguments, settings={"remote.fleet.url": self._courier.remote.address})
