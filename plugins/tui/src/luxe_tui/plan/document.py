"""The Markdown that is being read or approved, and the file behind it."""

from __future__ import annotations

from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING

from luxe_core import LuxeError, Runs, read_text

if TYPE_CHECKING:
    from ..app import LuxeApp

_MOST_BYTES = 2_000_000


class Document:
    """A text with its secrets masked, and the file that it came from. Without a `path` it cannot be edited."""

    def __init__(self, ui: LuxeApp, source: str, path: Path | None) -> None:
        self._ui, self.source, self.path = ui, source, path

    @property
    def name(self) -> str:
        workspace = self._ui.luxe.workspace
        if not self.path:
            return "The plan"
        return str(self.path.relative_to(workspace) if self.path.is_relative_to(workspace) else self.path)

    def read(self) -> None:
        if not self.path or not self.path.is_file():
            raise LuxeError(f"There is no {self.name}. Plan mode writes one.")
        if self.path.stat().st_size > _MOST_BYTES:
            raise LuxeError(f"{self.name} is over {_MOST_BYTES // 1_000_000} MB, which is too long to show.")
        self.source = self._ui.luxe.mask(read_text(self.path))

    async def edit(self) -> None:
        """Open the file itself, so that a secret which is masked here stays as it is there."""
        if not self.path:
            raise LuxeError("This plan is in no file. Say what to change instead.")
        if await self._is_frozen():
            raise LuxeError("The plan is frozen while the loop works in your checkout. Use /loop pause.")
        await self._ui.edit_file(self.path)
        self.read()

    async def _is_frozen(self) -> bool:
        """Asked afresh, since the run may have been started in another terminal."""
        runs = self._ui.luxe.service(Runs)
        if not (runs and runs.has_news):
            return False
        async with aclosing(runs.follow()) as views:
            run = await anext(views)
        return run.is_running and run.in_checkout
