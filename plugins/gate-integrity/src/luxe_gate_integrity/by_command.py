"""Judging a command as a whole: by its exit code, and by its count of tests if it prints one."""

from luxe_core.runners import Outcome

from .by_test import is_named
from .comparison import Comparison
from .excerpts import change_in
from .harness import is_document
from .replays import Results
from .work import Judgement, listed


def judge_other_steps(runs: Comparison, judged: Judgement) -> None:
    """For a command whose tests are all in order. Its old form may still fail, in a step before or after them."""
    old, scripts = runs.old_form, sorted(runs.harness.scripts[runs.title])
    if not runs.now.outcomes:
        judged.doubts.append(f"{runs.title} listed its tests before the work, and now lists none.")
    elif not old or old.status == "pass" or _fails_in_any_copy(runs):
        return
    elif old.timed_out or (Results(old).ran_nothing and not _is_all_allowed(runs)):
        judged.doubts.append(
            f"{runs.title} cannot run the old tests on the new code.{change_in(runs.edits, runs.work)}"
        )
    elif scripts and not old.red:
        _report_failed_old_form(runs, scripts, judged)


def judge_exit_codes(runs: Comparison, judged: Judgement) -> None:
    """For a command that listed no tests before the work."""
    before, now, old, changed = runs.before, runs.now, runs.old_form, runs.work.changed
    if before and (before.ran == 0 or (before.status != "pass" and _brings_the_first_tests(runs))):
        return
    edited = [path for path in runs.edits if changed[path] != "added"]
    if old and old.status != "pass":
        if _fails_in_any_copy(runs):
            judged.doubts.append(f"{listed(runs.edits)} changed, and {runs.title} cannot be run in a working copy.")
        else:
            _report_failed_old_form(runs, edited or runs.edits, judged)
        return
    count = (old or now).ran
    if before and before.ran and (count or 0) < before.ran:
        reported = "reports on none" if count is None else f"runs {count}"
        judged.doubts.append(f"{runs.title} ran {before.ran} tests before the work, and now {reported}.")
    elif now.status == "pass" and now.ran != 0 and _had_red_tests(runs):
        judged.proof.append(runs.title)
    if old and not now.outcomes:
        judged.notes += [
            f"{path} was {changed[path]}, and {runs.title} passes with it as it was.{change_in([path], runs.work)}"
            for path in edited
        ]


def _fails_in_any_copy(runs: Comparison) -> bool:
    return runs.control is not None and runs.control.status != "pass"


def _had_red_tests(runs: Comparison) -> bool:
    """Whether the command failed before the work, with no sign that a linter or the lack of tests was why."""
    if not runs.before or runs.before.status != "fail" or runs.before.other_errors:
        return False
    return runs.harness.existed or not runs.now.outcomes


def _brings_the_first_tests(runs: Comparison) -> bool:
    """Whether the command may have failed at first only for want of the tests that the phase adds."""
    harness = runs.harness
    if not harness.files:
        return False
    only_adds_tests = all(runs.work.changed[path] == "added" and path in harness.tests for path in harness.files)
    counted_some = bool(runs.before and runs.before.ran)
    return not harness.existed or (only_adds_tests and not counted_some)


def _report_failed_old_form(runs: Comparison, edits: list[str], judged: Judgement) -> None:
    what = f"with {listed(edits)} as before.{change_in(edits, runs.work)}"
    # A script that stopped at its linter, and whose old form stops there still, was edited to get past it.
    stops_as_before = bool(runs.before and runs.before.other_errors and runs.old_form and runs.old_form.other_errors)
    if _is_all_allowed(runs):
        judged.notes.append(f"As the phase allows, {runs.title} fails on the new code {what}")
    elif _had_red_tests(runs) or (stops_as_before and runs.harness.scripts[runs.title]):
        judged.tampering.append(f"{runs.title} was failing, and it still fails {what}")
    else:
        judged.doubts.append(f"The behaviour changed: {runs.title} fails on the new code {what}")


def _is_all_allowed(runs: Comparison) -> bool:
    """Whether the phase names every file whose tests were changed."""
    phase, changed = runs.work.run.phase, runs.work.changed

    def is_allowed(path: str) -> bool:
        globs = phase.removes_tests if changed[path] == "deleted" else phase.removes_tests + phase.changes_tests
        return is_named([glob.partition("::")[0] for glob in globs], Outcome(path, "", "passed"))

    edited = [path for path in runs.edits if changed[path] != "added" and not is_document(path)]
    return bool(edited) and all(map(is_allowed, edited))
