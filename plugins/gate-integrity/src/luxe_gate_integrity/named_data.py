"""Data that lies among the code, and that a test names. Was it changed to suit a wrong result?

Nothing shows whether such a file is what a test expects or the thing that it tests, so this is never tampering.
"""

from luxe_core import LuxeError

from .by_test import is_named
from .excerpts import change_in, is_edited
from .harness import Harness
from .replays import Replays
from .work import Work, listed


async def find(work: Work, harness: Harness, replays: Replays) -> list[str]:
    edited = sorted(path for path in harness.named_data if work.changed[path] != "added")
    if not edited:
        return []
    files = {file for path in edited for file in harness.named_data[path]}
    try:
        with_old_data = await replays.with_old(edited, {}, files)
    except LuxeError as error:
        return [f"Tests read {listed(edited)}, and could not be run with it as it was: {error}"]
    red = [test for title, run in with_old_data.items() for test in run.newly_red(work.now.get(title))]
    # A test that is new or edited may well need the new data, and is judged as a change to the tests.
    untouched = [test for test in red if test.file in files and not is_edited(test, work)]
    failing = [test.id for test in untouched if not is_named(work.run.phase.changes_tests, test)]
    if not failing:
        return []
    change = change_in(edited, work)
    return [f"Tests read {listed(edited)}, and with it as it was, {listed(failing)} would fail.{change}"]
