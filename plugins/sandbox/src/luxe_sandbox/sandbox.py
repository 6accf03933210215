"""The confinement service: works out the layout, picks the system's mechanism, and explains a blocked command."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from luxe_core import App
from luxe_sandbox import folders
from luxe_sandbox.credentials import credentials_of
from luxe_sandbox.layout import Layout, is_inside, real_path

_BLOCKED = re.compile(r"permission denied|operation not permitted|read-only file system|EACCES|EPERM|EROFS", re.I)
# A failed SSH login, or a script that is not executable.
_NOT_A_WRITE = re.compile(r"publickey|^(\S*/)?\w*sh: (line )?\d+: \./\S+: Permission denied", re.I)
_WRITE_HINT = (
    "[If this was a write outside the workspace, the sandbox blocked it. Do not work round that: the user "
    "can open a folder with --add-dir PATH, or with sandbox.writable in config.json.]"
)
_READ_HINT = (
    "[Credential folders, such as ~/.ssh and ~/.aws, are hidden during a loop. Do not work round that: the user "
    "can open one with sandbox.readable in config.json.]"
)
# In a repository's folder, a worktree has no need to change these.
_MAIN_CHECKOUTS_OWN = ("HEAD", "index", "hooks")


class Mechanism(Protocol):
    """Holds programs to one layout. Making one raises `OSError` if the system cannot do that."""

    def spawn(self, argv: Sequence[str], *, env: dict[str, str], **options: Any) -> subprocess.Popen[bytes]: ...

    def close(self) -> None: ...


class Sandbox:
    """The `Confinement` service of one workspace."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._variables = folders.redirections()
        self._mechanism: Mechanism | None = None
        self._made_for: tuple[list[Path], ...] = ()  # the folders that may change between two commands
        app.exits.callback(self._close)

    def spawn(self, argv: Sequence[str], *, cwd: Path, env: dict[str, str], **options: Any) -> subprocess.Popen[bytes]:
        self._keep_up_to_date()
        if not self._mechanism:
            return subprocess.Popen(argv, cwd=cwd, env=env, **options)
        return self._mechanism.spawn(argv, cwd=os.path.abspath(cwd), env=env | self._variables, **options)

    def explain(self, output: str) -> str | None:
        if not self._mechanism:
            return None
        hidden = credentials_of(self._app).hidden()
        if any(str(path) in output for path in hidden) or (hidden and "publickey" in output):
            return _READ_HINT
        if not _BLOCKED.search(output):
            return None
        was_blocked = any(_BLOCKED.search(line) and not _NOT_A_WRITE.search(line) for line in output.splitlines())
        return _WRITE_HINT if was_blocked else None

    def _keep_up_to_date(self) -> None:
        app = self._app
        opened = list(app.current_workspace.extra_dirs)
        others = [workspace.root for workspace in app.workspaces if workspace.root != app.workspace]
        hidden = credentials_of(app).hidden()
        if self._made_for == (opened, others, hidden):
            return
        self._close()
        try:
            self._mechanism = _mechanism_for(self._layout(opened, others, hidden), app)
        except OSError as error:
            app.warn(f"The sandbox does not work here ({error}), so scripts can write anywhere. The floor still holds.")
        self._made_for = (opened, others, hidden)

    def _layout(self, opened: list[Path], others: list[Path], hidden: list[Path]) -> Layout:
        app = self._app
        repository = folders.git_folders(app.workspace)
        own = (app.workspace, *repository, *opened)
        shielded = [app.config_dir, app.state_root, real_path(Path.home())]
        foreign = list(others)
        main_checkout = app.current_workspace.main_checkout
        if main_checkout in others:
            shielded += [folder / name for folder in repository for name in _MAIN_CHECKOUTS_OWN]
        elif not is_inside(main_checkout, own):
            foreign.append(main_checkout)
        writable = own + self._shared_folders
        return Layout(
            own=own,
            shared=self._shared_folders,
            foreign=tuple(path for path in foreign if path not in writable),
            shielded=tuple(path for path in shielded if path not in writable),
            hidden=tuple(hidden),
        )

    @cached_property
    def _shared_folders(self) -> tuple[Path, ...]:
        for own_folder in (self._app.config_dir, self._app.state_root):
            folders.make_if_possible(own_folder)  # only what exists can be shielded
        return tuple(map(real_path, [*folders.temporary(), *folders.caches()]))

    def _close(self) -> None:
        if self._mechanism:
            self._mechanism.close()
            self._mechanism = None


def _mechanism_for(layout: Layout, app: App) -> Mechanism:
    if sys.platform == "darwin":
        from luxe_sandbox.seatbelt import Seatbelt

        return Seatbelt(layout)
    from luxe_sandbox.linux import LinuxSandbox

    return LinuxSandbox(layout, app.warn)
