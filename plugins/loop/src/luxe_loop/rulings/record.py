"""The values that pass between the engine and a phase's checker."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from pathlib import Path
from typing import Literal

from attrs import Factory, define, frozen

from luxe_core import clip, some_of

MOST_FINDINGS, NAMED_TESTS = 30, 10
_FINDING_CHARACTERS = 6000
_KEPT_CHECKS = 30


@frozen
class Step:
    """Progress, for a step line. The findings go beneath it."""

    text: str
    findings: tuple[str, ...] = ()


@frozen
class Surroundings:
    """What a checker needs to know of the run."""

    baseline_file: Path  # where the phase's baseline is kept, out of the agent's reach
    is_work: Callable[[str], bool]  # False for the plan and for Luxe's own files
    # The part of the plan that holds for every phase, and what the user has said so far
    background: Callable[[], str] = lambda: ""
    carried_red: Collection[str] = ()  # the tests that earlier phases left red
    # Those of some files that existed before the first phase, as they were then
    read_at_run_start: Callable[[Sequence[str]], Awaitable[dict[str, bytes]]] | None = None
    guard: Callable[[], AbstractContextManager[object]] = nullcontext  # goes round each gate
    # Notes what gates change. It looks at every file twice, so one goes round all the gates that run in a row.
    recording: Callable[[], AbstractAsyncContextManager[object]] = nullcontext
    report: Callable[[Step], None] = lambda step: None


@frozen
class Ruling:
    """What follows a claim. `text` is the agent's next prompt for `back`, and the reason for `parked` and `error`."""

    kind: Literal["back", "accepted", "parked", "error"]
    text: str = ""
    tree: str = ""  # the snapshot that was checked
    awaits_review: bool = False  # nothing stands in the claim's way but that the reviewer's provider failed


@define
class Check:
    """What one gate or the reviewer made of the claim with this number. Claim 0 is the baseline."""

    claim: int
    name: str
    result: str
    findings: list[str] = Factory(list)
    notes: list[str] = Factory(list)
    merged: bool = False  # it was of the work merged with other phases'
    as_before: bool = False  # it failed, but only in tests that were red before the work


@define
class Record:
    """All that is known of one phase's claims. The engine stores it, and the report shows it."""

    verified: bool = False
    attention: list[str] = Factory(list)  # what a person should look at
    notes: list[str] = Factory(list)
    proof: list[str] = Factory(list)  # the tests that fail on the old code and pass on the new
    left_red: list[str] = Factory(list)  # the tests that were red before the phase, and still are
    raised_red: list[str] = Factory(list)  # those of them that `attention` names
    claims: int = 0
    checks: list[Check] = Factory(list)
    findings: list[str] = Factory(list)  # what the agent has yet to deal with
    disputable: list[str] = Factory(list)  # findings that the agent has been shown, and may claim past for a ruling
    objections: list[str] = Factory(list)  # all that the reviewer has found
    refusals: int = 0  # by the reviewer
    told_red: list[str] = Factory(list)  # the red tests that the agent has been asked about
    told_no_change: bool = False
    failed_checks: list[str] = Factory(list)  # the commands that have failed for another reason than a test

    @property
    def shows_the_work(self) -> bool:
        """Whether a test fails without the work, or the reviewer approved the latest claim."""
        return bool(self.proof) or any(one.claim == self.claims and one.result == "approve" for one in self.checks)

    def add_check(self, check: Check) -> None:
        """The baseline's are always kept, and the newest of the others."""
        self.checks.append(check)
        if len(self.checks) > _KEPT_CHECKS:
            self.checks.remove(next((kept for kept in self.checks if kept.claim), self.checks[0]))


def about_red_tests(tests: Sequence[str]) -> list[str]:
    """The doubt that these tests raise, if there are any."""
    return [f"Red before this phase, and still red: {some_of(tests, NAMED_TESTS)}"] if tests else []


def trimmed(texts: Sequence[str]) -> list[str]:
    """Few and short enough to store and to show."""
    shown = [clip(text, _FINDING_CHARACTERS) for text in texts[:MOST_FINDINGS]]
    if len(texts) > MOST_FINDINGS:
        shown.append(f"and {len(texts) - MOST_FINDINGS} more")
    return shown
