"""The confinement service: picks the platform's mechanism, and explains a blocked write."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from luxe_core import App
from luxe_sandbox import folders

_BLOCKED = re.compile(r"permission denied|operation not permitted|read-only file system|EACCES|EPERM|EROFS", re.I)
_NOT_A_WRITE = re.compile(r"publickey|^(\S*/)?\w*sh: (line )?\d+: \./\S+: Permission denied", re.I)


class Spawn(Protocol):
    def __call__(self, argv: Sequence[str], **options: Any) -> subprocess.Popen[bytes]: ...


class Sandbox:
    def __init__(self, app: App) -> None:
        self._app = app
        self._opened: list[Path] | None = None
        self._confined: Spawn | None = None
        self._variables = folders.redirections()

    def spawn(self, argv: Sequence[str], *, cwd: Path, env: dict[str, str], **options: Any) -> subprocess.Popen[bytes]:
        if self._opened != self._app.current_workspace.extra_dirs:
            self._opened = list(self._app.current_workspace.extra_dirs)
            self._confined = self._prepare()
        if not self._confined:
            return subprocess.Popen(argv, cwd=cwd, env=env, **options)
        return self._confined(argv, cwd=os.path.abspath(cwd), env=env | self._variables, **options)

    def explain(self, output: str) -> str | None:
        lines = output.splitlines() if self._confined and _BLOCKED.search(output) else []
        if not any(_BLOCKED.search(line) and not _NOT_A_WRITE.search(line) for line in lines):
            return None
        return (
            "[If this was a write outside the workspace, the sandbox blocked it. Do not work round that: the user "
            "can open a folder with --add-dir PATH, or with sandbox.writable in config.json.]"
        )

    def _prepare(self) -> Spawn | None:
        app = self._app
        writable = [app.workspace, *folders.git_folders(app.workspace), *app.current_workspace.extra_dirs]
        writable += [*folders.temporary(), *folders.caches()]
        writable = [path.resolve() for path in writable]
        shielded = [app.config_dir, app.state_root, Path.home().resolve()]
        shielded = [path for path in shielded if not any(path == opened for opened in writable)]
        try:
            if sys.platform == "darwin":
                from luxe_sandbox.seatbelt import confine
            else:
                from luxe_sandbox.landlock import confine
            return confine(writable, shielded, app.exits)
        except OSError as error:
            app.warn(f"The sandbox does not work here ({error}), so scripts can write anywhere. The floor still holds.")
            return None
