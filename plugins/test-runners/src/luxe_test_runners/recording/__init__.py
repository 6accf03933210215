"""Getting one outcome for each test from a command.

The runner may lie behind a script, `make` or `npm test`, so it is reached through the environment: each language's
module sets the variables that its runners read, or puts a shim on the PATH, and afterwards collects the results.
"""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from luxe_core.runners import Report, Selection

from . import cargo, go, javascript, junit, python
from .stage import Collector, Stage

_LANGUAGES: tuple[Callable[[Stage], dict[str, Collector]], ...] = (
    python.arrange,
    javascript.arrange,
    cargo.arrange,
    go.arrange,
)


class StandardRecording:
    def __init__(self, stage: Stage, collectors: Mapping[str, Collector]) -> None:
        self.argv: Sequence[str] = stage.argv
        self.env: Mapping[str, str] = stage.added
        self._collectors = collectors

    def reports(self, output: str) -> dict[str, Report]:
        return {runner: report for runner, collect in self._collectors.items() if (report := collect(output))}


class StandardRecorder:
    """The `Recorder` service."""

    @contextmanager
    def record(
        self, argv: Sequence[str], *, root: Path, cwd: Path, env: Mapping[str, str], junit: str, selection: Selection
    ) -> Iterator[StandardRecording]:
        with ExitStack() as exits:
            folder = exits.enter_context(tempfile.TemporaryDirectory(prefix="luxe-tests-", ignore_cleanup_errors=True))
            stage = Stage(list(argv), root, cwd, env, selection, Path(folder), exits)
            yield StandardRecording(stage, _arrange(stage, junit))


def _arrange(stage: Stage, reports_glob: str) -> dict[str, Collector]:
    if reports_glob:  # the user has arranged the reports, so the runner is left alone
        return junit.arrange(stage, reports_glob)
    return {runner: collect for arrange in _LANGUAGES for runner, collect in arrange(stage).items()}
