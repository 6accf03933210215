"""The old tests on the new code: do the edits to the tests hide anything?"""

from luxe_core import LuxeError
from luxe_core.checks import CommandRun

from .by_command import judge_exit_codes, judge_other_steps
from .by_test import OldTests
from .comparison import Comparison
from .harness import Harness
from .replays import Replays, Results, Runs
from .work import Judgement, Work, files_with_tests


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
        before, now = work.before.get(title), work.now[title]
        runs = Comparison(work, harness, title, before, now, old_form.get(title), control.get(title), files or ())
        if not before or not before.outcomes:
            judge_exit_codes(runs, judged)
        else:
            has_said_why = OldTests(runs).add_to(judged)
            if not has_said_why:
                judge_other_steps(runs, judged)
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
    known = files_with_tests(*work.before.values())
    is_needed = False
    for title in commands:
        before, now = work.before.get(title), Results(work.now[title])
        if not before or not before.outcomes:
            if edited or (before and before.status == "fail" and before.ran):
                # A command that lists no tests runs whole, whatever is selected for the others.
                is_needed = True
            continue
        # A new file can reach into other tests, so whatever was mended or went missing is run without it.
        files |= {test.file for test in before.outcomes if now.statuses.get(test.id, "") != test.status and test.name}
        files |= {test.file for test in before.red if not test.name and test.file not in now.unloaded}
    # A helper, a fixture or a setting may bear on any test.
    if edited - known:
        return set()
    return files | edited if files or edited or is_needed else None
