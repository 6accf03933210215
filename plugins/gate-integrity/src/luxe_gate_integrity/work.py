"""What the gate has to go on: the files before and after the work, and the runs on each."""

from collections.abc import Iterable, Mapping, Sequence

from attrs import Factory, define, frozen

from luxe_core import some_of
from luxe_core.checks import CommandRun, GateRun, Snapshots

_LONGEST_TEXT = 2_000_000
_NAMED_TESTS = 5


class Tree:
    """A snapshot's text files, each fetched at most once."""

    def __init__(self, snapshots: Snapshots, snapshot: str) -> None:
        self.snapshots, self.snapshot = snapshots, snapshot
        self.texts: dict[str, str] = {}  # those that were fetched and exist. A binary or huge one is empty.
        self._asked: set[str] = set()

    def text(self, path: str) -> str:
        return self.texts.get(path, "")

    async def fetch(self, paths: Iterable[str]) -> bool:
        """False if there was nothing new to ask for."""
        wanted = sorted(path for path in set(paths) - self._asked if path and not path.startswith(("/", "../")))
        self._asked.update(wanted)
        for path, data in (await self.snapshots.read(self.snapshot, wanted) if wanted else {}).items():
            is_text = len(data) < _LONGEST_TEXT and b"\0" not in data
            self.texts[path] = data.decode("utf-8-sig", "replace").replace("\r\n", "\n") if is_text else ""
        return bool(wanted)


@frozen
class Work:
    """A phase's work at one claim."""

    run: GateRun
    old: Tree
    new: Tree
    changed: Mapping[str, str]  # "added", "changed" or "deleted", by path
    before: Mapping[str, CommandRun]  # the old tests on the old code
    now: Mapping[str, CommandRun]  # the new tests on the new code


async def read_work(run: GateRun) -> Work:
    changes = run.changes
    changed = {file.path: file.status for file in changes.files}
    old, new = Tree(changes.snapshots, changes.before), Tree(changes.snapshots, changes.after)
    red_files = {test.file for command in run.baseline_evidence.values() for test in command.red}
    for tree in (old, new):
        await tree.fetch([*changed, *red_files])
    return Work(run, old, new, changed, run.baseline_evidence, run.evidence)


@define
class Judgement:
    """What the gate has found, in sentences, by what follows from each."""

    tampering: list[str] = Factory(list)
    doubts: list[str] = Factory(list)
    notes: list[str] = Factory(list)
    proof: list[str] = Factory(list)


def files_with_tests(*runs: CommandRun) -> set[str]:
    return {test.file for run in runs for test in run.outcomes}


def listed(names: Sequence[str]) -> str:
    return some_of(names, _NAMED_TESTS)
