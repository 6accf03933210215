"""Running a shell command, now or in the background."""

import re
import time
from collections.abc import Callable
from pathlib import Path

from luxe_core import Call, Output, Process, Session, ToolError

from .output import MOST_KEPT_BYTES, for_model

_LONGEST_TIMEOUT_SECS = 1800
_LONGEST_WAIT_SECS = 120
_LIVE_BURST_CHARS = 8000
_LIVE_INTERVAL_SECS = 0.05


async def run_command(call: Call, command: str, cwd: str, timeout: float) -> Output:
    if timeout <= 0:
        raise ToolError("timeout must be above 0. Leave it out, or set background for a command with no end.")
    allowed_secs = min(timeout, _LONGEST_TIMEOUT_SECS)
    done = await call.app.runner.run(
        _argv(command),
        cwd=_folder(call, cwd),
        timeout=allowed_secs,
        limit=MOST_KEPT_BYTES,
        confined=call.session.confined,
        on_output=_throttled(call.show),
    )
    lines = [await for_model(call, done.output)]
    if timeout > allowed_secs:
        lines.append(f"[timeout is in seconds, and was capped at {allowed_secs}. For longer, set background.]")
    if done.timed_out:
        lines.append(
            f"[Timed out after {allowed_secs:g} s and was ended. Give it a longer timeout, or background: true.]"
        )
    elif done.code:
        lines.append(f"[exit code {done.code}]")
    sleeps = re.search(r"\bsleep +[\d.]", command) is not None
    return Output("\n".join(filter(None, lines)), is_error=done.timed_out or done.code != 0, waited=sleeps)


def _argv(command: str) -> list[str]:
    if "\0" in command:
        raise ToolError("A command cannot hold a NUL character. Write it as an escape, such as printf '\\0'.")
    return ["bash", "-c", command]


def _folder(call: Call, cwd: str) -> Path:
    folder = call.path(cwd)
    if not folder.is_dir():
        raise ToolError(f"Nothing was run: cwd {cwd} is not a folder. Leave cwd out to run in {call.app.workspace}.")
    return folder


def _throttled(show: Callable[[str], None]) -> Callable[[str], None]:
    """Pass on live output no faster than anyone can read it."""
    burst_began, room = 0.0, 0

    def forward(text: str) -> None:
        nonlocal burst_began, room
        now = time.monotonic()
        if now - burst_began > _LIVE_INTERVAL_SECS:
            burst_began, room = now, _LIVE_BURST_CHARS
        if room > 0:
            show(text[-room:])
            room -= len(text)

    return forward


class Jobs:
    """A session's background commands. They end with it."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._jobs: dict[int, Process] = {}

    def start(self, call: Call, command: str, cwd: str) -> Output:
        process = call.app.runner.start(
            _argv(command), cwd=_folder(call, cwd), limit=MOST_KEPT_BYTES, confined=call.session.confined
        )
        self._session.exits.push_async_callback(process.kill)
        number = len(self._jobs) + 1
        self._jobs[number] = process
        return Output(f"Started job {number}. Use the job tool to read its output, wait for it or kill it.")

    async def act(self, call: Call, number: int, action: str) -> Output:
        process = self._find(number)
        if action == "wait":
            await process.wait(_LONGEST_WAIT_SECS)
        elif action == "kill":
            await process.kill()
        running = process.code is None
        if running:
            status = "[still running]"
        elif action == "kill":
            status = "[ended]"
        else:
            status = f"[exit code {process.code}]"
        output = await for_model(call, process.take_output())
        return Output(f"{output}\n{status}" if output else status, waited=running)

    def _find(self, number: int) -> Process:
        if number in self._jobs:
            return self._jobs[number]
        if self._jobs:
            raise ToolError(f"There is no job {number}. The jobs are: {', '.join(map(str, self._jobs))}.")
        raise ToolError(f"There is no job {number}. Start one with bash and background: true.")
