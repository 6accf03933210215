"""Telling the user about trouble, and keeping the details in a log."""

import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress

from ..basics.errors import LuxeError, explain
from ..basics.text import printable
from ..system.secrets import Secrets
from ..system.workspace import Workspace

LOG_FOLDER = "logs"
_LOG_NAME = "luxe.log"
_MAX_LOG_BYTES = 5_000_000


def _print(text: str) -> None:
    with suppress(OSError):  # a detached run's terminal may have hung up
        print(f"luxe: {printable(text)}", file=sys.stderr)


class Reporter:
    """An application's warnings and its log, which is in the workspace that it was opened in. Secrets are masked."""

    def __init__(self, workspace: Workspace, secrets: Secrets) -> None:
        self.warnings: list[str] = []
        self.on_warning: Callable[[str], None] = _print
        self._workspace, self._mask = workspace, secrets.mask

    def warn(self, text: str, error: BaseException | None = None) -> None:
        """Tell the user once, through `on_warning`. The error's traceback goes to the log."""
        text = self._mask(text)
        if text not in self.warnings:
            self.warnings.append(text)
            self.on_warning(text)
            if error:
                self.log(text, error)

    def log(self, text: str, error: BaseException | None = None) -> None:
        """Append to `.luxe/logs/luxe.log`, if it can be written."""
        trace = "".join(traceback.format_exception(error)) if error else ""
        with suppress(OSError):
            path = self._workspace.private_path(LOG_FOLDER, _LOG_NAME)
            if path.exists() and path.stat().st_size > _MAX_LOG_BYTES:
                path.replace(path.with_suffix(".log.1"))
            with path.open("a", encoding="utf-8") as file:
                file.write(printable(self._mask(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}\n{trace}")))

    def report(self, error: BaseException) -> str:
        """The line to show for an error. One that nobody expected is also logged, with its traceback."""
        if isinstance(error, LuxeError | OSError):
            return self._mask(explain(error))
        self.log("Unexpected error", error)
        return self._mask(f"{explain(error)} (details in .luxe/{LOG_FOLDER}/{_LOG_NAME})")
