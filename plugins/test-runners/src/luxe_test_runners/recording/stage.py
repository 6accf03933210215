"""What every language needs to arrange a run, and to turn its results into a report."""

import json
import os
import shlex
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

from attrs import Factory, define

from luxe_core import Json, printable
from luxe_core.runners import Failure, Outcome, Report, Selection

from ..output import brief, place_in_project

HOOKS = Path(__file__).with_name("hooks")
Status = Literal["passed", "failed", "skipped"]
# Takes the command's output, and gives a runner's report if that runner listed its tests.
Collector = Callable[[str], Report | None]

_STRENGTH = {"skipped": 0, "passed": 1, "failed": 2}
_DEPTH = 3
_NOT_THE_PROJECTS = {"node_modules", "target", "vendor"}


@define
class Stage:
    """One command that is about to run."""

    argv: list[str]
    root: Path
    cwd: Path
    env: Mapping[str, str]
    selection: Selection
    folder: Path  # temporary, and the command may write in it
    exits: ExitStack
    added: dict[str, str] = Factory(dict)  # to the environment

    def put_first(self, variable: str, value: str, separator: str) -> None:
        """Add to a variable, keeping what the user has in it."""
        self.added[variable] = separator.join(filter(None, (value, self.added.get(variable, self.env.get(variable)))))

    def shim(self, program: str, script: str) -> None:
        """Put one of `hooks/*.sh` on the PATH in a program's place. It finds the program itself in `$real`."""
        is_named_by_path = "/" in self.argv[0] and Path(self.argv[0]).name == program
        real = str(self.cwd / self.argv[0]) if is_named_by_path else shutil.which(program, path=self.env.get("PATH"))
        if not real or not os.access(real, os.X_OK):
            return
        shims = self.folder / "bin"
        if not shims.exists():
            shims.mkdir()
            self.put_first("PATH", str(shims), os.pathsep)
        values = {"real": real, "program": program, "folder": self.folder, "hooks": HOOKS}
        head = "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in values.items())
        body = (HOOKS / "shim.sh").read_text() + (HOOKS / script).read_text()
        (shims / program).write_text(f"#!/bin/sh\n{head}{body}")
        (shims / program).chmod(0o755)
        if is_named_by_path:
            self.argv[0] = str(shims / program)

    def relative(self, path: str | Path) -> str:
        """A path as the workspace names it, so that it is the same in a working copy."""
        whole = Path(os.path.normpath(self.cwd / path))
        if not whole.is_relative_to(self.root):
            whole = whole.resolve()
        return whole.relative_to(self.root).as_posix() if whole.is_relative_to(self.root) else str(path)

    def find(self, name: str) -> Iterator[Path]:
        """Where a relative path exists, nearest first: a script may have run its runner from another folder."""
        above = [folder for folder in (self.cwd, *self.cwd.parents) if folder.is_relative_to(self.root)]
        yield from (folder / name for folder in above if os.path.exists(folder / name))
        yield from (folder / name for folder in self._folders_below if os.path.exists(folder / name))

    @cached_property
    def _folders_below(self) -> list[Path]:
        found, level = [], [self.cwd]
        for _ in range(_DEPTH):
            level = [child for folder in level for child in _subfolders(folder)]
            found += level
        return found

    def runs_of(self, runner: str) -> list[Json]:
        """The JSON that was left in the temporary folder for each of a runner's runs."""
        runs = []
        for path in sorted(self.folder.glob(f"{runner}-*.json")):
            with suppress(ValueError):  # a runner that was killed leaves half a file, which says nothing
                runs.append(json.loads(path.read_text("utf-8", "replace")))
        return runs


def _subfolders(folder: Path) -> list[Path]:
    names = next(os.walk(folder), ("", [], []))[1]
    return [folder / name for name in sorted(names) if not name.startswith(".") and name not in _NOT_THE_PROJECTS]


@define
class Tally:
    """A runner's results, as they are read."""

    stage: Stage
    outcomes: dict[tuple[str, str], Outcome] = Factory(dict)
    failures: dict[tuple[str, str], Failure] = Factory(dict)
    complete: bool = True

    def add(self, file: str, name: str, status: Status, message: str = "", location: str = "") -> None:
        """Of tests that share a name, one that fails decides."""
        name = self._portable(name)
        known = self.outcomes.get((file, name))
        if known is None or _STRENGTH[status] > _STRENGTH[known.status]:
            self.outcomes[file, name] = Outcome(file, name, status)
        if status == "failed":
            failure = Failure(name, file, self._portable(location), brief(self._portable(printable(message))))
            self.failures.setdefault((file, name), failure)

    def add_records(self, records: Iterable[Json]) -> None:
        """Results in the form that Luxe's own hooks write."""
        for record in records:
            if record.get("stopped"):
                self.complete = False
                continue
            file = self.stage.relative(record["file"]) if record.get("file") else ""
            location = place_in_project(record.get("trace", ""))
            self.add(file, "::".join(record["names"]), record["status"], record.get("message", ""), location)

    def _portable(self, text: str) -> str:
        return text.replace(f"{self.stage.root}/", "")

    def report(self) -> Report:
        outcomes = tuple(self.outcomes.values())
        counts = Counter(outcome.status for outcome in outcomes if outcome.name)
        failures = tuple(failure for key, failure in self.failures.items() if self.outcomes[key].status == "failed")
        return Report(counts["passed"], counts["failed"], counts["skipped"], failures, self.complete, outcomes)


def hook_collector(stage: Stage, runner: str) -> Collector:
    """Reads the JSON files that a hook wrote for this runner, one for each run."""

    def collect(output: str) -> Report | None:
        tally, runs = Tally(stage), stage.runs_of(runner)
        for run in runs:
            tally.add_records(run["tests"])
        return tally.report() if runs else None

    return collect
