"""The services behind the loop and a phase's checks.

Their values are in `luxe_core.checks`, `luxe_core.runners` and `luxe_core.runs`, which are slow to import. The
protocols stand apart, so that a plugin can see which one is asked for without that cost.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from ..agent.session import Session
    from ..checks import AuthoredChange, FileChange, Review, Reviewer, ReviewRequest
    from ..runners import Recording, Report, Selection
    from ..runs import ReportSection, RunRequest, RunView, Starter
    from .events import Event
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

    async def put_back(self, before: str, after: str, since: float) -> list[str]:
        """The files that agents changed and someone else then put back, so that they are alike in both snapshots."""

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

    @property
    def instruction_files(self) -> Sequence[str]:
        """The project's files that may hold `ReviewRequest.instructions`. The first that exists does."""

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


class PackageManagers(Protocol):
    """Service: tells which package manager a project uses."""

    def for_javascript(self, project: Path) -> str:
        """The program that runs the scripts in this folder's `package.json`."""


class Recorder(Protocol):
    """Service: gets one outcome for each test from a command, also through a script, `make` or `npm test`."""

    def record(
        self, argv: Sequence[str], *, root: Path, cwd: Path, env: Mapping[str, str], junit: str, selection: Selection
    ) -> AbstractContextManager[Recording]:
        """`env` is all that the command would get. `junit` is a glob of the reports that it writes, or empty."""


class CheckFinder(Protocol):
    """Service: finds the commands that could check each phase, for a project that has named none."""

    def find(self) -> list[list[str]]:
        """The project's test, lint and type commands, each a program and its arguments."""

    async def objection(self, command: list[str]) -> str | None:
        """Run one of them once, as a gate would. Returns why it is of no use as a gate, if it is not."""

    def adopt(self, commands: list[list[str]]) -> None:
        """On the user's word, make these the project's gate, and trust it."""


class Runs(Protocol):
    """Service: the workspace's run of the loop, which has a process of its own and outlives whoever starts it.

    Phases are named by their numbers. What cannot be done raises `LuxeError`, with words to show.
    """

    @property
    def has_news(self) -> bool:
        """Whether a run is going, or has ended since `mark_seen`. It is quick enough to ask at every start."""

    def mark_seen(self) -> None:
        """A person has been shown how the run ended."""

    async def start(self, request: RunRequest, starter: Starter) -> bool:
        """Ask what is still open, such as where to work, and return once the run has begun. False if called off."""

    def follow(self) -> AsyncGenerator[RunView]:
        """The run as it is now, and again whenever it changes, through later starts too. Waiting costs no CPU."""

    def activity(self, phase: int) -> AsyncGenerator[Sequence[Event]]:
        """A phase's recent events, and then new ones as they come. Its checks appear as `Notice` and `Card`."""

    async def report(self) -> Sequence[ReportSection]:
        """What needs attention first, then each phase. The table of phases is left out, as `RunView` has it."""

    async def diff(self, phase: int) -> str:
        """A phase's work as a unified diff, whether or not it is accepted."""

    def tell(self, text: str, phase: int | None = None) -> None:
        """Give a message to one phase's agent, or to all. It answers a parked phase, and waits for a run if need be."""

    def pause(self, wanted: bool = True) -> None:
        """Have the run end after its current step, or take that back."""

    def stop(self) -> None:
        """End the run at once. Its work stays."""

    async def accept(self, phase: int) -> None:
        """Between runs, take a phase as it is, unverified."""


class RunScreen(Protocol):
    """Service: a frontend that can show a run."""

    async def watch(self) -> RunView | None:
        """Take the terminal, and show the run until the user leaves. Returns it as it was last seen."""

    def offer(self, session: Session, plan: Path) -> bool:
        """Have the session's user start a run of this plan. False if the session is not on this screen."""
