"""Bringing back session logs that one of the agent's commands deletes, as `git clean -fdx` would.

Checkpoints leave the logs out, since an undo must not rewind them. So each has a spare hard link in the state folder.
"""

import os
from contextlib import suppress

from luxe_core import App, plural

from .log import log_path, logs_folder


class Spares:
    """One workspace's spare links."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._logs, self._spares = logs_folder(app), app.state_dir / "spare-sessions"
        self._stamp: tuple[int, int] | None = None  # of the logs' folder, when it was last listed
        self._names: set[str] = set()  # the logs that it had then

    def _has_changed(self) -> bool:
        """Whether a log has come or gone since this was last asked."""
        earlier, self._stamp = self._stamp, (0, 0)
        with suppress(OSError):
            status = os.stat(self._logs)
            self._stamp = (status.st_ino, status.st_ctime_ns)
        return self._stamp != earlier

    def before_call(self) -> None:
        """Link the new logs, and drop the spares of those that the user has deleted."""
        if not self._has_changed():
            return
        self._names, spare_names = _logs_in(self._logs), _logs_in(self._spares)
        with suppress(OSError):  # the state folder may be on another disk
            self._spares.mkdir(parents=True, exist_ok=True, mode=0o700)
            for name in spare_names - self._names:
                (self._spares / name).unlink(missing_ok=True)
            for name in self._names - spare_names:
                os.link(self._logs / name, self._spares / name)

    def after_call(self) -> None:
        """Put back the logs that the call has deleted."""
        if not self._has_changed():
            return
        lost = 0
        for name in self._names - _logs_in(self._logs):
            try:
                os.link(self._spares / name, log_path(self._app, name.removesuffix(".jsonl")))
            except OSError:
                lost += 1
        self._stamp = None  # so that the next call lists it afresh
        if lost:
            self._app.warn(f"A command deleted {plural(lost, 'session log')} that had no spare, in {self._logs}.")


def _logs_in(folder: os.PathLike[str]) -> set[str]:
    with suppress(OSError):
        return {name for name in os.listdir(folder) if name.endswith(".jsonl")}
    return set()
