"""Running a shell command, now or in the background."""

import re
import time
from collections.abc import Callable
from pathlib import Path

from luxe_core import Call, Output, ToolError

from .jobs import Jobs
from .output import MOST_KEPT_BYTES, for_model

_LONGEST_TIMEOUT_SECS = 1800
_LONGEST_WAIT_SECS = 120
_LIVE_BURST_CHARS = 8000
_LIVE_INTERVAL_SECS = 0.05


async def run_command(call: Call, command: str, cwd: str, timeout: float) -> Output:
    if timeout <= 0:
        raise ToolError("timeout must be above 0. Leave it out, or set background for a command with no end.")
    allowed_secs = min(timeout, _LONGEST_TIMEOUT_SECS)
    runner, jobs, confined = call.app.runner, call.session.shared(Jobs), call.session.confined
    job = None

    def show(text: str) -> None:
        if not job:  # by then this call is over
            call.show(text)

    process = runner.start(
        _argv(command), cwd=_folder(call, cwd), limit=MOST_KEPT_BYTES, confined=confined, on_output=_throttled(show)
    )
    if job := await jobs.attend(command, process, allowed_secs):
        so_far = await for_model(call, job.take_unread())
        moved = f"[The user moved this to the background, as job {job.number}. Go on; you will be told when it ends.]"
        return Output(f"{so_far}\n{moved}" if so_far else moved)
    done = await runner.conclude(process, confined=confined)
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


def start_job(call: Call, command: str, cwd: str) -> Output:
    process = call.app.runner.start(
        _argv(command), cwd=_folder(call, cwd), limit=MOST_KEPT_BYTES, confined=call.session.confined
    )
    job = call.session.shared(Jobs).add(command, process)
    return Output(f"Started job {job.number}. Use the job tool to read its output, wait for it or kill it.")


async def act_on_job(call: Call, number: int, action: str) -> Output:
    jobs = call.session.shared(Jobs)
    if not (job := jobs.by_number.get(number)):
        if jobs.by_number:
            raise ToolError(f"There is no job {number}. The jobs are: {', '.join(map(str, jobs.by_number))}.")
        raise ToolError(f"There is no job {number}. Start one with bash and background: true.")
    was_let_go = False
    if action == "wait":
        was_let_go = await jobs.wait(job.process, _LONGEST_WAIT_SECS)
    elif action == "kill":
        await job.stop()
    if was_let_go:
        status = "[still running; the user wants you to go on without waiting]"
    elif job.is_running:
        status = "[still running]"
    elif action == "kill":
        status = "[ended]"
    else:
        status = f"[exit code {job.process.code}]"
    running = job.is_running
    output = await for_model(call, job.take_unread())
    return Output(f"{output}\n{status}" if output else status, waited=running)


def _argv(command: str) -> list[str]:
    if "\0" in command:
        raise ToolError("A command cannot hold a NUL character. Write it as an escape, such as printf '\\0'.")
    return ["bash", "-c", command]


def _folder(call: Call, cwd: str) -> Path:
    folder = call.path(cwd) if cwd else call.workspace.root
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
