"""llama.cpp, from the xllamacpp wheel: finding it, and installing it beside Luxe rather than into it."""

import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from luxe_core import App, LuxeError, one_line

REQUIREMENT = "xllamacpp==2026.10.11549"
_INSTALL_SECS = 1800


def folder(app: App) -> Path:
    """Where llama.cpp is installed. It runs unconfined, so it is in the state folder, where no agent can write."""
    return app.state_root / "local" / REQUIREMENT.replace("==", "-")


def is_installed(app: App) -> bool:
    return folder(app).exists() or find_spec("xllamacpp") is not None


def _install_commands(scratch: Path) -> list[list[str]]:
    """The commands that install the wheel into `scratch / "new"`.

    An environment that uv made has no pip, and uv itself may be off the path. A new environment always has pip.
    """
    arguments = ["--target", str(scratch / "new"), "--no-deps", "--only-binary", ":all:", "--quiet", REQUIREMENT]
    pip_install = ["-m", "pip", "install", "--no-user", "--disable-pip-version-check", *arguments]
    if find_spec("pip"):
        return [[sys.executable, *pip_install]]
    if uv := shutil.which("uv"):
        return [[uv, "pip", "install", "--python", sys.executable, *arguments]]
    environment = scratch / "venv"
    return [[sys.executable, "-m", "venv", str(environment)], [str(environment / "bin/python"), *pip_install]]


async def install(app: App) -> None:
    """Install it whole or not at all. This runs outside the workspace, whose files could name another index."""
    target = folder(app)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as name:
        scratch = Path(name)
        for command in _install_commands(scratch):
            done = await app.runner.run(command, timeout=_INSTALL_SECS, cwd=scratch, confined=False)
            if done.code:
                why = "it timed out" if done.timed_out else one_line(done.output[-400:], 400)
                raise LuxeError(f"Cannot install {REQUIREMENT}: {why}")
        if not target.exists():  # another Luxe may have been quicker
            (scratch / "new").rename(target)
