"""Telling the ignored files that a program only put out from those that a phase has lost, or that its commit needs."""

import re
import time
from collections.abc import Collection
from pathlib import PurePosixPath

from attrs import evolve

from luxe_core import Event, Session, ToolStarted

from ..checkpoints import authorship_of
from ..fixtures import is_in_fixtures
from ..places.attention import is_passing, matters
from ..places.stock import Stock
from ..rulings import Checker

_MAY_BE_AN_EXPORT = re.compile(r"\.(json|ya?ml)$")
# A simple command that shows or removes files, and writes none.
_ONLY_LOOKS = re.compile(r"\s*(cat|head|tail|wc|ls|stat|du|file|grep|rg|jq|diff|cmp|test|rm)\s(2>\S*|[^>])*")


class ByProducts:
    """What one session's commands and gates have left where git does not look."""

    def __init__(self, session: Session, checker: Checker) -> None:
        self._app, self._tools, self._checker = session.app, session.tools, checker
        self._began = time.time()
        self._by_gates: set[str] = set()
        self._targets: list[str] = []  # the path or the command of each of the agent's calls that may have written
        session.subscribe(self._watch)

    def _watch(self, event: Event) -> None:
        if not isinstance(event, ToolStarted):
            return
        arguments, tool = event.call.arguments, self._tools.get(event.call.name)
        if not tool or tool.kind not in ("read", "search"):
            self._targets.append(str(arguments.get("path", "")))
        commands = re.split(r"[;&|\n]", str(arguments.get("command", "")))
        self._targets += [command for command in commands if not _ONLY_LOOKS.fullmatch(command)]

    async def note_those_of_the_gates(self, stock: Stock, *, since: float) -> None:
        """A file that the gates rewrite each time, such as a test database, is no loss, even if it comes out alike."""
        if paths := _of_interest(stock) - self._by_gates:
            by_gates = await authorship_of(self._app).changes(stock.tree, stock.tree, since)
            self._by_gates |= {change.path for change in by_gates} | self._written_since(paths, since)

    async def taken_out_of(self, stock: Stock) -> Stock:
        """The stock of an accepted claim, with only those ignored files that a person should hear of."""
        paths = _of_interest(stock) - self._by_gates
        data = self._written_since(paths & stock.ignored_data, self._began)
        output = {path for path in data if not is_in_fixtures(path) and not self._was_made_by_name(path)}
        output -= {one.path for one in stock.ignored if matters(one) and not _MAY_BE_AN_EXPORT.search(one.path)}
        # Tests also write to a database that the agent has filled for them, and that they cannot do without.
        output |= {path for path in self._by_gates & stock.ignored_data if not is_passing(path)}
        # Code names what it writes as well as what it reads. Only a run without the file can tell which this is.
        is_only_output = bool(output) and await self._checker.trials().holds_without(output)
        paths = paths - output if is_only_output else paths | output
        return evolve(stock, ignored=[change for change in stock.ignored if change.path in paths])

    def _written_since(self, paths: Collection[str], since: float) -> set[str]:
        files = {path: self._app.workspace / path for path in paths}
        return {path for path, file in files.items() if file.exists() and file.stat().st_mtime > since}

    def _was_made_by_name(self, path: str) -> bool:
        """Such a file was made on purpose, and the code may need it although no test does."""
        return any(PurePosixPath(path).name in target for target in self._targets)


def _of_interest(stock: Stock) -> set[str]:
    return {change.path for change in stock.ignored if matters(change) or change.path in stock.ignored_data}
