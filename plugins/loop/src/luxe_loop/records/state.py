"""Where a plan stands: each phase's progress, and how the latest run ended."""

import os
import re
import time
from itertools import pairwise
from typing import Literal

from attrs import Factory, define, frozen

from luxe_core import Spent

from ..phrasing import titled
from ..rulings.record import Record

Status = Literal["waiting", "working", "accepted", "parked", "skipped"]
FileStatus = Literal["added", "changed", "deleted"]
BLOCKED = "the agent is blocked: "  # how a phase's `reason` begins, if the rest is the agent's own
_SAYS_PLAN = re.compile(
    r"(?i)^(?:implementation )?plan(?::| [-–—]) +|(?::| [-–—])? +implementation plan$|(?::| [-–—]) +plan$"
)


@define
class Spend:
    """What one model has been asked."""

    calls: int = 0
    tokens: int = 0
    cost: float | None = None  # in dollars; None if the model has no known price

    def add(self, spent: Spent) -> None:
        self.calls += spent.calls
        self.tokens += spent.usage.total
        if spent.cost is not None:
            self.cost = (self.cost or 0) + spent.cost


@frozen
class Contents:
    """git's ids for what a file held before a phase and after it. An empty id is no file."""

    before: str
    after: str
    drafts: tuple[str, ...] = ()  # what it held after the phase's earlier turns


@define
class Aside:
    """A phase's work while it is out of the files: the change from `before` to `after`.

    Those are snapshots in the user's checkout, and commits in a run on a branch of its own. `step` is stored before
    each move begins, so that a move which a crash cut short is made again.
    """

    before: str
    after: str
    files: dict[str, FileStatus]
    step: Literal["leaving", "away", "returning"] = "away"
    abandoned: bool = False  # the phase has started over, and this is kept only in case that comes to nothing


@define
class Attempt:
    """A phase's work while it is in the files of a workspace. Its snapshots belong to that workspace."""

    start: str  # the snapshot before any work
    began: float  # when that was taken
    judged_from: str  # `start` with what a person has changed since, which no gate holds against the agent
    left: str = ""  # the snapshot that the last run ended on, if that ended in good order
    worktree: str = ""  # its name; empty in the user's checkout
    base: str = ""  # the commit that the work began on
    draft: str = ""  # a commit of the work so far, in case the worktree is lost
    uncommitted: dict[str, str] = Factory(dict)  # git's two-letter status of each such file at the start
    conflicts: list[str] = Factory(list)  # files that a merge left with conflict markers
    litter: dict[str, str] = Factory(dict)  # git's id of each file that only the gates have made
    drafts: dict[str, list[str]] = Factory(dict)  # git's ids of each file after the turns that were not accepted
    known_files: list[str] = Factory(list)  # the agent's for sure, whatever undo's journal has forgotten
    shared_files: list[str] = Factory(list)  # those of the agent's that a person has changed too
    had_background_job: bool = False
    job_ran_during_checks: bool = False  # so what is in `litter` may be that job's work


@frozen
class ProviderWait:
    """A request that keeps failing, and is waited out."""

    reason: str  # the latest failure, with the model's name
    since: float  # when the first try failed
    next_try: float


@define
class Progress:
    """One phase."""

    number: int
    title: str
    digest: str  # of its text, to tell when that is edited
    label: str = ""  # as the plan names it, such as "2a"
    after: list[int] = Factory(list)  # the phases that it waits for
    ticked: bool = False  # the plan says that it is done
    status: Status = "waiting"

    # What a person reads in the morning
    verified: bool = False
    attention: list[str] = Factory(list)  # sentences on what to look at
    summary: str = ""  # the agent's own account: its first claim's summary, and its latest
    first_summary: str = ""
    reason: str = ""  # why it is parked, or why its last attempt stopped
    files: dict[str, FileStatus] = Factory(dict)  # what the agent has changed
    left_out: list[str] = Factory(list)  # files that changed meanwhile, and are not in its commit
    commit: str = ""
    defaults: list[str] = Factory(list)  # questions and approvals that were answered with nobody there
    record: Record = Factory(Record)  # what its checks have found
    provider_wait: ProviderWait | None = None  # means nothing once its run has ended

    # What it has taken
    turns: int = 0
    seconds: float = 0.0
    spend: dict[str, Spend] = Factory(dict)
    sessions: list[str] = Factory(list)

    # Where its work is
    attempt: Attempt | None = None  # it stays once the phase is accepted, for `rewind`
    aside: Aside | None = None
    escalated: bool = False  # it is on its second try, with `loop.escalate`
    reclaimed: list[str] = Factory(list)  # files whose earlier work was taken away, so that they are its own to commit
    commit_message: str = ""
    original_commit: str = ""  # the one that Luxe made, once a rebase or an amendment has replaced it with `commit`
    unreviewed_claim: str | None = None  # the summary of a claim that the next start checks before any turn
    landing: str = ""  # a commit that has passed, from when it is made until its landing is complete
    accepted_at: float = 0.0
    accepted_tree: str = ""  # the snapshot that passed, in the user's checkout
    contents: dict[str, Contents] = Factory(dict)  # of its accepted files, to tell when that work is taken away

    @property
    def done(self) -> bool:
        return self.status in ("accepted", "skipped")

    @property
    def name(self) -> str:
        """What people call it: its label, as in "phase 2a"."""
        return self.label or str(self.number)

    @property
    def heading(self) -> str:
        return titled(f"Phase {self.name}", self.title)

    def accept(self) -> None:
        self.status, self.accepted_at, self.reason = "accepted", time.time(), ""
        self.commit, self.original_commit, self.aside = self.landing, "", None

    def reopened(self) -> "Progress":
        """The phase to be done again, with only what it has cost."""
        return Progress(
            self.number,
            self.title,
            self.digest,
            self.label,
            self.after,
            self.ticked,
            turns=self.turns,
            seconds=self.seconds,
            spend=self.spend,
            sessions=self.sessions,
        )


@frozen
class Message:
    """What a person said with `luxe loop tell`, to one phase or to all."""

    text: str
    phase: int | None = None


@define
class State:
    """One plan."""

    id: str = Factory(lambda: os.urandom(4).hex())
    title: str = ""
    plan_file: str = ""  # relative to the workspace, if it is inside; empty for a goal
    goal: str = ""
    phases: list[Progress] = Factory(list)
    turns: int = 0  # over every start, until `luxe loop fresh`
    runs: int = 0
    overlap_secs: float = 0.0  # what the phases' times count more than once, as they ran side by side
    messages: list[Message] = Factory(list)

    branch: str = ""  # where its commits go; empty if it makes none
    base: str = ""  # that branch's commit before the first phase; empty if it had none
    base_branch: str = ""  # what a branch of its own was made from
    own_branch: bool = False  # it works in worktrees, and leaves the user's checkout alone
    worktrees: list[str] = Factory(list)  # the names of those that exist
    pins: list[str] = Factory(list)  # the names under which its snapshots are kept from being pruned
    migrated_at: float = 0.0  # when version 1 last saved it, until it has been fitted to the plan

    # The latest run
    started_at: float = 0.0
    spend: dict[str, Spend] = Factory(dict)
    stopped: str = ""  # why it ended; empty while it runs, and after a crash
    next: str = ""  # what to type
    has_failed: bool = False  # it ended in an error, and not at a limit or a question

    def stands_still(self, why: str, next_command: str = "", *, has_failed: bool = False) -> None:
        self.stopped, self.next, self.has_failed = why, next_command, has_failed

    @property
    def subject(self) -> str:
        """What the work is called, on its branch and its pull request: the title, less a word such as "Plan:"."""
        return _SAYS_PLAN.sub("", self.title)

    @property
    def open_phases(self) -> list[Progress]:
        return [phase for phase in self.phases if not phase.done]

    @property
    def current(self) -> Progress | None:
        """The first phase that is being worked on, or else the first that is not done."""
        working = [phase for phase in self.phases if phase.status == "working"]
        return next(iter(working or self.open_phases), None)

    @property
    def finished(self) -> bool:
        return bool(self.phases) and not self.open_phases

    @property
    def number(self) -> int:
        """The current phase's number, or the last one's if all are done."""
        return (self.current or self.phases[-1]).number if self.phases else 0

    @property
    def seconds(self) -> float:
        """How long its runs have worked, by the clock."""
        times = [phase.seconds for phase in self.phases]
        return max([sum(times) - self.overlap_secs, *times])

    @property
    def left_red(self) -> set[str]:
        """The tests that accepted phases have left red."""
        return {test for phase in self.phases if phase.status == "accepted" for test in phase.record.left_red}

    @property
    def needs_attention(self) -> bool:
        return any(phase.attention for phase in self.phases)

    @property
    def is_a_chain(self) -> bool:
        """Whether each open phase waits for the one before it, so that no two can run side by side."""
        return all(earlier.number in later.after for earlier, later in pairwise(self.open_phases))

    def phase(self, number: int) -> Progress:
        return next(phase for phase in self.phases if phase.number == number)

    def messages_for(self, phase: Progress) -> list[str]:
        return [message.text for message in self.messages if message.phase in (None, phase.number)]

    def parked_before(self, phase: Progress) -> list[str]:
        """The names of the parked phases that this one comes directly after."""
        return [other.name for other in self.phases if other.status == "parked" and other.number in phase.after]

    def waits_for(self, phase: Progress) -> set[int]:
        """The open phases that must be done before this one, directly or through others."""
        open_phases = {one.number: one for one in self.open_phases}
        found: set[int] = set()
        unseen = set(phase.after)
        while unseen:
            if (number := unseen.pop()) in open_phases:
                found.add(number)
                unseen |= set(open_phases[number].after) - found
        return found
