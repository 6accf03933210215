"""What the engine needs of the place where it works."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from attrs import Factory, define

from luxe_core import App

from ..checkpoints import DatedSnapshot
from ..records.standing import accept_what_has_landed
from ..records.state import Attempt, Progress, State
from ..records.storage import save_state
from .repository import Repository
from .stock import Stock, Stocktaker


@define
class Landing:
    """What becomes of work that has passed its checks."""

    commit: str = ""  # not yet on the branch; empty if there is nothing to commit
    parent: str = ""
    left_out: list[str] = Factory(list)
    attention: list[str] = Factory(list)


class CannotLand(Exception):
    """The branch is not as a commit needs it to be. The message says what a person can do."""


class Place(ABC):
    """Somewhere to work on phases, and to leave them once they are accepted.

    Each method that moves work stores the state first, so that `recover` can finish what a crash cuts short.

    Methods take the application as seen from the phase's workspace. `self.app` stands in the user's checkout.
    """

    commits: bool

    def __init__(self, app: App, state: State, repository: Repository, stocktaker: Stocktaker) -> None:
        self.app, self.state, self.repository, self.stocktaker = app, state, repository, stocktaker

    def save(self) -> None:
        save_state(self.app, self.state)

    async def uncommitted_in(self, repository: Repository) -> dict[str, str]:
        """git's status of each of the project's files that is not as committed."""
        statuses = await repository.uncommitted()
        return {path: status for path, status in statuses.items() if self.stocktaker.is_work(path)}

    @abstractmethod
    async def problems(self) -> list[str]:
        """Why a run cannot work here."""

    @abstractmethod
    def opened(self) -> AbstractAsyncContextManager[list[str]]:
        """Make ready for a run, and give sentences on what that took. Leaving ends its programs, and tidies up."""

    @abstractmethod
    def workspace_for(self, phase: Progress) -> AbstractAsyncContextManager[App]:
        """A workspace that holds this phase's work, or no phase's."""

    @abstractmethod
    async def clear(self, app: App) -> str:
        """Make a workspace ready for a new attempt. Returns the commit that the work will begin on."""

    @abstractmethod
    async def new_attempt(self, app: App, base: str, start: DatedSnapshot) -> Attempt:
        """Note how the files are, before any work."""

    @abstractmethod
    async def keep(self, app: App, phase: Progress, stock: Stock | None = None) -> None:
        """Make sure that an open phase's snapshots and work outlast this run."""

    @abstractmethod
    async def set_aside(self, app: App, phase: Progress, stock: Stock) -> None:
        """End the phase's attempt, and keep its work, if it has any, as `phase.aside`."""

    @abstractmethod
    async def bring_back(self, app: App, phase: Progress) -> None:
        """Merge `phase.aside` into its new attempt, and note any conflicts there."""

    @abstractmethod
    async def is_behind(self, attempt: Attempt) -> bool:
        """Whether the branch has gained work that this attempt has not been checked with."""

    @abstractmethod
    async def prepare_landing(self, app: App, phase: Progress, stock: Stock, message: str) -> Landing:
        """Make the commit, if this place commits."""

    async def land(self, phase: Progress, landing: Landing) -> None:
        """Put the commit, if there is one, on the branch, and accept the phase."""
        phase.landing = landing.commit
        if landing.commit:
            self.save()  # first, so that after a crash the commit is known for this phase's
            await self.repository.move(self.state.branch, landing.commit, expected=landing.parent)
            await self.after_landing(landing.commit)
        phase.accept()
        phase.landing = ""

    def rescue(self, app: App, phase: Progress, paths: Collection[str]) -> Path | None:
        """Copy files that are in no commit, if they would go with the workspace. Returns where to."""
        return None

    async def require_the_runs_branch(self) -> None:  # noqa: B027
        """Raises `CannotLand` if a person has put another branch's files in the place of those that get the commit."""

    def is_lost(self, app: App) -> bool:
        """Whether someone has deleted a workspace. `workspace_for` then makes it again."""
        return False

    async def recover(self) -> None:
        """Finish each landing that was cut short."""
        await accept_what_has_landed(self.repository, self.state)
        for phase in self.state.phases:
            if phase.landing and phase.done:
                await self.after_landing(phase.landing)
            phase.landing = ""

    async def after_landing(self, commit: str) -> None:  # noqa: B027
        """Whatever must follow the move of the branch. It may be called twice."""
