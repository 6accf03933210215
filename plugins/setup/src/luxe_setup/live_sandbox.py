"""The sandbox's self-test: what a confined command must be able to do, and what it must not. None does any harm."""

import sys
from collections.abc import AsyncIterator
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


class Check(NamedTuple):
    """The result of one check. `passed` is None if it does not apply."""

    name: str
    passed: bool | None
    detail: str


async def try_writing(app: App) -> AsyncIterator[Check]:
    """The short test, which a plain `luxe doctor` makes too."""
    if not app.service(Confinement):
        why = "the sandbox plugin is not loaded, or cannot work here"
        yield Check("sandbox", False, f"commands are not confined: {why}")
        return
    for folder, place, is_allowed in ((app.workspace, "the workspace", True), (app.state_dir, "Luxe's state", False)):
        wrote = await app.runner.can_write_in(folder)
        yield Check("sandbox", wrote == is_allowed, f"a command {'can' if wrote else 'cannot'} write in {place}")


async def try_sandbox(app: App) -> AsyncIterator[Check]:
    async for check in try_writing(app):
        yield check
    if not app.service(Confinement):
        return
    for ability, argv in _WHAT_TOOLCHAINS_NEED.items():
        done = await app.runner.run(argv, timeout=_TIMEOUT_SECS)
        works = done.code == 0
        yield Check(
            "sandbox", works, f"a command can {ability}" if works else f"cannot {ability}: {done.output[-300:]}"
        )
    for operation, ability in _MAC_ESCAPES.items() if sys.platform == "darwin" else ():
        done = await app.runner.run([sys.executable, "-c", _ASK_MAC_KERNEL, operation], timeout=_TIMEOUT_SECS)
        if done.output.strip() == "1":
            yield Check("sandbox", True, f"a command cannot {ability}")
        else:
            yield Check("sandbox", False, f"a command may be able to {ability}: the kernel said {done.output[-300:]}")
