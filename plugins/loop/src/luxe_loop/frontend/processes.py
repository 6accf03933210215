"""`luxe loop` commands in processes of their own, which outlive the frontend and read the settings afresh."""

import asyncio
import subprocess
import sys

from luxe_core import App, LuxeError, clip, in_thread, read_text

from ..records.folder import loop_file
from ..records.last_start import last_start

_POLL_SECS = 0.03
_ERRORS = "detached.log"


def _spawn(app: App, arguments: tuple[str, ...]) -> subprocess.Popen[bytes]:
    path = loop_file(app, _ERRORS)
    path.parent.mkdir(parents=True, exist_ok=True)
    trust = ["--trust-project"] if app.options.trust_project else []
    command, *rest = arguments
    with path.open("wb") as errors:
        return subprocess.Popen(
            # -P keeps the project's own modules from standing in for Luxe's.
            [sys.executable, "-P", "-m", "luxe_core", "loop", command, *trust, *rest],
            cwd=app.workspace,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )


def _refusal(app: App, code: int) -> LuxeError:
    printed = read_text(loop_file(app, _ERRORS)).strip()
    last_message = printed.rpartition("luxe: ")[2]  # warnings may come before it
    return LuxeError(clip(last_message, 2000) or f"`luxe loop` ended at once, with exit code {code}.")


async def run_to_its_end(app: App, *arguments: str) -> None:
    if code := await in_thread(_spawn(app, arguments).wait):
        raise _refusal(app, code)


async def start_in_the_background(app: App, *arguments: str) -> None:
    """Returns once the run has saved its state. Raises `LuxeError` if it ends before that."""
    run = _spawn(app, ("start", "--quiet", *arguments))
    ending = in_thread(run.wait)
    while True:
        has_ended = ending.done()  # asked first, as a short run may begin and end between the two
        if last_start(app).process == run.pid:
            return
        if has_ended:
            raise _refusal(app, ending.result())
        await asyncio.wait([ending], timeout=_POLL_SECS)
