"""Stops a forced push that a script or a Makefile makes, where no parse of the command can see it.

Commands get `core.hooksPath` set to a folder of hooks that check a push and then run the user's own,
and a `git` at the front of `PATH` that keeps `--no-verify` from skipping the check.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from zlib import crc32

from luxe_core import App, write_file
from luxe_guard.git_hooks import HOOK_NAMES


class PushCheck:
    """Installs git.sh in the state folder, and gives the variables that make commands use it."""

    def __init__(self, app: App) -> None:
        script = Path(__file__).with_name("git.sh").read_bytes()
        self._folder = app.state_root / f"git-{crc32(script):08x}"
        for path in [*(self._folder / "hooks" / name for name in HOOK_NAMES), self._folder / "bin/git"]:
            if not os.access(path, os.X_OK):
                write_file(path, script)
                path.chmod(0o755)

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        count = int(env.get("GIT_CONFIG_COUNT") or 0)
        return {
            "PATH": f"{self._folder}/bin:{env.get('PATH', os.defpath)}",
            "GIT_CONFIG_COUNT": str(count + 1),
            f"GIT_CONFIG_KEY_{count}": "core.hooksPath",
            f"GIT_CONFIG_VALUE_{count}": f"{self._folder}/hooks",
        }
