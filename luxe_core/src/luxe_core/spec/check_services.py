"""The services behind a phase's checks.

Their values are in `luxe_core.checks` and `luxe_core.runners`, which are slow to import. The protocols stand apart, so
that a plugin can see which one is asked for without that cost.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from ..agent.session import Session
    from ..checks import AuthoredChange, FileChange, Review, Reviewer, ReviewRequest
    from ..runners import Recording, Report, Selection
    from .models import Model


class Snapshots(Protocol):
    """Service: the workspace's files at a moment, but for ignored and huge ones, outside the user's repository."""

    async def take(self) -> str:
        """A snapshot's id, which is the same for the same files. Raises `LuxeError` if it cannot be whole."""

    async def changes(self, before: str, after: str) -> list[FileChange]:
        """The files that differ between two snapshots."""

    async def diff(self, before: str, after: str, paths: Sequence[str] = ()) -> str:
        """A unified diff, of `paths` if any are given."""

    async def files(self, snapshot: str) -> list[str]:
        """The path of every file in a snapshot."""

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


class Authorship(Protocol):
    """Service: whose change each file holds, as undo works it out. It is kept on disk, so it survives a crash."""

    async def changes(self, before: str, after: str, since: float) -> list[AuthoredChange]:
        """The files that differ between two snapshots, and the ignored files that agents have changed.

        `since` is the `time.time()` at which `before` was taken. Dependencies, caches and build output are left out.
        """

    def recording(self, title: str) -> AbstractAsyncContextManager[None]:
        """Count what changes meanwhile as an agent's work, which can be undone. It is for programs outside a turn."""


class PlanFiles(Protocol):
    """Service: where plan mode writes."""

    @property
    def plan(self) -> Path | None:
        """The first plain file of `plan.files`, which need not exist yet."""


class Reviews(Protocol):
    """Service: the reviewer that the `reviewer` settings name."""

    @property
    def is_set_up(self) -> bool:
        """Whether the user has given the reviewer a model of its own."""

    def chosen(self) -> Reviewer:
        """Raises `ConfigError` if there is no such reviewer."""

    async def model(self, session: Session) -> Model:
        """The model that would review this session's work. Raises `ConfigError` if there is no such model."""

    async def review(self, request: ReviewRequest) -> Review:
        """Fit the request's unified diff to the reviewer's window, and ask. An error or a timeout is `none`."""


class TestRunner(Protocol):
    """Service: one test runner. Every plugin's are used."""

    name: str

    def command(self, project: Path, path: str = "", name: str = "") -> list[str] | None:
        """How to run this folder's tests (under `path`, named `name`); None if not this runner."""

    def read_output(self, output: str) -> Report | None:
        """None if this runner did not write `output`."""


class Recorder(Protocol):
    """Service: gets one outcome for each test from a command, also through a script, `make` or `npm test`."""

    def record(
        self, argv: Sequence[str], *, root: Path, cwd: Path, env: Mapping[str, str], junit: str, selection: Selection
    ) -> AbstractContextManager[Recording]:
        """`env` is all that the command would get. `junit` is a glob of the reports that it writes, or empty."""
