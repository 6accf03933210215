"""Telling a person who is away: a JSON POST, a program that reads that JSON, or a service that Apprise knows."""

import asyncio
import json
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from luxe_core import App, LuxeError, explain, in_thread, one_line

from .settings import LoopSettings, Target

_TIME_LIMIT_SECS = 5.0
_PAUSES_SECS = (0.3, 1.0)  # before each further try of a POST
_TASK_RUNNERS = ("make", "just", "task", "rake", "npm", "npx", "pnpm", "yarn", "bun", "uv", "poetry", "cargo", "go")
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")
_NEEDS_APPRISE = "it needs Apprise, which is not installed. Install Luxe with its apprise extra, or use an https URL"


async def notify(app: App, text: str, **fields: object) -> list[str]:
    """Send `text` and the fields to every entry of `loop.notify`, side by side. Returns a sentence for each failure."""
    targets = app.settings(LoopSettings).notify
    message = _masked(app, {"text": text, **fields})
    outcomes = await asyncio.gather(*(_deliver(app, target, message) for target in targets))
    return [failure for failure in outcomes if failure]


def notify_problems(app: App) -> list[str]:
    """The entries that are sure to fail, as far as can be told without sending anything."""
    reasons = ((target, _why_it_cannot_work(app, target)) for target in app.settings(LoopSettings).notify)
    return [f"loop.notify cannot reach {_name(target)}: {reason}." for target, reason in reasons if reason]


def _why_it_cannot_work(app: App, target: Target) -> str | None:
    if not isinstance(target, str):
        return None if shutil.which(_program(app, target)) else "there is no such program"
    if not _is_http(target):
        try:
            _apprise_for(target)
        except LuxeError as error:
            return str(error)
    return None


async def _deliver(app: App, target: Target, message: dict[str, Any]) -> str | None:
    try:
        async with asyncio.timeout(_TIME_LIMIT_SECS):
            if not isinstance(target, str):
                await _run(app, target, message)
            elif _is_http(target):
                await _post(app, target, message)
            else:
                await in_thread(lambda: _send_through_apprise(target, message["text"]))
    except TimeoutError:
        reason = f"it did not answer within {_TIME_LIMIT_SECS:g} s"
    except Exception as error:  # whatever a notification meets, it must not end the run
        reason = one_line(explain(error), 300).rstrip(".")
    else:
        return None
    return app.mask(f"Could not notify {_name(target)}: {reason}. The message was: {message['text']}")


async def _post(app: App, url: str, message: dict[str, Any]) -> None:
    import httpx

    for pause in (*_PAUSES_SECS, None):
        try:
            async with app.http.client(url).stream("POST", url, json=message) as response:
                if response.is_success:
                    return
                problem = f"it answered {response.status_code} {response.reason_phrase}"
                may_pass = response.is_server_error or response.status_code == httpx.codes.TOO_MANY_REQUESTS
        except httpx.TransportError as error:
            problem, may_pass = f"the connection failed ({explain(error)})", True
        if pause is None or not may_pass:
            raise LuxeError(problem)
        await asyncio.sleep(pause)


async def _run(app: App, argv: Sequence[str], message: dict[str, Any]) -> None:
    argv = [_program(app, argv), *argv[1:]]
    if _runs_the_projects_code(app, argv):
        process = app.runner.start(argv, talk=True, limit=2000)
    else:
        # It runs with the user's own rights, so nothing of the project's may be found by its name alone.
        env = _without_the_project(app)
        process = app.runner.start(argv, talk=True, limit=2000, confined=False, cwd=Path.home(), env=env)
    try:
        output, feed = await process.streams()
        feed.write(json.dumps(message).encode() + b"\n")
        feed.close()
        discarding = asyncio.ensure_future(_discard(output))
        try:
            await process.wait()
        finally:
            discarding.cancel()
    finally:
        if process.code is None:
            await process.kill()
        else:
            process.release()
    if process.code:
        last_words = process.take_output().strip().rpartition("\n")[2]
        raise LuxeError(f"it exited with code {process.code}. {last_words}")


async def _discard(output: asyncio.StreamReader) -> None:
    while await output.read(1 << 16):
        pass


def _program(app: App, argv: Sequence[str]) -> str:
    return str(app.workspace / os.path.expanduser(argv[0])) if "/" in argv[0] else argv[0]


def _runs_the_projects_code(app: App, argv: Sequence[str]) -> bool:
    """The agent could have rewritten that, so it gets no more rights than the agent's commands."""
    if os.path.basename(argv[0]) in _TASK_RUNNERS or (re.search(r"python[\d.]*$", argv[0]) and "-m" in argv):
        return True
    words = [shutil.which(argv[0]) or "", *argv, *" ".join(argv).split()]
    return any(os.path.isfile(app.workspace / word) and _is_in_the_project(app, word) for word in words)


def _without_the_project(app: App) -> dict[str, str]:
    """The search paths, without their folders in the project."""
    folders = {name: os.environ[name].split(os.pathsep) for name in _SEARCH_PATHS if name in os.environ}
    return {
        name: os.pathsep.join(folder for folder in listed if not _is_in_the_project(app, folder))
        for name, listed in folders.items()
    }


def _is_in_the_project(app: App, path: str) -> bool:
    return Path(os.path.normpath(app.workspace / path)).is_relative_to(app.workspace)


def _apprise_for(url: str) -> Any:
    try:
        sender = import_module("apprise").Apprise()
    except ImportError:
        raise LuxeError(_NEEDS_APPRISE) from None
    if not sender.add(url):
        raise LuxeError("Apprise does not understand the address")
    return sender


def _send_through_apprise(url: str, text: str) -> None:
    if not _apprise_for(url).notify(body=text, title="Luxe", body_format="text"):
        raise LuxeError("Apprise could not deliver it. Try the address with `apprise -vv -b test URL`")


def _is_http(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def _name(target: Target) -> str:
    """Enough to tell which entry it is, without a token that it may hold."""
    if not isinstance(target, str):
        return f"`{target[0]}`"
    with suppress(ValueError):
        if _is_http(target):
            parts = urlsplit(target)
            return f"{parts.netloc.rpartition('@')[2]} ({parts.scheme})"
    return f"the {target.partition('://')[0]}:// address"


def _masked(app: App, value: Any) -> Any:
    match value:
        case dict():
            return {key: _masked(app, item) for key, item in value.items()}
        case list() | tuple():
            return [_masked(app, item) for item in value]
        case None | bool() | int() | float():
            return value
    return app.mask(str(value))
