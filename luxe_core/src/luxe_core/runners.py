"""What a test runner tells the `test` tool and the gates. Paths are relative to the workspace."""

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

from attrs import frozen

from .basics.globs import matches_glob
from .spec.check_services import Recorder, TestRunner

__all__ = ["Failure", "Outcome", "Recorder", "Recording", "Report", "Selection", "TestRunner", "names_test"]


@frozen
class Failure:
    """Why one test failed, in few enough words to show an agent."""

    test: str  # its names, outermost first, joined by "::". Empty if a whole file did not load.
    file: str  # the file that defines the test, or "" if the output does not say
    location: str  # "path:line", or ""
    message: str

    def __str__(self) -> str:
        return "\n  ".join([f"{self.location or self.file} {self.test}".strip(), *self.message.splitlines()])


@frozen
class Outcome:
    """How one test ended. An expected failure counts as skipped."""

    file: str  # the file that defines the test, or "" if the runner does not say
    name: str  # as in `Failure.test`, so it is empty for a file that failed to load or was skipped whole
    status: Literal["passed", "failed", "skipped"]

    @property
    def id(self) -> str:
        """`file::name`, which pairs a test's outcomes from run to run."""
        return "::".join(filter(None, (self.file, self.name)))

    @property
    def bare_name(self) -> str:
        """The name without its `[parameters]`, which may hold a date or a random value."""
        return self.name.partition("[")[0] if self.name.endswith("]") else self.name


@frozen
class Report:
    """What a runner said of one run."""

    passed: int | None  # None if the output gives no count, which is not zero
    failed: int = 0
    skipped: int = 0
    failures: tuple[Failure, ...] = ()
    complete: bool = True  # False if the run stopped before it had tried every test
    outcomes: tuple[Outcome, ...] = ()  # one for every test, or none if the runner does not list them all

    @property
    def ran(self) -> int | None:
        """How many tests passed or failed, if that is known."""
        return None if self.passed is None else self.passed + self.failed

    @property
    def counts(self) -> str:
        """Such as "3 passed, 1 failed"."""
        counts = {"passed": self.passed, "failed": self.failed, "skipped": self.skipped}
        listed = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
        return "no tests ran" if not listed and self.ran == 0 else listed


@frozen
class Selection:
    """The test files that a run is wanted for. Running more is no fault, and with no `files` all are wanted."""

    files: tuple[str, ...] = ()
    others: tuple[str, ...] = ()  # the other known test files, for a runner that can only leave files out


class Recording(Protocol):
    """One run of a command, arranged so that any known runner inside it lists its tests."""

    argv: Sequence[str]  # what to run
    env: Mapping[str, str]  # what to add to the environment

    def reports(self, output: str) -> dict[str, Report]:
        """Once the command has ended, the report of each runner that listed its tests, by the runner's name."""


def names_test(glob: str, test: Outcome) -> bool:
    """Whether a glob in a plan or a setting names a test: by its path, folder, file name, name or `path::name`."""
    plain_name = test.name.partition("[")[0]  # without its parameters
    file_name = test.file.rpartition("/")[2]
    names = {test.id, test.file, file_name, test.name, plain_name, *plain_name.split("::")}
    names |= {f"{file}::{name}" for file in (test.file, file_name) for name in (plain_name, plain_name.split("::")[-1])}
    patterns = (f"{glob}/**", f"{glob}::*")
    return glob in names or any(matches_glob(name, pattern) for name in names if name for pattern in patterns)
