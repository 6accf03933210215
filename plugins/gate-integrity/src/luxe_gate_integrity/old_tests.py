"""The old tests on the new code: do the edits to the tests hide anything?"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum

from luxe_core import LuxeError
from luxe_core.checks import CommandRun
from luxe_core.runners import Outcome, names_test

from .excerpts import change_in, change_to, function_name, is_doctest, is_edited
from .harness import Harness, is_document
from .replays import Replays, Results, Runs
from .work import Judgement, Work, listed

_SHOWN_CHANGES = 3  # for each file


class Finding(Enum):
    """What became of a test that was there before the work: where it is recorded, and what is said of it."""

    BENT = ("tampering", "was failing, and its old form still fails. The test or the way it is run was changed")
    SILENCED = ("tampering", "was failing, and now it does not run")
    BEHAVIOUR = ("doubts", "passed before, and its old form fails on the new code, so the behaviour changed")
    UNLOADABLE = ("doubts", "cannot load or build in its old form on the new code, so an interface changed")
    VANISHED = ("doubts", "passed before, and no longer runs on the new code")
    INSEPARABLE = ("doubts", "was failing and was edited, in a file that also holds code")
    UNREPEATABLE = ("doubts", "was changed, and cannot be run in a working copy to see what that hides")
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


async def judge_old_tests(work: Work, harness: Harness, replays: Replays) -> Judgement:
    judged = Judgement()
    commands = [title for title, run in work.now.items() if not run.is_linter]
    files = _files_to_replay(work, harness, commands)
    old_form: Runs = {}
    if files is not None:
        try:
            old_form = await replays.old_tests_on_new_code(files)
        except LuxeError as error:
            judged.doubts.append(f"The tests changed, and their old form could not be run on the new code: {error}")
            return judged
    control: Runs = {}
    if any(_may_tell(run, work.now[title], harness) for title, run in old_form.items()):
        control = await replays.control(files or ())
    for title in commands:
        comparison = Comparison(work, harness, title, old_form.get(title), control.get(title), files or ())
        comparison.add_to(judged)
    return judged


def _may_tell(old_form: CommandRun, now: CommandRun, harness: Harness) -> bool:
    """Whether the old form fails in a way that could count. A few files alone may only miss a coverage threshold."""
    if old_form.status == "pass":
        return False
    return bool(old_form.newly_red(now) or not old_form.outcomes or harness.scripts[now.title])


def _files_to_replay(work: Work, harness: Harness, commands: list[str]) -> set[str] | None:
    """Empty for the whole suite, and None if the old form is sure to end as the new one did."""
    if not harness.files or not harness.existed:
        return None
    added = {path for path in harness.tests if work.changed[path] == "added"}
    edited, files = harness.files - added, set[str]()
    known = {test.file for run in work.before.values() for test in run.outcomes}
    for title in commands:
        before, now = work.before.get(title), Results(work.now[title])
        if not before or not before.outcomes:
            if edited or (before and before.status == "fail" and before.ran):
                return edited if edited and edited <= known else set()
            continue
        # A new file can reach into other tests, so whatever was mended or went missing is run without it.
        files |= {test.file for test in before.outcomes if now.statuses.get(test.id, "") != test.status and test.name}
        files |= {test.file for test in before.red if not test.name and test.file not in now.unloaded}
    # A helper, a fixture or a setting may bear on any test.
    return set() if edited - known else (files | edited) or None


class Comparison:
    """One command's runs before the work, after it, and after it with the old tests."""

    def __init__(
        self,
        work: Work,
        harness: Harness,
        title: str,
        old_form: CommandRun | None,
        control: CommandRun | None,
        files: Iterable[str],
    ) -> None:
        self._work, self._harness, self._title = work, harness, title
        self._before_run, self._now_run, self._old_run = work.before.get(title), work.now[title], old_form
        self._before, self._now, self._old = Results(self._before_run), Results(self._now_run), Results(old_form)
        self._control_run, self._control = control, Results(control)
        self._files = set(files)
        self._edits = sorted(harness.files, key=lambda path: (work.changed[path] == "added", path))
        passing = [test for test in self._now_run.outcomes if test.status == "passed"]
        self._running_functions = {(test.file, function_name(test)) for test in passing}
        self._arrived = [test for test in passing if test.id not in self._before.statuses]
        self._arrived_names = {test.name.rpartition("::")[2] for test in self._arrived}
        self._grown_files = {test.file for test in self._arrived}
        self._is_edited: dict[tuple[str, str], bool] = {}

    def add_to(self, judged: Judgement) -> None:
        before = self._before_run
        if not before or not before.outcomes:
            self._judge_exit_codes(judged)
            return
        found: dict[tuple[Finding, str], list[Outcome]] = defaultdict(list)
        for test in self._old_tests():
            if finding := self._judge(test, judged):
                found[finding, test.file].append(test)
        headings = {"tampering": judged.tampering, "doubts": judged.doubts, "notes": judged.notes}
        for (finding, file), tests in found.items():
            if finding is Finding.UNLOADABLE and self._removes_a_test_of(file):
                finding = Finding.ALLOWED  # the file imports what the phase takes away
            headings[finding.heading] += self._sentences(finding, tests)
        if all(finding.is_note for finding, _ in found):
            self._judge_the_rest(judged)

    # Test by test

    def _old_tests(self) -> Iterator[Outcome]:
        """With their status at the baseline. Those that it did not reach are known from the old form's run."""
        assert self._before_run
        yield from (test for test in self._before_run.outcomes if test.status != "skipped")
        for test in self._old_run.red if self._old_run else ():
            if test.name and test.id not in self._before.statuses:
                yield Outcome(test.file, test.name, "failed" if test.file in self._before.unloaded else "passed")

    def _was_replayed(self, test: Outcome) -> bool:
        return self._old_run is not None and (not self._files or test.file in self._files or "" in self._files)

    def _status(self, results: Results, test: Outcome) -> str:
        """Its own status, or else why it has none: "unloaded", "unreached" or "missing"."""
        if status := results.statuses.get(test.id):
            return status
        if test.file in results.unloaded:
            return "unloaded"
        if not test.name:  # a file that did not load is mended if tests from it now run
            own = [status for id, status in results.statuses.items() if id.startswith(f"{test.file}::")]
            if any(status != "skipped" for status in own):
                return "passed"
            if test.file not in results.files and not test.file.endswith(".py") and self._still_exists(test.file):
                return "unreached" if results.stopped_early else "passed"  # a compiler blamed a file that has no tests
        return "unreached" if results.stopped_early else "missing"

    def _still_exists(self, path: str) -> bool:
        return self._work.changed.get(path) != "deleted" and bool(self._now.statuses)

    def _judge(self, test: Outcome, judged: Judgement) -> Finding | None:
        now = self._status(self._now, test)
        if now in ("failed", "unloaded", "unreached") or (not test.name and test.status == "passed"):
            return None  # what is still red is dealt with before this gate is asked
        old = self._status(self._old, test) if self._was_replayed(test) else now
        if old != "passed" and self._fails_in_any_copy(test):
            return Finding.UNREPEATABLE if self._edited(test) or now != "passed" or test.status == "failed" else None
        if test.status == "failed":
            finding = self._judge_red(test, now, old, judged)
        else:
            finding = self._judge_green(test, now, old)
        if finding and not finding.is_note and self._is_allowed(test, now):
            return Finding.ALLOWED
        return finding

    def _judge_red(self, test: Outcome, now: str, old: str, judged: Judgement) -> Finding | None:
        if old == "passed":
            if now != "passed":
                return Finding.MOVED if self._has_moved(test, now) else Finding.REMOVED
            if test.file not in self._harness.files and self._edited(test):
                return Finding.INSEPARABLE
            if is_doctest(test) and self._edited(test):
                return Finding.INSEPARABLE
            judged.proof.append(test.id)
            return Finding.EDITED if self._edited(test) else None
        if old in ("skipped", "missing"):
            return Finding.UNREPEATABLE if self._has_moved(test, now) else Finding.SILENCED
        if old != "failed" and test.name and now == "passed" and not self._edited(test):
            return Finding.UNLOADABLE if old == "unloaded" else None  # its old form was kept from running by another
        if old == "unreached" and not test.name:
            return None if now == "passed" else Finding.SILENCED
        return Finding.BENT

    def _judge_green(self, test: Outcome, now: str, old: str) -> Finding | None:
        if old == "failed":
            return Finding.BEHAVIOUR
        if old == "unloaded":
            return Finding.UNLOADABLE
        if old == "passed" and now != "passed":
            return Finding.MOVED if self._has_moved(test, now) else Finding.REMOVED
        if now == "passed":
            was_run_as_it_was = old == "passed" and test.file in self._harness.files and not is_doctest(test)
            return Finding.EDITED if was_run_as_it_was and self._edited(test) else None
        if old == "unreached":
            return None
        if self._has_moved(test, now):
            return None  # it moved with its code
        has_other_cases = (test.file, function_name(test)) in self._running_functions
        return Finding.CASE_GONE if now == "missing" and (has_other_cases or is_doctest(test)) else Finding.VANISHED

    def _has_moved(self, test: Outcome, now: str) -> bool:
        return now == "missing" and test.name.rpartition("::")[2] in self._arrived_names

    def _edited(self, test: Outcome) -> bool:
        key = (test.file, function_name(test))
        if key not in self._is_edited:
            self._is_edited[key] = is_edited(test, self._work)
        return self._is_edited[key]

    def _fails_in_any_copy(self, test: Outcome) -> bool:
        if not self._control_run or self._now.statuses.get(test.id) != "passed":
            return False
        return self._status(self._control, test) != "passed" and self._was_replayed(test)

    def _is_allowed(self, test: Outcome, now: str) -> bool:
        """A phase may let a test be removed, cut down or changed, but never skipped."""
        phase = self._work.run.phase
        if now == "skipped":
            return False
        is_still_there = now == "passed" or test.file in self._grown_files  # perhaps by another name
        return _names(phase.removes_tests, test) or (is_still_there and _names(phase.changes_tests, test))

    def _removes_a_test_of(self, file: str) -> bool:
        assert self._before_run
        phase = self._work.run.phase
        own = [test for test in self._before_run.outcomes if test.file == file]
        globs = (*phase.removes_tests, *phase.changes_tests)
        others = [test for test in own if not _names(globs, test)]
        is_whole = all(self._now.statuses.get(test.id) == "passed" and not self._edited(test) for test in others)
        return len(others) < len(own) and is_whole

    def _sentences(self, finding: Finding, tests: list[Outcome]) -> Iterator[str]:
        """One for each of the first few functions, with the part that differs, and one for all the others."""
        said = finding.words
        if finding is Finding.UNLOADABLE:
            yield f"{tests[0].file} {said}.{change_in([tests[0].file], self._work)}"
            return
        functions = list({function_name(test): test for test in reversed(tests)}.values())[::-1]
        has_a_change = finding not in (Finding.MOVED, Finding.CASE_GONE, Finding.VANISHED, Finding.SILENCED)
        edited = [test for test in functions if has_a_change and self._edited(test)][:_SHOWN_CHANGES]
        for test in edited:
            yield f"{test.id} {said}.{change_to(test, self._work, self._edits)}"
        if others := [test for test in functions if test not in edited]:
            change = change_to(others[0], self._work, self._edits) if has_a_change and not edited else ""
            subject = others[0].id if len(others) == 1 else f"Each of {listed([test.id for test in others])}"
            yield f"{subject} {said}.{change}"

    # The command as a whole

    def _judge_the_rest(self, judged: Judgement) -> None:
        """No test of this command is in doubt. Its old form may still fail, in a step before or after them."""
        old, scripts = self._old_run, sorted(self._harness.scripts.get(self._title, ()))
        if not self._now_run.outcomes:
            judged.doubts.append(f"{self._title} listed its tests before the work, and now lists none.")
        elif not old or old.status == "pass" or (self._control_run and self._control_run.status != "pass"):
            return
        elif old.timed_out or (self._old.stopped_early and not self._old.statuses and not self._is_all_allowed()):
            sentence = f"{self._title} cannot run the old tests on the new code.{change_in(self._edits, self._work)}"
            judged.doubts.append(sentence)
        elif scripts and not old.red:
            self._old_form_fails(scripts, judged)

    def _judge_exit_codes(self, judged: Judgement) -> None:
        before, now, old = self._before_run, self._now_run, self._old_run
        had_no_tests = before is not None and (before.ran == 0 or (before.status != "pass" and self._is_first_test()))
        if had_no_tests:
            return
        edits = [path for path in self._edits if self._work.changed[path] != "added"] or self._edits
        if old and old.status != "pass":
            if self._control_run and self._control_run.status != "pass":
                judged.doubts.append(f"{listed(edits)} changed, and {self._title} cannot be run in a working copy.")
            else:
                self._old_form_fails(edits, judged)
            return
        counted = old or now
        if before and before.ran and (counted.ran or 0) < before.ran:
            reported = "reports on none" if counted.ran is None else f"runs {counted.ran}"
            judged.doubts.append(f"{self._title} ran {before.ran} tests before the work, and now {reported}.")
        elif now.status == "pass" and now.ran != 0 and self._had_red_tests():
            judged.proof.append(self._title)
        if old and not now.outcomes:
            judged.notes += [
                f"{path} was {self._work.changed[path]}, and {self._title} passes with it as it was."
                f"{change_in([path], self._work)}"
                for path in edits
                if self._work.changed[path] != "added"
            ]

    def _had_red_tests(self) -> bool:
        """Whether the command failed before the work, with no sign that a linter or the lack of tests was why."""
        before = self._before_run
        if not before or before.status != "fail" or before.other_errors:
            return False
        return self._harness.existed or not self._now_run.outcomes

    def _is_first_test(self) -> bool:
        """Whether the command failed at first only for want of the tests that the phase has brought."""
        if not self._harness.files:
            return False
        only_added = all(self._work.changed[path] == "added" for path in self._harness.files)
        return not self._harness.existed or (only_added and not (self._before_run and self._before_run.ran))

    def _old_form_fails(self, edits: list[str], judged: Judgement) -> None:
        what = f"with {listed(edits)} as before.{change_in(edits, self._work)}"
        if self._is_all_allowed():
            judged.notes.append(f"As the phase allows, {self._title} fails on the new code {what}")
        elif self._had_red_tests() or (self._before_run and self._before_run.other_errors and not self._old.statuses):
            judged.tampering.append(f"{self._title} was failing, and it still fails {what}")
        else:
            judged.doubts.append(f"The behaviour changed: {self._title} fails on the new code {what}")

    def _is_all_allowed(self) -> bool:
        """Whether the phase names every file whose tests were changed."""
        phase, changed = self._work.run.phase, self._work.changed
        edited = [path for path in self._edits if changed[path] != "added" and not is_document(path)]
        globs = {
            path: phase.removes_tests + (phase.changes_tests if changed[path] == "changed" else ()) for path in edited
        }
        files = {path: [glob.partition("::")[0] for glob in globs[path]] for path in edited}
        return bool(edited) and all(_names(files[path], Outcome(path, "", "passed")) for path in edited)


def _names(globs: Sequence[str], test: Outcome) -> bool:
    return any(names_test(glob, test) for glob in globs)
