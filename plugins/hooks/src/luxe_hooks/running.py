"""Running one hook: the event on its stdin, and its answer from its exit code and output."""

import asyncio
import json
import shutil
from contextlib import suppress
from pathlib import Path

from luxe_core import App, Json, LuxeError, Process, explain

from .answers import Answer, read_answer
from .definitions import Hook
from .registry import Registry
from .scripts import digest_of, has_inline_python, starts_projects_program

_MOST_BYTES = 2_000_000
_LAST_OUTPUT_SECS = 0.2  # a child that the hook left running may hold its stdout open


async def run_hook(app: App, registry: Registry, hook: Hook, event: Json, variables: dict[str, str]) -> Answer:
    """A project's hook is confined in every mode. The user's own is only if it starts a program of the project's."""
    try:
        folder = _project_folder(app, registry, hook)
        is_confined = hook.source.folder is not None or starts_projects_program(hook, folder)
        if not is_confined and has_inline_python(hook):
            variables = {"PYTHONSAFEPATH": "1", **variables}  # or its `import json` would run the project's json.py
        process = app.runner.start(
            _argv(hook, folder),
            cwd=folder,
            env={**hook.source.env, "CLAUDE_PROJECT_DIR": str(folder), **variables},
            confined=is_confined,
            talk=True,
        )
    except (OSError, ValueError, LuxeError) as error:
        return Answer(failure=f"did not start: {explain(error)}")
    stdout = await _converse(process, json.dumps(event, ensure_ascii=False) + "\n", hook.timeout)
    if stdout is None or process.code is None:
        return Answer(failure=f"took more than its timeout of {hook.timeout:g} s")
    return read_answer(process.code, stdout, process.take_output())


def _project_folder(app: App, registry: Registry, hook: Hook) -> Path:
    """Where the hook runs: in the session's workspace, unless that is a copy which lacks the trusted scripts."""
    scripts = registry.scripts.get(hook, {})
    for workspace in dict.fromkeys([app.workspace, registry.app.workspace]):
        folder = workspace / (hook.source.folder or ".")
        changed = [name for name, digest in scripts.items() if digest_of(folder / name) != digest]
        if not changed:
            return folder
    raise LuxeError(f"{changed[0]} has changed since it was trusted. Check it, run `luxe trust` and start again")


def _argv(hook: Hook, folder: Path) -> list[str]:
    if hook.args is None:
        return [shutil.which("bash") or "sh", "-c", hook.command]
    return [word.replace("${CLAUDE_PROJECT_DIR}", str(folder)) for word in (hook.command, *hook.args)]


async def _converse(process: Process, stdin: str, timeout: float) -> str | None:
    """Its stdout, or None if it did not end in time. Then, or on a cancellation, all that it started is ended."""
    stdout = bytearray()

    async def collect(reader: asyncio.StreamReader) -> None:
        while chunk := await reader.read(1 << 16):
            stdout.extend(chunk[: _MOST_BYTES - len(stdout)])

    has_ended, collecting = False, None
    try:
        reader, writer = await process.streams()
        collecting = asyncio.ensure_future(collect(reader))
        with suppress(OSError):  # a hook need not read its input
            writer.write(stdin.encode(errors="replace"))
            writer.close()
        has_ended = await process.wait(timeout)
        await asyncio.wait([collecting], timeout=_LAST_OUTPUT_SECS)
    finally:
        if collecting:
            collecting.cancel()
        if has_ended:
            process.release()
        else:
            await process.kill()
    return stdout.decode(errors="replace") if has_ended else None
