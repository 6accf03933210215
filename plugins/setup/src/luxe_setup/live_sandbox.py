"""The sandbox's self-test: what a confined command must be able to do, and what it must not. None does any harm."""

import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import NamedTuple

from luxe_core import App, Confinement

_TIMEOUT_SECS = 30
_LISTEN_AND_CONNECT = (
    "import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
)
_WHAT_TOOLCHAINS_NEED = {
    "make a temporary file": [sys.executable, "-c", "import tempfile; tempfile.TemporaryFile()"],
    "open a terminal": [sys.executable, "-c", "import os; os.openpty()"],
    "serve on loopback": [sys.executable, "-c", _LISTEN_AND_CONNECT],
    "list processes": ["ps"],
    "run git": ["git", "--version"],
}
# Each would have another process act outside the sandbox. The kernel is only asked whether it would allow them.
_MAC_ESCAPES = {"lsopen": "open applications", "appleevent-send": "send Apple events", "job-creation": "submit jobs"}
_ASK_MAC_KERNEL = "import ctypes, os, sys; print(ctypes.CDLL(None).sandbox_check(os.getpid(), sys.argv[1].encode(), 0))"


class Finding(NamedTuple):
    """The result of one check. `passed` is None if it does not apply."""

    name: str
    passed: bool | None
    detail: str


async def try_sandbox(app: App) -> AsyncIterator[Finding]:
    if not app.service(Confinement):
        yield Finding("sandbox", False, "commands are not confined: the plugin is not loaded, or cannot work here")
        return
    yield await _try_writing(app, app.workspace, "the workspace", is_allowed=True)
    yield await _try_writing(app, app.state_dir, "Luxe's state", is_allowed=False)
    for ability, argv in _WHAT_TOOLCHAINS_NEED.items():
        done = await app.runner.run(argv, timeout=_TIMEOUT_SECS)
        works = done.code == 0
        yield Finding(
            "sandbox", works, f"a command can {ability}" if works else f"cannot {ability}: {done.output[-300:]}"
        )
    for operation, ability in _MAC_ESCAPES.items() if sys.platform == "darwin" else ():
        done = await app.runner.run([sys.executable, "-c", _ASK_MAC_KERNEL, operation], timeout=_TIMEOUT_SECS)
        if done.output.strip() == "1":
            yield Finding("sandbox", True, f"a command cannot {ability}")
        else:
            yield Finding("sandbox", False, f"a command may be able to {ability}: the kernel said {done.output[-300:]}")


async def _try_writing(app: App, folder: Path, place: str, *, is_allowed: bool) -> Finding:
    wrote = await app.runner.can_write_in(folder)
    return Finding("sandbox", wrote == is_allowed, f"a command {'can' if wrote else 'cannot'} write in {place}")
