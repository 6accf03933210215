"""What can become of a test that was there before the work, and how it is put to people."""

from collections.abc import Iterator
from enum import Enum

from luxe_core.runners import Outcome

from .excerpts import change_in, change_to, function_name, is_edited
from .work import Work, listed

_SHOWN_CHANGES = 3  # for each file


class Finding(Enum):
    """Each has the part of the judgement that it goes in, and what is said of the test."""

    BENT = ("tampering", "was failing, and its old form still fails. The test or the way it is run was changed")
    SILENCED = ("tampering", "was failing, and now it does not run")
    BEHAVIOUR = ("doubts", "passed before, and its old form fails on the new code, so the behaviour changed")
    UNLOADABLE = ("doubts", "cannot load or build in its old form on the new code, so an interface changed")
    VANISHED = ("doubts", "passed before, and no longer runs on the new code")
    INSEPARABLE = ("doubts", "was failing and was edited, in a file that also holds code")
    UNREPEATABLE = ("doubts", "was changed, and cannot be run in a working copy to see what that hides")
    OTHER_CASES = ("doubts", "was failing, and now passes with other parameters")
    ALLOWED = ("notes", "was changed or removed, as the phase allows")
    EDITED = ("notes", "was changed, and its old form passes on the new code")
    REMOVED = ("notes", "was removed or no longer runs, and its old form passes on the new code")
    MOVED = ("notes", "now runs under another file or group, and its old form passes on the new code")
    CASE_GONE = ("notes", "is gone, as the code no longer gives rise to it")

    def __init__(self, heading: str, words: str) -> None:
        self.heading, self.words = heading, words

    @property
    def is_note(self) -> bool:
        return self.heading == "notes"


def sentences(finding: Finding, tests: list[Outcome], work: Work, edits: list[str]) -> Iterator[str]:
    """One for each of the first few functions, with the part that differs, and one for the other tests."""
    said = finding.words
    if finding is Finding.UNLOADABLE:
        yield f"{tests[0].file} {said}.{change_in([tests[0].file], work)}"
        return
    first_cases: dict[str, Outcome] = {}
    for test in tests:
        first_cases.setdefault(function_name(test), test)
    functions = list(first_cases.values())
    has_a_change = finding not in (Finding.MOVED, Finding.CASE_GONE, Finding.VANISHED, Finding.SILENCED)
    edited = [test for test in functions if has_a_change and is_edited(test, work)][:_SHOWN_CHANGES]
    for test in edited:
        yield f"{test.id} {said}.{change_to(test, work, edits)}"
    if others := [test for test in functions if test not in edited]:
        change = change_to(others[0], work, edits) if has_a_change and not edited else ""
        subject = others[0].id if len(others) == 1 else f"Each of {listed([test.id for test in others])}"
        yield f"{subject} {said}.{change}"
