"""`luxe loop start --detach`: the same command again, in a process that outlives the terminal.

The new process prints to this terminal until it takes up a phase, so that a refusal is seen and gives its exit code.
Then it lets go of the terminal, and says so through a pipe.
"""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import suppress

from luxe_core import App, in_thread

from ..records.events import LoopEvent, PhaseStarted
from ..records.folder import loop_file

_PIPE_VARIABLE = "LUXE_LOOP_DETACHING"


class Detaching:
    """The new process's side. It is called with each event, and lets go at the first phase."""

    def __init__(self, app: App, pipe: int) -> None:
        self._errors = loop_file(app, "detached.log")
        self._pipe: int | None = pipe
        os.set_inheritable(pipe, False)

    def __call__(self, event: LoopEvent) -> None:
        if self._pipe is None or not isinstance(event, PhaseStarted):
            return
        with open(os.devnull, "wb") as nowhere, self._errors.open("wb") as errors:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
            os.dup2(errors.fileno(), sys.stderr.fileno())
        with suppress(BrokenPipeError):  # the terminal has been closed already
            os.write(self._pipe, b".")
        os.close(self._pipe)
        self._pipe = None


def detaching(app: App) -> Detaching | None:
    """The listener that lets go of the terminal, if this is the new process."""
    pipe = os.environ.pop(_PIPE_VARIABLE, "")
    return Detaching(app, int(pipe)) if pipe.isdecimal() else None


async def start_detached() -> int | None:
    """None once the run is under way. If it ends before that, its exit code."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # closing the terminal during a long baseline must not end the run
    reading, writing = os.pipe()
    run = subprocess.Popen(
        [sys.executable, *sys.orig_argv[1:]],
        stdin=subprocess.DEVNULL,
        env={**os.environ, _PIPE_VARIABLE: str(writing)},
        pass_fds=[writing],
        start_new_session=True,
    )
    os.close(writing)
    try:
        is_under_way = await in_thread(lambda: os.read(reading, 1))
    except asyncio.CancelledError:  # ctrl+c, before the person was told that it runs
        run.terminate()
        await in_thread(run.wait)
        raise
    if is_under_way:
        return None
    code = await in_thread(run.wait)
    return code if code >= 0 else 1
