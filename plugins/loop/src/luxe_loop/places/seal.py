"""The frozen plan and settings. Any change that may be the agent's is set aside, and they are put back.

Between runs the files are therefore a person's alone, and the next start can believe them.
"""

import os
import shutil
import stat
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from pathlib import Path

from attrs import asdict, frozen

from luxe_core import App, ConfigError, LuxeError, write_file

from ..records.folder import SEAL_FILE, as_toml, loop_file, read_toml, write_durably
from .activity import Activity

_VERSION = 1


class SettingsRestored(ConfigError):
    """This process has read settings that an agent wrote, down to which plugins to load, and must start again."""


@frozen
class Sealed:
    """A file as it was when the run began."""

    path: str
    real: str  # where `path` led
    mode: int  # 0 if there was no file
    content: str  # in base64

    @classmethod
    def of(cls, path: Path) -> "Sealed":
        real = Path(os.path.realpath(path))
        if not real.is_file():
            return cls(str(path), str(real), 0, "")
        return cls(str(path), str(real), real.stat().st_mode, b64encode(real.read_bytes()).decode())

    def name(self, app: App) -> str:
        return self.path.removeprefix(f"{app.workspace}/")

    def changed_at(self) -> float:
        return os.stat(self.path).st_ctime

    def is_intact(self) -> bool:
        if os.path.realpath(self.path) != self.real:
            return False
        try:
            status, content = os.stat(self.real), b64decode(self.content)
            same_size = stat.S_ISREG(status.st_mode) and status.st_size == len(content)
            return bool(self.mode) and same_size and Path(self.real).read_bytes() == content
        except OSError:
            return not self.mode

    def put_back(self, aside: Path) -> None:
        path, real = Path(self.path), Path(self.real)
        # Luxe writes here unconfined, so no new link may lead it elsewhere.
        for link in (*reversed(real.parents), real):
            if link.is_symlink():
                link.unlink()
        if path.is_symlink() and os.path.realpath(path) != self.real:
            path.unlink()
        for changed in dict.fromkeys((real, path)):
            if changed.exists() and not changed.is_symlink():
                aside.mkdir(parents=True, exist_ok=True)
                shutil.move(changed, aside / changed.name)
        if self.mode:
            write_file(real, b64decode(self.content))
            real.chmod(stat.S_IMODE(self.mode))
        if self.mode and not os.path.lexists(path):
            path.symlink_to(os.path.relpath(real, os.path.realpath(path.parent)))
        if not self.is_intact():
            raise LuxeError(f"{path} changed during the run and cannot be put back. It should lead to {real}.")


class Seal:
    """A run's hold on its frozen files.

    Whatever may act for the agent goes between `enter` and `leave`. `tell` gets a line about each change.
    """

    def __init__(self, app: App, paths: list[Path], tell: Callable[[str], None]) -> None:
        self._app, self._activity, self._tell = app, Activity(app), tell
        self.beat = self._activity.beat  # to be called several times a second
        self._keep(list(map(Sealed.of, paths)))

    def _keep(self, files: list[Sealed]) -> None:
        self._files = files
        write_durably(
            loop_file(self._app, SEAL_FILE), as_toml({"version": _VERSION, "files": list(map(asdict, files))})
        )

    def _take_up_persons_edits(self) -> None:
        # A file that is missing may be in the middle of being saved.
        for index, one in enumerate(self._files):
            if not one.is_intact() and os.path.isfile(one.path):
                self._keep([*self._files[:index], Sealed.of(Path(one.path)), *self._files[index + 1 :]])
                self._tell(f"your edit to {one.name(self._app)} counts from the next start")

    def enter(self) -> None:
        if self._activity.is_quiet:
            self._take_up_persons_edits()
        self._activity.enter()

    def leave(self) -> list[str]:
        """Returns the names of the files that had to be put back."""
        self._activity.leave()
        return self.inspect()

    def inspect(self) -> list[str]:
        """Put back what the agent may have changed, and return the names."""
        if not self._files:  # as beside a sandboxed worktree; looking for programs left running is not free
            return []
        if self._activity.is_quiet:
            self._take_up_persons_edits()
            return []
        self._activity.settle()
        return _put_back(self._app, self._files, self._tell)

    def lift(self) -> None:
        self.inspect()
        loop_file(self._app, SEAL_FILE).unlink(missing_ok=True)


def _put_back(app: App, files: list[Sealed], tell: Callable[[str], None]) -> list[str]:
    changed = [one for one in files if not one.is_intact()]
    for one in changed:
        aside = loop_file(app, "set-aside") / str(time.time_ns())
        one.put_back(aside)
        kept = f"; the changed one is in {aside}" if aside.exists() else ""
        tell(f"{one.name(app)} is frozen during a run, and was put back{kept}")
    return [one.name(app) for one in changed]


def lift_abandoned_seal(app: App) -> None:
    """Lift the seal of a run that was cut off, sparing what a person has saved since. No program can set a ctime."""
    path = loop_file(app, SEAL_FILE)
    try:
        files = [Sealed(**one) for one in read_toml(path, _VERSION).get("files", ())]
    except FileNotFoundError:
        return
    except ValueError:
        app.warn(f"{path} is damaged. Check that the last run left your plan and settings as they were.")
        files = []
    activity = Activity(app)
    spared = [one for one in files if os.path.isfile(one.path) and activity.has_been_quiet_since(one.changed_at())]
    names = _put_back(app, [one for one in files if one not in spared], app.warn)
    path.unlink()
    settings = {str(app.config.user_file), *(own.path for own in app.own_files if own.kind == "settings")}
    if settings.intersection(names):
        raise SettingsRestored(
            "The last run was cut off, and the settings that it had changed are put back. Start again."
        )
