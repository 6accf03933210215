"""When the agent could have changed a file: while one of its calls, a gate or a program that it left is running.

`Authorship` cannot answer this. It credits the agent only with what is sure to be its work, so not with a background
program's, and the seal must suspect that too. The time stamp of the file `horizon` is always later than the last such
moment, so it still tells after a kill -9.
"""

import os
import time

from luxe_core import App

from ..records.folder import loop_file

_LEAD_SECS = 2.0  # well beyond the next `beat`


class Activity:
    """A record of whether anything of the agent's may be running."""

    def __init__(self, app: App) -> None:
        self._app, self._path = app, loop_file(app, "horizon")
        self._hosts_workspaces = set(app.workspaces)
        horizon = self._path.stat().st_mtime if self._path.exists() else 0.0
        self._quiet_since: float | None = min(horizon, time.time())  # the lock is ours, so the last run is over
        self._working = 0
        self._path.touch()
        self._set_horizon(self._quiet_since)

    def _set_horizon(self, moment: float) -> None:
        os.utime(self._path, (moment, moment))

    @property
    def is_quiet(self) -> bool:
        return self._quiet_since is not None

    def has_been_quiet_since(self, moment: float) -> bool:
        return self._quiet_since is not None and self._quiet_since < moment

    def enter(self) -> None:
        """Something starts that may change files."""
        self._working += 1
        self._quiet_since = None
        self.beat()

    def leave(self) -> None:
        self._working -= 1

    def settle(self) -> None:
        """Note that it is quiet, if nothing is left running."""
        if self._working or self.is_quiet:
            return
        if not any(one.runner.busy for one in self._app.workspaces if one not in self._hosts_workspaces):
            self._quiet_since = time.time()
            self._set_horizon(self._quiet_since)

    def beat(self) -> None:
        if not self.is_quiet:
            self._set_horizon(time.time() + _LEAD_SECS)
