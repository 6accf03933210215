"""Services: protocols through which one plugin uses another without importing it. See `App.service`."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from ..basics.data import Json
from ..basics.values import frozen
from .events import Record
from .messages import UserMessage
from .models import Endpoint, Model

if TYPE_CHECKING:
    from ..agent.session import Session
    from ..checks import Handover
    from ..system.process import Process
    from ..system.workspace import Workspace


@frozen
class SessionInfo:
    """A stored session. `updated` is in seconds since the epoch, and `title` is its first prompt."""

    id: str
    updated: float
    title: str
    name: str = ""  # that the user gave it


class SessionStore(Protocol):
    """Service: stored sessions."""

    def recent(self) -> Iterable[SessionInfo]:
        """This workspace's sessions, newest first, without the children of other sessions."""

    def load(self, session_id: str) -> Iterable[Record]:
        """A session's records, in order, less those rewound. Raises `ConfigError` if it is missing or in use."""


class SessionArchive(Protocol):
    """Service: reads, copies and names stored sessions, even those that are in use. It raises `ConfigError`."""

    def records(self, session_id: str) -> Sequence[Record]:
        """All of a session's records, less those rewound."""

    def glimpse(self, session_id: str) -> Sequence[Record]:
        """Its last few records. This is quick, however long the session."""

    def prompts(self, session_id: str) -> Sequence[str]:
        """All that the user has said in it, to search."""

    def fork(self, session_id: str, name: str = "") -> str:
        """Store a copy, and return the copy's id."""

    def fork_before_rewind(self, session_id: str) -> tuple[str, int]:
        """Store a copy as it was just before its last rewind. Returns the copy's id, and how many turns that took."""

    def rename(self, session_id: str, name: str) -> None:
        """Name it. An empty name takes its name away."""


class Catalog(Protocol):
    """Service: what is known about models."""

    async def describe(self, model: Model) -> Model:
        """Fill in the window, output limit and price that are still unknown."""

    async def available(self) -> list[Model]:
        """Every model that can be used now."""


class Credentials(Protocol):
    """Service: one way of proving who sends a request, for a service that takes no fixed key."""

    name: str  # what an endpoint gives as its `auth`

    async def headers(self, endpoint: Endpoint, url: str, body: bytes) -> dict[str, str]:
        """The headers to add to this request. Raises `ConfigError` if the user is not signed in."""

    def expire(self) -> None:
        """The service refused them, so get new ones for the next request."""


class Confinement(Protocol):
    """Service: the operating system's hold on a workspace's commands."""

    def spawn(self, argv: Sequence[str], *, cwd: Path, env: dict[str, str], **options: Any) -> subprocess.Popen[bytes]:
        """`subprocess.Popen`, confined."""

    def explain(self, output: str) -> str | None:
        """What to do, if a failed command's output shows that it was blocked."""


class CredentialShield(Protocol):
    """Service: keeps the user's credential folders, such as `~/.ssh`, from agents that nobody watches."""

    def hiding(self) -> AbstractContextManager[None]:
        """Meanwhile, no confined command that starts in any of the application's workspaces can read them."""


class Screening(Protocol):
    """Service: keeps what the user's rules deny out of text that reaches a model, but not as a tool's result."""

    async def screened(self, texts: Sequence[str]) -> Sequence[str]:
        """Each text, such as a check's output or a diff, with that masked or left out."""


class AskingRules(Protocol):
    """Service: the rules under which a plugin has a call wait for the user's yes."""

    def describe(self) -> Iterable[str]:
        """A few words for each, to show before a run that nobody will watch."""

    def describe_needing_yes(self) -> Iterable[str]:
        """The same for those whose verdicts have `needs_yes`, which `describe` leaves out."""


class ChecklistItem(NamedTuple):
    """One step of the agent's checklist."""

    text: str
    status: Literal["pending", "doing", "done"]


class Checklists(Protocol):
    """Service: the list of steps that an agent keeps, for frontends to show."""

    def items(self, session: Session) -> Sequence[ChecklistItem]:
        """The session's list as it is now. It changes only with an `Entry` event."""


class JobInfo(NamedTuple):
    """A command in the background. `state` is in words, such as "running for 12s" or "exit code 1"."""

    number: int
    command: str
    state: str
    is_running: bool


class BackgroundJobs(Protocol):
    """Service: a session's commands that run on while it does other things. They end with the session."""

    def jobs(self, session: Session) -> Sequence[JobInfo]:
        """All of them, those that have ended too."""

    async def attend(
        self, session: Session, command: str, process: Process, timeout: float | None = None
    ) -> int | None:
        """Wait for a command to end, for the timeout, or for `let_go`, which makes a job of it and gives its number."""

    def is_attending(self, session: Session) -> bool:
        """Whether the session is waiting for a command that could run on in the background."""

    def let_go(self, session: Session) -> None:
        """Stop waiting for that command, on the user's word."""


class SessionChanges(Protocol):
    """Service: what a session has done to the workspace's files, through its commands too."""

    async def diff(self, session: Session, *, renames: bool = False) -> str:
        """A unified diff of all of it, less what was undone. Raises `LuxeError` if that cannot be known.

        Without `renames`, a file that was moved is deleted in one place and added in another.
        """


class FileHistory(Protocol):
    """Service: the files that a session's turns changed. `turns` are its latest, each as its records, oldest first."""

    async def changed(self, session: Session, turns: Sequence[Sequence[Record]]) -> Sequence[Sequence[str]]:
        """For each turn, the names of the files whose change has not been undone."""

    async def restore(self, session: Session, turns: Sequence[Sequence[Record]], *, tell_agent: bool) -> str | None:
        """Undo those changes, and return a report. If later work is in the way it asks, and None means no."""

    async def bring_back(self, session: Session, turns: Sequence[Sequence[Record]]) -> str:
        """Offer to reverse the last undo of those changes, and return a report, which is empty if there was none."""


class PastTurn(NamedTuple):
    """One of the user's messages, with the files whose change in its turn has not been undone."""

    message: UserMessage
    changed: Sequence[str]


class RewindScope(Enum):
    """What a rewind takes back. Each value is the words to offer it with."""

    BOTH = "Conversation and files"
    CONVERSATION = "Conversation only"
    FILES = "Files only"


class Rewinder(Protocol):
    """Service: the work of a rewind, for a frontend, which asks the user how far to go and shows the reports."""

    @property
    def scopes(self) -> Sequence[RewindScope]:
        """Those that are possible, the usual one first."""

    async def turns(self, session: Session) -> Sequence[PastTurn]:
        """The turns that a rewind can go back to, oldest first."""

    async def rewind(self, session: Session, first: int, scope: RewindScope) -> str | None:
        """Take back the turns from the index `first` on. Returns a report, or None if the user thought better of it."""

    async def bring_back_files(self, copy: Session, turns: int) -> str:
        """Finish undoing a rewind, in the copy from `fork_before_rewind`. Returns a report, which may be empty."""


class ToolServers(Protocol):
    """Service: connects the agent to outside servers' tools, such as those in `Options.tool_servers`."""

    @property
    def transports(self) -> Collection[str]:
        """The ways in which it can reach a server: `stdio`, `http` or `sse`."""


class WorkingCopies(Protocol):
    """Service: copies of the workspace, in which commands run the copy's code and cannot change the original."""

    def replay(self, snapshot: str) -> AbstractAsyncContextManager[Workspace]:
        """Open a copy that holds a snapshot's files, and the ignored files that commands need, such as `.venv`.

        Run programs with its `runner`. Copies are used again, so only the first is slow, and several may be open at
        once. Raises `LuxeError` if the copy cannot be sound.
        """

    def repoint(self, text: str) -> str:
        """If this workspace is a copy, make the original's paths in a word of a command lead here."""


class PlanRunner(Protocol):
    """Service: works through a plan on a branch of its own, in a way that another clone can take over."""

    def title_of(self, plan: Path) -> str:
        """A plan's title, which may be empty. Raises `ConfigError` if the file cannot be run."""

    async def run(
        self, plan: Path, *, branch: str, max_turns: int, max_cost: float | None, on_event: Callable[[Json], None]
    ) -> Json:
        """Work until something ends the run, and return its last event. Cancelling ends it in good order.

        `on_event` gets the run's own events, as `luxe loop watch --json` has them under `event`. Only a parked phase
        is notified. What cannot work raises `ConfigError` before any request.
        """

    async def report(self) -> Json:
        """The last run's report as JSON, with its text as `markdown`, and `all_verified` for the plan as a whole."""

    async def hand_over(self) -> Handover:
        """The progress as it is now, also during a run."""

    async def take_over(self, state: str, plan: Path, *, branch: str) -> None:
        """Put a `Handover.state` in place of this clone's progress. Its commits must have been fetched."""

    async def remove_copies(self) -> None:
        """Delete this workspace's working copies, whatever they hold."""

    async def notify(self, text: str, fields: Json) -> bool:
        """Send a notification as a run would. False if the user has named nobody to tell."""
