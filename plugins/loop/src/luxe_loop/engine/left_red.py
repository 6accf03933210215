"""Keeping the morning's list of red tests true: each is raised by one phase, and only for as long as it is red."""

from collections.abc import Collection

from luxe_core import some_of

from ..records.state import Progress, State
from ..rulings.record import NAMED_TESTS, about_red_tests


def settle_red_tests(state: State, accepted: Progress, passing: Collection[str]) -> None:
    """Take in a phase that has just been accepted, with the tests that passed in its last check."""
    others = [phase for phase in state.phases if phase.status == "accepted" and phase is not accepted]
    raised_meanwhile = {test for phase in others for test in phase.record.raised_red}
    _withdraw(accepted, raised_meanwhile, "Known to be red already, and still red")
    for phase in (*others, accepted):
        _withdraw(phase, passing, f"Left red by this phase, and passing once phase {accepted.name} was done")
        phase.record.left_red = [test for test in phase.record.left_red if test not in passing]


def _withdraw(phase: Progress, tests: Collection[str], why: str) -> None:
    record = phase.record
    if not (withdrawn := [test for test in record.raised_red if test in tests]):
        return
    said_before = about_red_tests(record.raised_red)
    record.raised_red = [test for test in record.raised_red if test not in tests]
    for attention in (record.attention, phase.attention):
        attention[:] = [*(text for text in attention if text not in said_before), *about_red_tests(record.raised_red)]
    record.notes.append(f"{why}: {some_of(withdrawn, NAMED_TESTS)}")
    record.verified = not record.attention and record.shows_the_work
    phase.verified = record.verified and not phase.attention
