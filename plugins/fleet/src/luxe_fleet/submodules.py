"""Filling in a clone's submodules.

`git submodule update` would obey the clone's configuration, which the agent can change. So each submodule is cloned
outside the workspace, and then moved into its place.
"""

import os
import posixpath
import re
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from attrs import frozen

from luxe_core import GitError, git

from .network import Remote, cause_of

# What comes before the path, in https://host/api.git or git@host:api.git. A local path has none.
_SERVER = re.compile(r"(?!file:)(?:[\w+.-]+://)?(?:[^/@?#]*@)?(?P<host>[^/:]+)(?::\d+(?=/)|:(?!//)|(?=/))")


@frozen
class _Submodule:
    folder: Path
    commit: str
    address: str


class Submodules:
    """Those of one clone. A repository names their hosts, so any but its own is reached only if it `is_trusted`."""

    def __init__(self, remote: Remote, clone: Path, scratch: Path, *, is_trusted: bool) -> None:
        self._remote, self._root, self._scratch, self._is_trusted = remote, clone.resolve(), scratch, is_trusted

    async def fetch(self) -> list[str]:
        """Fetch those that are missing or out of date, and theirs. Returns a note on each that could not be had."""
        return await self._fetch_those_of(self._root, self._remote.address)

    async def _fetch_those_of(self, folder: Path, address: str) -> list[str]:
        notes = []
        for submodule in await _listed_in(folder, address):
            if problem := await self._fill_in(submodule):
                notes.append(f"Its submodule {submodule.folder.relative_to(self._root)} was not fetched: {problem}")
            else:
                notes += await self._fetch_those_of(submodule.folder, submodule.address)
        return notes

    async def _fill_in(self, submodule: _Submodule) -> str | None:
        """Returns what stood in the way."""
        folder, host, own_host = submodule.folder, _host(submodule.address), _host(self._remote.address)
        if own_host and not host:
            return "it names a folder of this machine."
        if host != own_host and not self._is_trusted:
            return f"it is on another host, {host}. Pass --trust-project to fetch it."
        if os.path.realpath(folder) != str(folder):
            return "a link is in its place."
        try:
            if not await _is_checked_out(submodule):
                await self._clone(submodule)
        except GitError as error:
            return cause_of(error)
        return None

    async def _clone(self, submodule: _Submodule) -> None:
        with TemporaryDirectory(prefix="cloning-", dir=self._scratch) as scratch:
            draft, remote = Path(scratch, "submodule"), self._remote
            await remote.git("clone", "--quiet", "--no-checkout", "--no-hardlinks", "--", submodule.address, str(draft))
            inside = {"GIT_DIR": str(draft / ".git"), "GIT_WORK_TREE": str(draft)}
            if not await git(draft, "rev-parse", "--quiet", "--verify", f"{submodule.commit}^{{commit}}", ok=(0, 1)):
                # The commit is on no branch.
                await remote.git("fetch", "--quiet", "--", submodule.address, submodule.commit, env=inside)
            await remote.git("checkout", "--quiet", "--detach", submodule.commit, env=inside)
            if any(submodule.folder.glob("*")):  # an older checkout, which may hold a person's work
                submodule.folder.rename(mkdtemp(prefix=f"replaced-{submodule.folder.name}-", dir=self._scratch))
            submodule.folder.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(submodule.folder)


async def _is_checked_out(submodule: _Submodule) -> bool:
    if not (submodule.folder / ".git").exists():
        return False
    return (await git(submodule.folder, "rev-parse", "HEAD")).decode().strip() == submodule.commit


async def _listed_in(folder: Path, address: str) -> list[_Submodule]:
    if not (folder / ".gitmodules").exists():
        return []
    listing = os.fsdecode(await git(folder, "config", "-z", "--blob", "HEAD:.gitmodules", "--list", ok=(0, 1, 128)))
    settings = {key: value for key, _, value in (entry.partition("\n") for entry in listing.split("\0"))}
    urls = {
        settings[key].rstrip("/"): settings.get(f"{name}.url")
        for key in settings
        if (name := key.removesuffix(".path")) != key and settings.get(f"{name}.update") != "none"
    }
    found = []
    for entry in os.fsdecode(await git(folder, "ls-tree", "-r", "-d", "-z", "HEAD")).split("\0")[:-1]:
        facts, _, path = entry.partition("\t")
        _, kind, commit = facts.split()
        if kind == "commit" and (url := urls.get(path)):
            found.append(_Submodule(folder / path, commit, _resolved(url, address)))
    return found


def _resolved(url: str, parent: str) -> str:
    """A submodule's URL may be relative to that of its repository, as in ../library.git."""
    if not url.startswith(("./", "../")):
        return url
    server = match[0] if (match := _SERVER.match(parent)) else ""
    return server + posixpath.normpath(f"{parent.removeprefix(server)}/{url}")


def _host(address: str) -> str:
    """Empty for a folder of this machine."""
    server = _SERVER.match(address)
    return server["host"].lower() if server and ":" in server[0] else ""
