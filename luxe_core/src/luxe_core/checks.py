"""What gates, reviewers and snapshots are made of. A module of its own, so that only their users pay to import it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from attrs import Factory, frozen

from .basics.data import Json
from .runners import Outcome, Selection
from .spec.check_services import Authorship, PlanFiles, Reviews, Snapshots
from .spec.services import WorkingCopies

if TYPE_CHECKING:
    from .agent.session import Session
    from .system.workspace import Workspace

__all__ = [
    "AuthoredChange",
    "Authorship",
    "Changes",
    "CommandRun",
    "FileChange",
    "Gate",
    "GateResult",
    "GateRun",
    "Handover",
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
    """A file that differs between two snapshots. A rename is a deletion and an addition."""

    path: str  # relative to the workspace, with forward slashes
    status: Literal["added", "changed", "deleted"]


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
class CommandRun:
    """Evidence: how one command ended, and each of its tests. Any gate can supply these, and any can read them."""

    title: str  # names the command to people, and pairs its runs with one another
    status: Literal["pass", "fail", "error"]
    argv: tuple[str, ...] = ()
    cwd: str = "."  # relative to the workspace
    is_linter: bool = False  # it is known to run no tests, as with a type checker or a formatter
    outcomes: tuple[Outcome, ...] = ()  # empty if only the exit code is known
    ran: int | None = None  # how many tests ran, if the output says
    complete: bool = True  # False if it stopped before it had tried every test
    timed_out: bool = False
    other_errors: tuple[str, ...] = ()  # what else in it complained, such as a type checker, without line numbers
    detail: str = ""  # what went wrong, ready to show

    @property
    def red(self) -> list[Outcome]:
        """The tests that failed, and the files that did not load."""
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]

    def newly_red(self, baseline: CommandRun | None) -> list[Outcome]:
        """The tests that fail here and did not in `baseline`: alone, with their whole file, or under another id."""
        if not baseline:
            return self.red
        old = {outcome.id for outcome in baseline.red} | set(self.red_under_new_ids(baseline).values())
        return [outcome for outcome in self.red if outcome.id not in old and outcome.file not in old]

    def red_under_new_ids(self, baseline: CommandRun) -> dict[str, str]:
        """The ids of the red tests that have moved to another file or have other parameters, by their old ids."""
        ids_before, ids_now = ({test.id for test in run.outcomes} for run in (baseline, self))
        gone: dict[str, list[str]] = {}
        for test in baseline.red:
            if test.name and test.id not in ids_now:
                gone.setdefault(test.bare_name, []).append(test.id)
        arrived = [test for test in self.red if test.id not in ids_before]
        return {gone[test.bare_name].pop(): test.id for test in arrived if gone.get(test.bare_name)}

    def fails_as_before(self, baseline: CommandRun | None) -> bool:
        """Whether all that is wrong was so in `baseline` too: the same red tests, or no tests at all."""
        if not baseline or self.status != "fail" or self.timed_out:
            return False
        still_has_no_tests = baseline.status == "fail" and self.ran == baseline.ran == 0 and not baseline.outcomes
        if not self.red and not still_has_no_tests:
            return False
        return not self.newly_red(baseline) and set(self.other_errors) <= set(baseline.other_errors)


@frozen
class GateResult:
    """What a gate made of a claim.

    `error` means that it could not run, which pauses the loop, and `skip` that it had nothing to check.
    """

    status: Literal["pass", "fail", "error", "skip"]
    findings: tuple[str, ...] = ()  # for the agent
    notes: tuple[str, ...] = ()  # for the reviewer and the report
    output: str = ""  # for the reviewer
    data: Json = Factory(dict)  # for later gates, and for this one's later runs if it is a baseline
    disputable: bool = False  # if the agent claims past this failure, the reviewer rules on it
    doubts: tuple[str, ...] = ()  # these stop nothing. The reviewer clears them, or they are kept for a person.
    evidence: tuple[CommandRun, ...] = ()
    proof: tuple[str, ...] = ()  # the tests that fail on the old code and pass on the new


@frozen
class GateRun:
    """What a gate gets. Run programs with `session.app.runner`, and read settings with `session.settings`."""

    session: Session
    phase: Phase
    changes: Changes
    earlier: Mapping[str, GateResult] = Factory(dict)  # the results of the gates before this one
    baselines: Mapping[str, GateResult] = Factory(dict)  # each gate's result at the phase's start, once all are taken
    # Gathers the evidence again in a working copy. Only a gate that `reads_evidence` gets it.
    rerun: Callable[[Workspace, Selection], Awaitable[Sequence[CommandRun]]] | None = None
    # The commands, by title, that have failed in this phase for another reason than a test.
    failed_checks: Collection[str] = ()

    @property
    def evidence(self) -> dict[str, CommandRun]:
        """The earlier gates' runs of the new tests on the new code, by title."""
        return {run.title: run for result in self.earlier.values() for run in result.evidence}

    @property
    def baseline_evidence(self) -> dict[str, CommandRun]:
        """The gates' runs of the old tests on the old code, by title."""
        return {run.title: run for result in self.baselines.values() for run in result.evidence}


@frozen
class Gate:
    """A check on a phase. One that raises or times out never passes."""

    name: str
    check: Callable[[GateRun], Awaitable[GateResult]]
    # Runs before any work on the phase. If it is `check` itself, a result is used again for the same files.
    baseline: Callable[[GateRun], Awaitable[GateResult]] | None = None
    # What the gate will check, for the banner and the agent. None leaves out a gate that is not set up.
    describe: Callable[[Session], str | None] = lambda session: ""
    # Runs the gate's commands in a working copy. Without it, `check` is called with a session that works there.
    replay: Callable[[GateRun, Workspace, Selection], Awaitable[GateResult]] | None = None
    # Such a gate runs after the others, wherever it is listed, and only if they do not send the phase back.
    reads_evidence: bool = False


@frozen
class ReviewRequest:
    """What a reviewer gets."""

    session: Session  # the one to bill: pass it as `parent`, and read nothing from it
    task: str  # the phase's text, or what to look at hardest
    diff: str  # ready to show
    output: str = ""  # what the gates printed
    disputed: tuple[str, ...] = ()  # the gates' findings and doubts. An approval clears them all.
    earlier: tuple[str, ...] = ()  # the findings of earlier reviews of this phase
    model: str | None = None
    thinking: str | None = None
    account: str = ""  # what the author says of the work, and in reply to `disputed` and `earlier`
    instructions: str = ""  # the project's AGENTS.md, as it was before the work
    red: tuple[str, ...] = ()  # what failed before the work
    notes: tuple[str, ...] = ()  # what the gates noted, such as each change to a test


@frozen
class Review:
    """A reviewer's answer. `none` is no verdict and never counts as approval; its findings say why."""

    verdict: Literal["approve", "fix", "none"]
    findings: tuple[str, ...] = ()
    # With `none`, if the provider is why: it stayed down for longer than Luxe waits, or a person must mend a key, a
    # quota or an address. The loop then holds nothing against the work, and asks again at its next start.
    unavailable: Literal["outage", "no_access"] | None = None


@frozen
class Reviewer:
    """A way to get a second opinion, which `reviewer.use` chooses by name."""

    name: str
    review: Callable[[ReviewRequest], Awaitable[Review]]


@frozen
class Handover:
    """A plan's progress at one moment, from `PlanRunner.hand_over`."""

    state: str  # versioned text, with the known secrets masked
    tip: str  # the branch's commit at that moment; empty if it holds no work
    drafts: tuple[str, ...]  # the commits that hold the open phases' work
    phases_done: int
    phase_count: int
