"""Running a claim's commands once more, in a working copy where some files are different."""

import os
import shutil
import tempfile
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from attrs import frozen

from luxe_core import LuxeError, Workspace, write_file
from luxe_core.checks import CommandRun, WorkingCopies
from luxe_core.runners import Selection

from .reading import without_parameters

StandIns = Mapping[str, bytes | None]  # what each of these files is to hold; None is no file


@frozen
class Trials:
    """Questions about a claim that has passed its checks."""

    copies: WorkingCopies | None
    rerun: Callable[[Workspace, Selection], Awaitable[Sequence[CommandRun]]]
    tree: str  # the snapshot that was checked
    claimed: Sequence[CommandRun]  # how its commands ended

    async def holds_without(self, ignored: Collection[str]) -> bool:
        """Whether the commands do as well without these ignored files. A test that skips itself does not."""
        runs, claimed = await self._run(dict.fromkeys(ignored), Selection()), {run.title: run for run in self.claimed}
        holds = (run.status == "pass" or run.fails_as_before(claimed.get(run.title)) for run in runs)
        newly_skipped = _tests(runs, "skipped") - _tests(self.claimed, "skipped")
        return bool(runs) and all(holds) and not newly_skipped

    async def proof_fails_with(self, stand_ins: StandIns, proof: Collection[str]) -> bool:
        """Whether the stand-ins keep one of the tests that show the work from passing."""
        tests = [test for run in self.claimed for test in run.outcomes]
        files = {test.file for test in tests if test.id in proof or test.file in proof}
        others = {test.file for test in tests if test.file} - files
        selection = Selection(tuple(sorted(files)), tuple(sorted(others))) if files and all(files) else Selection()
        stand_ins = {path: content for path, content in stand_ins.items() if path not in files}  # the tests must stay
        if not stand_ins or not (runs := await self._run(stand_ins, selection)):
            return False
        lost = without_parameters(proof) - _passing(runs)
        return bool(lost) and not lost.isdisjoint(_passing(await self._run({}, selection)))  # or the copy is to blame

    async def _run(self, stand_ins: StandIns, selection: Selection) -> Sequence[CommandRun]:
        """Empty if the commands could not be run."""
        if not self.claimed or not self.copies:
            return ()
        try:
            async with self.copies.replay(self.tree) as copy:
                with _standing_in(copy.root, stand_ins):
                    return await self.rerun(copy, selection)
        except (LuxeError, OSError):
            return ()


def _tests(runs: Sequence[CommandRun], status: str) -> set[str]:
    return without_parameters([test.id for run in runs for test in run.outcomes if test.status == status])


def _passing(runs: Sequence[CommandRun]) -> set[str]:
    """Whatever can be a proof: a test, a file that loads, or a whole command."""
    files = {test.file for run in runs for test in run.outcomes if test.status == "passed"}
    commands = {run.title for run in runs if run.status == "pass"}
    return _tests(runs, "passed") | without_parameters(files | commands)


@contextmanager
def _standing_in(root: Path, stand_ins: StandIns) -> Iterator[None]:
    """The copy is used again, and nothing else would bring its ignored files back."""
    with tempfile.TemporaryDirectory() as folder:
        held = {root / path: Path(folder, str(number)) for number, path in enumerate(stand_ins)}
        if any(map(_is_behind_a_link, held)):
            raise LuxeError("a file is behind a link")
        try:
            for path, content in stand_ins.items():
                if os.path.lexists(file := root / path):
                    shutil.move(file, held[file])
                if content is not None:
                    write_file(file, content)
                    if held[file].is_file():
                        shutil.copymode(held[file], file)
            yield
        finally:
            for file, original in held.items():
                if os.path.lexists(original) and not _is_behind_a_link(file):
                    file.unlink(missing_ok=True)
                    shutil.move(original, file)


def _is_behind_a_link(file: Path) -> bool:
    """Luxe acts unconfined, so never through a link."""
    return file.parent.resolve() != file.parent
