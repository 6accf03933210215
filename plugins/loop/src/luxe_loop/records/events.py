"""What a run says about itself. Step lines, JSON, notifications and other plugins all read these values."""

import time
from collections.abc import Callable
from typing import Literal

from attrs import Factory, field, frozen

from luxe_core import Event

from .state import Spend

Outcome = Literal["finished", "paused", "stopped", "failed", "interrupted"]


@frozen
class Setup:
    """What is in force for a run: all that its banner says."""

    plan: str  # the file's name, or "the goal"
    phase_count: int
    first_phase: str  # the label of the phase that it starts with
    ticked: tuple[str, ...]  # the labels of the phases that are skipped because the plan says that they are done
    model: str
    mode: str
    escalation_model: str | None
    gates: tuple[str, ...]  # a line for each
    reviewer: str | None  # who reviews, and when
    turns_used: int
    max_turns: int
    max_cost: float | None
    max_time: float | None  # in seconds
    jobs: int
    branch: str | None  # where commits go
    own_branch: bool  # it works in worktrees
    on_ask: Literal["allow", "deny"]
    asks: tuple[str, ...]  # what would ask a person, and gets `on_ask` for an answer
    refused_asks: tuple[str, ...]  # what would ask a person, and is refused since `on_ask` is not set
    notices: tuple[str, ...]  # sentences on how the plan was read, and on what has changed since the last run


@frozen
class LoopEvent:
    """Every event has these. `phase` and `label` are those of the phase that it concerns, if it concerns one."""

    at: float = field(factory=time.time, kw_only=True)
    phase: int | None = field(default=None, kw_only=True)
    label: str = field(default="", kw_only=True)


@frozen
class RunStarted(LoopEvent):
    """The first event of a run."""

    setup: Setup


@frozen
class PhaseStarted(LoopEvent):
    """A phase has its baseline, and a session takes it up, for the first time or again."""

    title: str
    folder: str  # where its files are


@frozen
class AgentActed(LoopEvent):
    """An event of a phase's session. The log keeps only those that a step line could show."""

    event: Event


@frozen
class AnsweredByDefault(LoopEvent):
    """A question or an approval got its default answer, as nobody was there."""

    text: str


@frozen
class PhaseClaimed(LoopEvent):
    """The agent has called `phase_done`."""

    summary: str
    has_gates: bool


@frozen
class Remark(LoopEvent):
    """A step that needs no type of its own, such as "asking the reviewer". A `minor` one is a detail of the last."""

    text: str
    minor: bool = False
    findings: tuple[str, ...] = ()  # each may have many lines


@frozen
class MergeConflicted(LoopEvent):
    """A phase's work does not merge with what was accepted meanwhile, and goes back to its agent."""

    files: tuple[str, ...]


@frozen
class PhaseEscalated(LoopEvent):
    """A phase starts again on the model of `loop.escalate`."""

    reason: str
    model: str


@frozen
class PhaseParked(LoopEvent):
    """A phase waits for a person. `holds_up` are the labels of the phases that wait for it."""

    title: str
    reason: str
    holds_up: tuple[str, ...]


@frozen
class PhaseAccepted(LoopEvent):
    """A phase has passed its checks, and is committed if the run commits."""

    verified: bool
    checked: bool  # False if no check is set up, so that the agent's word was taken
    attention: tuple[str, ...]
    commit: str | None  # None if the run makes no commits, and empty if there was nothing to commit
    left_out: tuple[str, ...]
    next_label: str | None  # of the phase that can start now


@frozen
class RunEnded(LoopEvent):
    """The last event of a run. The state is saved, and nothing of the run is left running."""

    outcome: Outcome
    why: str  # as in "paused: phase 2 is parked: ..."
    next: str  # what to type
    exit_code: int
    spend: dict[str, Spend] = Factory(dict)
    session: str | None = None  # the id of the last one
    usage: dict[str, float | None] = Factory(dict)  # the totals of its sessions, as `Session.usage` gives them


Listener = Callable[[LoopEvent], None]
