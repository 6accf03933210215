"""What gates, reviewers and snapshots are made of. A module of its own, so that only their users pay to import it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from attrs import Factory, frozen

from .basics.data import Json

if TYPE_CHECKING:
    from .agent.session import Session
    from .spec.models import Model
    from .system.workspace import Workspace

__all__ = [
    "AuthoredChange",
    "Authorship",
    "Changes",
    "FileChange",
    "Gate",
    "GateResult",
    "GateRun",
    "Phase",
    "PlanFiles",
    "Review",
    "ReviewRequest",
    "Reviewer",
    "Reviews",
    "Snapshots",
    "WorkingCopies",
]


@frozen
class FileChange:
    """`path` is relative to the workspace, with forward slashes. A rename is a deletion and an addition."""

    path: str
    status: Literal["added", "changed", "deleted"]


class Snapshots(Protocol):
    """Service: the workspace's files at a moment, but for ignored and huge ones, outside the user's repository."""

    async def take(self) -> str:
        """A snapshot's id, which is the same for the same files. Raises `LuxeError` if it cannot be whole."""

    async def changes(self, before: str, after: str) -> list[FileChange]: ...

    async def diff(self, before: str, after: str, paths: Sequence[str] = ()) -> str:
        """A unified diff, of `paths` if any are given."""

    async def files(self, snapshot: str) -> list[str]: ...

    async def read(self, snapshot: str, paths: Sequence[str]) -> dict[str, bytes]:
        """The content of those of `paths` that the snapshot has."""

    async def export(self, snapshot: str, folder: Path, paths: Sequence[str] = ()) -> None:
        """Check a snapshot out in another folder: all of it, or only `paths` if any are given."""

    async def restore(self, snapshot: str, paths: Sequence[str]) -> None:
        """Make these files in the workspace what they were, deleting those that were not there."""

    async def graft(self, base: str, other: str, paths: Sequence[str]) -> str:
        """A snapshot like `base`, but with these files as `other` has them, or lacks them."""

    async def pin(self, name: str, snapshot: str | None) -> None:
        """Keep a snapshot from being pruned, or with None release the name."""


@frozen
class AuthoredChange:
    """A changed file, and whose change it holds."""

    path: str  # relative to the workspace, with forward slashes
    status: Literal["added", "changed", "deleted"]
    # `agent`: an agent's tool wrote it, or it changed while a command ran. `other`: it changed at any other time, so
    # a person or a background program did it. `both`: it holds changes of each kind.
    author: Literal["agent", "other", "both"]
    ignored: bool = False  # git ignores it, so it is in no snapshot
    restorable: bool = True  # an undo can bring back what it held


class Authorship(Protocol):
    """Service: whose change each file holds, as undo works it out. It is kept on disk, so it survives a crash."""

    async def changes(self, before: str, after: str, since: float) -> list[AuthoredChange]:
        """The files that differ between two snapshots, and the ignored files that agents have changed.

        `since` is the `time.time()` at which `before` was taken. Dependencies, caches and build output are left out.
        """

    def recording(self, title: str) -> AbstractAsyncContextManager[None]:
        """Count what changes meanwhile as an agent's work, which can be undone. It is for programs outside a turn."""


class WorkingCopies(Protocol):
    """Service: copies of the workspace, in which commands run the copy's code and cannot change the original."""

    def replay(self, snapshot: str) -> AbstractAsyncContextManager[Workspace]:
        """Open a copy that holds a snapshot's files, and the ignored files that commands need, such as `.venv`.

        Run programs with its `runner`. Copies are used again, so only the first is slow, and several may be open at
        once. Raises `LuxeError` if the copy cannot be sound.
        """

    def repoint(self, text: str) -> str:
        """If this workspace is a copy, make the original's paths in a word of a command lead here."""


class PlanFiles(Protocol):
    """Service: where plan mode writes."""

    @property
    def plan(self) -> Path | None:
        """The first plain file of `plan.files`, which need not exist yet."""


@frozen
class Changes:
    """The work to judge: from the snapshot `before` to the snapshot `after`."""

    snapshots: Snapshots
    before: str
    after: str
    files: Sequence[FileChange]


@frozen
class Phase:
    """A section of the frozen plan, heading included."""

    number: int
    title: str
    text: str
    label: str = ""  # as the plan names it, such as "2a". Then `number` is its position.
    after: tuple[int, ...] = ()  # the numbers of the phases that it waits for
    ticked: bool = False  # the plan says that it is done already
    removes_tests: tuple[str, ...] = ()  # globs of the tests that it may remove
    changes_tests: tuple[str, ...] = ()  # globs of the tests that may expect something else


@frozen
class GateResult:
    """`error` means that the gate could not run, which pauses the loop; `skip` that it had nothing to check.

    `findings` go to the agent, and `notes` only to the report. `output` is shown to the reviewer. `data` is
    for later gates, and for this one's baseline. A `disputable` failure that the agent claims past goes to
    the reviewer for a ruling.
    """

    status: Literal["pass", "fail", "error", "skip"]
    findings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    output: str = ""
    data: Json = Factory(dict)
    disputable: bool = False


@frozen
class GateRun:
    """What a gate gets. Run programs with `session.app.runner`, and read settings with `session.settings`.

    `earlier` holds the results of the gates before this one. `baselines` holds each gate's result from the
    phase's start, and is empty while those are being taken.
    """

    session: Session
    phase: Phase
    changes: Changes
    earlier: Mapping[str, GateResult] = Factory(dict)
    baselines: Mapping[str, GateResult] = Factory(dict)


@frozen
class Gate:
    """A check on a phase. One that raises or times out never passes.

    `baseline` runs before any work on the phase. `describe` says, for the banner, what the gate will
    check, or None if it is not set up and is to be left out.
    """

    name: str
    check: Callable[[GateRun], Awaitable[GateResult]]
    baseline: Callable[[GateRun], Awaitable[GateResult]] | None = None
    describe: Callable[[Session], str | None] = lambda session: ""


@frozen
class ReviewRequest:
    """What a reviewer gets. `session` is the one to bill: pass it as `parent`, and read nothing from it.

    `task` is the phase's text, or what to look at hardest. `diff` is ready to show. `disputed` holds gate
    findings to rule on, and `earlier` the findings of earlier rounds.
    """

    session: Session
    task: str
    diff: str
    output: str = ""
    disputed: tuple[str, ...] = ()
    earlier: tuple[str, ...] = ()
    model: str | None = None
    thinking: str | None = None


@frozen
class Review:
    """`none` is no verdict, and never counts as approval; its findings say why."""

    verdict: Literal["approve", "fix", "none"]
    findings: tuple[str, ...] = ()


@frozen
class Reviewer:
    name: str
    review: Callable[[ReviewRequest], Awaitable[Review]]


class Reviews(Protocol):
    """Service: the reviewer that the `reviewer` settings name. `chosen` and `model` raise `ConfigError`."""

    def chosen(self) -> Reviewer: ...

    async def model(self, session: Session) -> Model: ...

    async def review(
        self,
        session: Session,
        task: str,
        diff: str,
        *,
        output: str,
        disputed: tuple[str, ...],
        earlier: tuple[str, ...],
    ) -> Review:
        """Fit a unified diff to the reviewer's window, and ask. An error or a timeout is the verdict `none`."""
