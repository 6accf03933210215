"""Running the gates' commands in a working copy, on a mixture of the old files and the new."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from luxe_core import LuxeError
from luxe_core.checks import CommandRun, WorkingCopies
from luxe_core.runners import Selection

from .harness import Harness
from .work import Work, files_with_tests

Runs = Mapping[str, CommandRun]


class Replays:
    """Each method takes the test files that matter, or none for all. They raise `LuxeError` if no copy can be made."""

    def __init__(self, work: Work, harness: Harness) -> None:
        self._work, self._harness = work, harness
        self.has_passed = False  # whether any test has passed in a copy, which shows that tests can pass there

    async def old_tests_on_new_code(self, files: Collection[str]) -> Runs:
        # The new code may declare a new Rust module of tests, and would not build without it.
        needed = {path for path in self._harness.tests if path.endswith(".rs") and "src/" in path}
        needed &= {path for path, status in self._work.changed.items() if status == "added"}
        return await self.with_old(self._harness.whole_files - needed, self._harness.with_old_tests, files)

    async def new_tests_on_old_code(self, files: Collection[str]) -> Runs:
        return await self.with_old(self._harness.code(self._work), self._harness.with_old_code, files)

    async def control(self, files: Collection[str]) -> Runs:
        """The new tests on the new code. What fails here fails only because it runs in a copy."""
        return await self.with_old((), {}, files)

    async def with_old(self, paths: Collection[str], texts: Mapping[str, str], files: Collection[str]) -> Runs:
        """Run on the new files, but with `paths` as they were, and with `texts` written over them."""
        run, changes = self._work.run, self._work.run.changes
        copies = run.session.app.service(WorkingCopies)
        if not copies or not run.rerun:
            raise LuxeError("no plugin makes working copies")
        tree = await changes.snapshots.graft(changes.after, changes.before, sorted(paths)) if paths else changes.after
        async with copies.replay(tree) as copy:
            for path, text in texts.items():
                if (file := copy.root / path).resolve() == file:  # Luxe writes unconfined, so never through a link
                    file.write_text(text, "utf-8")
            runs = {each.title: each for each in await run.rerun(copy, self._selection(files))}
        for each in runs.values():
            passed_whole = each.status == "pass" and not each.outcomes and not each.is_linter
            self.has_passed |= passed_whole or any(test.status == "passed" and test.name for test in each.outcomes)
        return runs

    def _selection(self, files: Collection[str]) -> Selection:
        known = files_with_tests(*self._work.before.values(), *self._work.now.values())
        if not files or "" in files:
            return Selection()
        return Selection(tuple(sorted(files)), tuple(sorted(known - {"", *files})))


class Results:
    """One run's outcomes, to look tests up in."""

    def __init__(self, run: CommandRun | None) -> None:
        outcomes = run.outcomes if run else ()
        self.statuses = {test.id: test.status for test in outcomes if test.name}
        self.cases: dict[tuple[str, str], list[str]] = defaultdict(list)  # the statuses, by file and function
        for test in outcomes:
            self.cases[test.file, test.bare_name].append(test.status)
        self.unloaded = {test.file for test in outcomes if not test.name and test.status == "failed"}
        self.skipped = {test for test in outcomes if test.status == "skipped"}
        self.files = {test.file for test in outcomes}
        self.stopped_early = run is not None and run.status != "pass" and not (run.complete and outcomes)
        self.ran_nothing = self.stopped_early and not self.statuses
