"""What a frontend may know of a run of the loop. A module of its own, so that only its users pay to import it."""

from asyncio import Future
from collections.abc import Awaitable, Callable
from typing import Any, Literal

from attrs import frozen

from .spec.user import Question

__all__ = ["PhaseView", "ReportSection", "RunRequest", "RunView", "Starter"]


@frozen
class PhaseView:
    """One phase, as a person follows it."""

    number: int
    label: str  # as the plan names it, such as "2a"
    title: str
    status: Literal["waiting", "working", "accepted", "parked", "skipped"]
    verified: bool = False
    needs_attention: bool = False
    evidence: str = ""  # a few words on why it can be believed, how far it has got, or what it waits for
    question: str = ""  # why it is parked, which is what a person must answer
    seconds: float = 0.0
    cost: float | None = None  # in dollars; None if it has spent nothing, or a price is unknown


@frozen
class RunView:
    """The plan that is being run, or was run last, at one moment."""

    title: str
    phases: tuple[PhaseView, ...]  # empty if there is no plan
    # `new` has never been started, `pausing` ends after its current step, and `died` was cut off by a crash or a kill.
    state: Literal["new", "running", "pausing", "paused", "failed", "died", "finished"]
    why: str = ""  # why no run is at work
    branch: str = ""  # where its commits go, if it makes any
    in_checkout: bool = True  # it changes the user's own files
    unread: tuple[str, ...] = ()  # what a person has told it, and no agent has taken yet

    @property
    def is_running(self) -> bool:
        return self.state in ("running", "pausing")

    @property
    def exit_code(self) -> int:
        """As `luxe loop start` gives it for a run that has ended so."""
        if self.state in ("failed", "died"):
            return 1
        needs_a_person = self.state == "paused" or any(phase.needs_attention for phase in self.phases)
        return 3 if needs_a_person else 0


@frozen
class ReportSection:
    """A part of the report. `phase` is the number of the phase that it is about, if it is about one."""

    markdown: str
    phase: int | None = None


@frozen
class RunRequest:
    """What a person wants run."""

    arguments: tuple[str, ...] = ()  # as they would follow `luxe loop start`
    model: str | None = None  # one that they have chosen there, which wins over that of the plan's last start
    thinking: str | None = None
    again: bool = False  # the person has chosen to go on as last time, so that is not asked again


@frozen
class Starter:
    """The person who starts a run, as the loop reaches them."""

    ask: Callable[[Question], Awaitable[tuple[str, ...]]]  # as `User.ask`
    say: Callable[[str], None]  # shows a few lines of plain text
    # Shows a line about slow work until that work is done. If it returns sooner, the person has called the start off.
    wait: Callable[[str, Future[Any]], Awaitable[None]]
