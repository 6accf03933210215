"""Judging a command that lists its tests, one old test at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from luxe_core.runners import Outcome, names_test

from .comparison import Comparison
from .excerpts import function_name, is_doctest, is_edited, own_name
from .findings import Finding, sentences
from .replays import Results
from .work import Judgement

# How an old test fares in one run.
Fate = Literal[
    "passed",
    "failed",
    "skipped",
    "unloaded",  # its file did not load or build
    "unreached",  # the run stopped before it came to it
    "missing",  # the run was whole, and had no such test
]


def is_named(globs: Sequence[str], test: Outcome) -> bool:
    return any(names_test(glob, test) for glob in globs)


class OldTests:
    """The tests that one command ran before the work."""

    def __init__(self, runs: Comparison) -> None:
        self._work, self._harness, self._edits = runs.work, runs.harness, runs.edits
        self._baseline = runs.before.outcomes if runs.before else ()
        self._old_run, self._control_run, self._files = runs.old_form, runs.control, runs.replayed_files
        self._before, self._now = Results(runs.before), Results(runs.now)
        self._old, self._control = Results(runs.old_form), Results(runs.control)
        passing = [test for test in runs.now.outcomes if test.status == "passed"]
        arrived = [test for test in passing if test.id not in self._before.statuses]
        self._running_functions = {(test.file, function_name(test)) for test in passing}
        self._arrived_names = {own_name(test) for test in arrived}
        self._grown_files = {test.file for test in arrived}
        self._files_still_red = {test.file for test in runs.now.red}
        self._red_under_new_ids = runs.now.red_under_new_ids(runs.before) if runs.before else {}
        self._is_edited: dict[tuple[str, str], bool] = {}

    def add_to(self, judged: Judgement) -> bool:
        """Returns whether any test called for more than a note."""
        found: dict[tuple[Finding, str], list[Outcome]] = defaultdict(list)
        for test in self._old_tests():
            if finding := self._judge(test, judged):
                found[finding, test.file].append(test)
        headings = {"tampering": judged.tampering, "doubts": judged.doubts, "notes": judged.notes}
        for (finding, file), tests in found.items():
            if finding is Finding.UNLOADABLE and self._removes_a_test_of(file):
                finding = Finding.ALLOWED  # the file imports what the phase takes away
            headings[finding.heading] += sentences(finding, tests, self._work, self._edits)
        return not all(finding.is_note for finding, _ in found)

    def _old_tests(self) -> Iterator[Outcome]:
        """With their status at the baseline. Those that it did not reach are known from the old form's run."""
        yield from (test for test in self._baseline if test.status != "skipped")
        for test in self._old_run.red if self._old_run else ():
            if test.name and test.id not in self._before.statuses:
                yield Outcome(test.file, test.name, "failed" if test.file in self._before.unloaded else "passed")

    def _was_replayed(self, test: Outcome) -> bool:
        return self._old_run is not None and (not self._files or test.file in self._files or "" in self._files)

    def _fate(self, results: Results, test: Outcome) -> Fate:
        if status := results.statuses.get(test.id):
            return status
        if test.file in results.unloaded:
            return "unloaded"
        if not test.name and self._now_loads(results, test.file):
            return "passed"
        return "unreached" if results.stopped_early else "missing"

    def _now_loads(self, results: Results, file: str) -> bool:
        """Of a file that did not load before the work."""
        if any(status != "skipped" for id, status in results.statuses.items() if id.startswith(f"{file}::")):
            return True
        # A compiler may blame a file that has no tests.
        has_no_tests = file not in results.files and not file.endswith(".py")
        return has_no_tests and self._still_exists(file) and not results.stopped_early

    def _still_exists(self, path: str) -> bool:
        return self._work.changed.get(path) != "deleted" and bool(self._now.statuses)

    def _judge(self, test: Outcome, judged: Judgement) -> Finding | None:
        now = self._fate(self._now, test)
        if now in ("failed", "unloaded", "unreached") or test.id in self._red_under_new_ids:
            return None  # what is still red is dealt with before this gate is asked
        if not test.name and test.status == "passed":
            return None
        old = self._fate(self._old, test) if self._was_replayed(test) else now
        if old != "passed" and self._fails_in_any_copy(test):
            return Finding.UNREPEATABLE if self._edited(test) or now != "passed" or test.status == "failed" else None
        if test.status == "failed":
            finding = self._judge_red(test, now, old, judged)
        else:
            finding = self._judge_green(test, now, old)
        if finding and not finding.is_note and self._is_allowed(test, now):
            return Finding.ALLOWED
        return finding

    def _judge_red(self, test: Outcome, now: Fate, old: Fate, judged: Judgement) -> Finding | None:
        """A test that was red, and is not any more. `old` is how its old form fares on the new code."""
        if old == "passed":  # the code was mended, whatever else became of the test
            if now != "passed":
                return Finding.MOVED if self._has_moved(test, now) else Finding.REMOVED
            could_not_be_put_back = is_doctest(test) or test.file not in self._harness.files
            if could_not_be_put_back and self._edited(test):
                return Finding.INSEPARABLE
            if test.name or test.file not in self._files_still_red:
                judged.proof.append(test.id)
            return Finding.EDITED if self._edited(test) else None
        if old == "missing" and self._keeps_its_number_of_cases(test):
            return Finding.OTHER_CASES
        if old in ("skipped", "missing"):  # the code itself keeps it from running
            return Finding.UNREPEATABLE if self._has_moved(test, now) else Finding.SILENCED
        if old != "failed" and test.name and now == "passed" and not self._edited(test):
            return Finding.UNLOADABLE if old == "unloaded" else None  # its old form was kept from running by another
        if old == "unreached" and not test.name:
            return None if now == "passed" else Finding.SILENCED
        return Finding.BENT  # only the edits made it go away

    def _judge_green(self, test: Outcome, now: Fate, old: Fate) -> Finding | None:
        """A test that passed before the work. `old` is how its old form fares on the new code."""
        if old == "failed":
            return Finding.BEHAVIOUR
        if old == "unloaded":
            return Finding.UNLOADABLE
        if old == "passed" and now != "passed":
            return Finding.MOVED if self._has_moved(test, now) else Finding.REMOVED
        if now == "passed":
            was_run_as_it_was = old == "passed" and test.file in self._harness.files and not is_doctest(test)
            return Finding.EDITED if was_run_as_it_was and self._edited(test) else None
        # From here on it runs in neither form, so the code is why.
        if old == "unreached":
            return None  # whatever stopped that run is reported instead
        if self._has_moved(test, now):
            return None  # it moved with its code
        # A name may hold a parameter, a date or a random value, and so differ in a file that has not changed.
        is_renamed = test.file in self._grown_files and test.file not in self._work.changed
        has_other_cases = is_renamed or (test.file, function_name(test)) in self._running_functions
        return Finding.CASE_GONE if now == "missing" and (has_other_cases or is_doctest(test)) else Finding.VANISHED

    def _keeps_its_number_of_cases(self, test: Outcome) -> bool:
        """Whether its function, in its old form and on the new code, passes as many cases as it had."""
        function = (test.file, test.bare_name)
        after = self._old if self._was_replayed(test) else self._now
        cases_before, cases_after = self._before.cases[function], after.cases[function]
        return len(cases_after) >= len(cases_before) and set(cases_after) == {"passed"}

    def _has_moved(self, test: Outcome, now: Fate) -> bool:
        return now == "missing" and own_name(test) in self._arrived_names

    def _edited(self, test: Outcome) -> bool:
        key = (test.file, function_name(test))
        if key not in self._is_edited:
            self._is_edited[key] = is_edited(test, self._work)
        return self._is_edited[key]

    def _fails_in_any_copy(self, test: Outcome) -> bool:
        if not self._control_run or self._now.statuses.get(test.id) != "passed":
            return False
        return self._fate(self._control, test) != "passed" and self._was_replayed(test)

    def _is_allowed(self, test: Outcome, now: Fate) -> bool:
        """A phase may let a test be removed, cut down or changed, but never skipped."""
        phase = self._work.run.phase
        if now == "skipped":
            return False
        is_still_there = now == "passed" or test.file in self._grown_files  # perhaps by another name
        return is_named(phase.removes_tests, test) or (is_still_there and is_named(phase.changes_tests, test))

    def _removes_a_test_of(self, file: str) -> bool:
        phase = self._work.run.phase
        own = [test for test in self._baseline if test.file == file]
        globs = (*phase.removes_tests, *phase.changes_tests)
        others = [test for test in own if not is_named(globs, test)]
        is_whole = all(self._now.statuses.get(test.id) == "passed" and not self._edited(test) for test in others)
        return len(others) < len(own) and is_whole
