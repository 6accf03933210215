"""Telling the ignored files that a program only put out from those that a phase has lost, or that its commit needs."""

import time
from collections.abc import Collection
from pathlib import PurePosixPath

from attrs import evolve

from luxe_core import Event, Session, ToolStarted

from ..checkpoints import authorship_of
from ..fixtures import is_in_fixtures
from ..places.attention import matters
from ..places.stock import Stock
from ..rulings import Checker


class ByProducts:
    """What one session's commands and gates have left where git does not look."""

    def __init__(self, session: Session, checker: Checker) -> None:
        self._app, self._checker = session.app, checker
        self._began = time.time()
        self._paths: set[str] = set()
        self._targets: list[str] = []  # the path or the command of each of the agent's calls
        session.subscribe(self._watch)

    def _watch(self, event: Event) -> None:
        if isinstance(event, ToolStarted):
            self._targets += [str(event.call.arguments.get(key, "")) for key in ("path", "command")]

    async def note_those_of_the_gates(self, stock: Stock, *, since: float) -> None:
        """A file that the gates rewrite each time, such as a test database, is no loss, even if it comes out alike."""
        if paths := self._of_interest(stock):
            by_gates = await authorship_of(self._app).changes(stock.tree, stock.tree, since)
            self._paths |= {change.path for change in by_gates} | self._written_since(paths, since)

    async def taken_out_of(self, stock: Stock) -> Stock:
        """The stock of an accepted claim, with only those ignored files that a person should hear of."""
        paths = self._of_interest(stock)
        # Code names what it writes as well as what it reads. Only a run without the file can tell which this is.
        data = self._written_since(paths & stock.ignored_data, self._began)
        output = {path for path in data if not is_in_fixtures(path) and not self._was_made_by_name(path)}
        output -= {change.path for change in stock.ignored if matters(change)}
        if output and await self._checker.holds_without(output):
            self._paths |= output
        paths -= self._paths
        return evolve(stock, ignored=[change for change in stock.ignored if change.path in paths])

    def _of_interest(self, stock: Stock) -> set[str]:
        return {one.path for one in stock.ignored if matters(one) or one.path in stock.ignored_data} - self._paths

    def _written_since(self, paths: Collection[str], since: float) -> set[str]:
        files = {path: self._app.workspace / path for path in paths}
        return {path for path, file in files.items() if file.exists() and file.stat().st_mtime > since}

    def _was_made_by_name(self, path: str) -> bool:
        """Such a file was made on purpose, and the code may need it although no test does."""
        return any(PurePosixPath(path).name in target for target in self._targets)
