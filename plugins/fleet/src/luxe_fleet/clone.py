"""A repository's clone, and what travels through its remote: the branch, and a record of the loop's progress.

The record is a chain of commits under `refs/luxe/fleet/`, whose messages hold the progress. One atomic push moves both
refs, and none is ever forced. So the remote never has a phase's commit without knowing that the phase is done, and of
two machines that work on one repository, only the one that added to the chain last can push again.
"""

import json
import os
import re
import shutil
from pathlib import Path

from attrs import frozen

from luxe_core import GitError, LuxeError, git, refuse_newer_format
from luxe_core.checks import Handover

from .addresses import folder_name
from .large_files import LargeFiles
from .network import Courier, Remote, cause_of
from .records import VERSION
from .submodules import Submodules

_DECLINED = re.compile(r"declined|denied|deny|does not support|error: 403")
_SUBJECT = "Record the progress of a Luxe fleet"


class RemoteError(LuxeError):
    """The remote could not be read, or did not take a push. Another try may mend it."""


class Declined(RemoteError):
    """The remote's own rules forbid a push, so another try would fare no better."""


class Overtaken(RemoteError):
    """Another machine has taken the repository over."""


class BranchInTheWay(LuxeError):
    """The remote has a branch of the fleet's name that is somebody else's."""


@frozen
class Recorded:
    """What the newest commit of the chain says."""

    state: str
    cost: float


class Clone:
    """A clone in the folder `home`. `url` is its address with any credentials."""

    def __init__(self, home: Path, address: str, url: str, branch: str) -> None:
        self._home, self._address, self._branch = home, address, branch
        self._remote = Remote(home, address, url)
        self.folder = home / "clone" / folder_name(address)
        self._courier = Courier(self._remote, home / "courier.git", self.folder)
        self._large_files = LargeFiles(self.folder, self._courier)
        self._branch_ref = f"refs/heads/{branch}"
        self._record_ref = f"refs/luxe/fleet/{branch.removeprefix('luxe/')}"
        self._record = ""  # the newest commit of this clone's chain
        self._remote_record = self._remote_tip = ""  # as they were last seen

    @property
    def is_all_on_the_remote(self) -> bool:
        return bool(self._record) and self._record == self._remote_record

    def is_pushed(self, commit: str) -> bool:
        return bool(commit) and commit == self._remote_tip

    # Taking the work up

    async def bring_up_to_date(self) -> Recorded | None:
        """Clone or fetch. Returns the remote's record, if that knows something which this clone does not."""
        is_new = not self.folder.exists()
        try:
            await (self._clone() if is_new else self._update_default_branch())
            self._remote_record, self._remote_tip = await self._look_at_the_remote()
            refs = {self._record_ref: self._remote_record, self._branch_ref: self._remote_tip}
            if present := [ref for ref, commit in refs.items() if commit]:
                await self._courier.git("fetch", "--quiet", "--no-tags", "--", self._address, *present)
            if self._remote_tip:
                await self._large_files.download(self._remote_tip)
        except GitError as error:
            raise RemoteError(f"It cannot be {'cloned' if is_new else 'fetched'}: {cause_of(error)}") from None
        self._record, tip = await self._commit_of(self._record_ref), await self._commit_of(self._branch_ref)
        if self._remote_record and not await self._contains(self._record, self._remote_record):
            return await self._adopt_the_remotes_work(tip)
        if self._remote_tip and not tip and not self._remote_record:
            raise BranchInTheWay(f"It has a branch {self._branch} already, of other work. Name another with --branch.")
        if tip != self._remote_tip and await self._contains(self._remote_tip, tip):  # a person has added to it
            await self._in_clone("update-ref", self._branch_ref, self._remote_tip)
        return None

    async def _clone(self) -> None:
        """Under another name at first, so that half a clone is never taken for a whole one."""
        for left_over in (*self._home.glob("cloning-*"), self._courier.folder):
            shutil.rmtree(left_over, ignore_errors=True)
        draft = self._home / f"cloning-{os.urandom(4).hex()}"
        # With hard links, a write to the clone's objects would reach the original.
        options = ("--quiet", "--single-branch", "--no-hardlinks", "--origin=origin")
        await self._remote.git("clone", *options, "--", self._address, str(draft))
        if not await git(draft, "rev-parse", "--quiet", "--verify", "HEAD", ok=(0, 1)):
            shutil.rmtree(draft)
            raise LuxeError("It is empty, or the default branch that its HEAD names does not exist.")
        await self._remote.git(
            "clone", "--quiet", "--bare", "--shared", "--template=", str(draft), str(self._courier.folder)
        )
        self.folder.parent.mkdir(exist_ok=True)
        draft.rename(self.folder)

    async def fetch_submodules(self, *, is_trusted: bool) -> list[str]:
        """Returns a note on each that could not be had."""
        return await Submodules(self._remote, self.folder, self._home, is_trusted=is_trusted).fetch()

    async def _update_default_branch(self) -> None:
        """It may have gained a gate. What a person has changed in the clone stays."""
        await self._courier.git("fetch", "--quiet", "--no-tags", "--", self._address, "+HEAD:refs/default")
        newest = (await self._courier.git("rev-parse", "refs/default")).strip()
        if await self._in_clone("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)) != self._branch_ref:
            await self._in_clone("merge", "--quiet", "--ff-only", newest, ok=(0, 1, 128))

    async def _look_at_the_remote(self) -> tuple[str, str]:
        """The commits of its record and of its branch, each empty if it has none."""
        listing = await self._courier.git("ls-remote", "--", self._address, self._record_ref, self._branch_ref)
        commits = {ref: commit for commit, _, ref in (line.partition("\t") for line in listing.splitlines())}
        return commits.get(self._record_ref, ""), commits.get(self._branch_ref, "")

    async def _adopt_the_remotes_work(self, own_tip: str) -> Recorded:
        recorded = await self._read_record(self._remote_record)
        if own_tip:
            await self._in_clone("update-ref", f"refs/luxe/overtaken/{own_tip[:12]}", own_tip)
        if self._remote_tip:
            await self._in_clone("update-ref", self._branch_ref, self._remote_tip)
        elif own_tip:
            await self._in_clone("update-ref", "-d", self._branch_ref)
        self._record = self._remote_record
        return recorded

    async def _read_record(self, commit: str) -> Recorded:
        message = await self._in_clone("rev-list", "--max-count=1", "--format=%b", commit)
        try:
            data = json.loads(message.partition("\n")[2])
            refuse_newer_format(f"{self._record_ref} on the remote", data["version"], VERSION)
            return Recorded(data["state"], float(data["cost"]))
        except (ValueError, KeyError, TypeError):
            raise LuxeError(f"{self._record_ref} on the remote is not a fleet's record. Use --branch.") from None

    async def keep_record(self) -> None:
        """Only once the loop has taken the progress over, or after a crash the clone would seem to know it."""
        await self._in_clone("update-ref", self._record_ref, self._record)

    # Handing it on

    async def push(self, handover: Handover, cost: float) -> None:
        """Push the branch with its record, both or neither."""
        data = {"version": VERSION, "state": handover.state, "cost": cost, "nonce": os.urandom(8).hex()}
        parents = dict.fromkeys(filter(None, [self._record, handover.tip, *handover.drafts]))
        arguments = [word for parent in parents for word in ("-p", parent)]
        message = f"{_SUBJECT}\n\n{json.dumps(data)}\n".encode()
        self._record = await self._in_clone("commit-tree", "HEAD^{tree}", *arguments, stdin=message)
        await self.keep_record()
        await self._upload_large_files(self._record)
        branch = [f"{handover.tip}:{self._branch_ref}"] if handover.tip else []
        try:
            await self._push("--atomic", "--", self._address, f"{self._record}:{self._record_ref}", *branch)
        except RemoteError:
            if not await self._has_arrived_after_all():
                raise
        self._remote_record, self._remote_tip = self._record, handover.tip or self._remote_tip

    async def _has_arrived_after_all(self) -> bool:
        """A push can fail after the remote has taken it. Raises `Overtaken` if somebody else's is there."""
        try:
            record, _ = await self._look_at_the_remote()
        except GitError:
            return False
        if record and not await self._contains(self._record, record):
            raise Overtaken("Another run of this fleet has taken it over.")
        return record == self._record

    @property
    def has_a_record_on_the_remote(self) -> bool:
        return bool(self._remote_record)

    async def push_branch_alone(self, tip: str) -> None:
        """For a remote that takes no record. Then only this clone can go on with the work."""
        await self._upload_large_files(tip)
        await self._push("--", self._address, f"{tip}:{self._branch_ref}")
        self._remote_tip = tip

    async def _push(self, *arguments: str) -> None:
        try:
            await self._courier.git("push", "--quiet", "--no-follow-tags", "--no-signed", *arguments)
        except GitError as error:
            kind = Declined if _DECLINED.search(str(error)) else RemoteError
            raise kind(f"The push was refused: {cause_of(error)}") from None

    async def _upload_large_files(self, commit: str) -> None:
        delivered = ["HEAD", *filter(None, [self._remote_record, self._remote_tip])]
        try:
            await self._large_files.upload(commit, since=delivered)
        except GitError as error:
            raise RemoteError(f"Its Git LFS files could not be uploaded: {cause_of(error)}") from None

    # git

    async def _in_clone(self, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(await git(self.folder, *arguments, stdin=stdin, ok=ok)).strip()

    async def _commit_of(self, ref: str) -> str:
        return await self._in_clone("rev-parse", "--quiet", "--verify", ref, ok=(0, 1))

    async def _contains(self, head: str, commit: str) -> bool:
        return bool(head and commit) and await self._in_clone("merge-base", head, commit, ok=(0, 1, 128)) == commit
