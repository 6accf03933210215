"""Running a formatter on what is about to be written. If it cannot do its job, the file is written as it is."""

import asyncio
import re
import shlex
from pathlib import Path

from luxe_core import Call, Process, Run, explain, one_line

from . import FormatSettings, Outcomes
from .formatters import command_for

_MOST_BYTES = 2_000_000


class FormatterError(Exception):
    """A formatter gave nothing that can take the file's place."""


async def format_file(call: Call, path: Path, content: bytes) -> bytes | None:
    root, settings = call.workspace.root, call.session.settings(FormatSettings)
    if not path.is_relative_to(root) or not content.strip() or len(content) > _MOST_BYTES:
        return None
    command = command_for(path, root, settings.commands or {})
    if not command or not _may_run(call, command):
        return None
    name, program = path.relative_to(root).as_posix(), Path(command[0]).name
    outcomes = call.session.shared(Outcomes)
    try:
        formatted = await _run(call, command, content, settings.timeout_secs)
    except (FormatterError, OSError) as error:
        reason = call.app.mask(one_line(explain(error) if isinstance(error, OSError) else str(error), 400))
        outcomes.add(call, name, f"✗ {path.name} · {program} failed", f"{program} could not format {name}: {reason}")
        return None
    if formatted == content:
        outcomes.add(call, name, f"✓ {path.name} · already tidy")
        return None
    outcomes.add(call, name, f"✓ {path.name} · {program}", f"{program} reformatted {name}.")
    return formatted


def _may_run(call: Call, command: list[str]) -> bool:
    """A formatter can run the project's own code, so it runs only where the agent could run it unasked."""
    return call.session.judge(call.name, [Run(shlex.join(command))]).decision == "allow"


async def _run(call: Call, command: list[str], content: bytes, seconds: float) -> bytes:
    process = call.app.runner.start(command, confined=call.session.confined, talk=True)
    try:
        async with asyncio.timeout(seconds):
            formatted = await _pipe_through(process, content)
            await process.wait()
        if process.code != 0:
            raise FormatterError(process.take_output().strip() or f"it ended with code {process.code}")
    except TimeoutError:
        raise FormatterError(f"it took longer than {seconds:g} s") from None
    finally:
        await process.kill()
    # A command that rewrites files in place prints nothing, or a report, and either would replace the code.
    if not _may_be_same_text(content, formatted):
        raise FormatterError("it did not print the file. The command must format its stdin to its stdout.")
    return formatted


async def _pipe_through(process: Process, content: bytes) -> bytes:
    stdout, stdin = await process.streams()
    stdin.write(content)
    stdin.close()  # once all of it is written
    return await stdout.read()


def _may_be_same_text(content: bytes, formatted: bytes) -> bool:
    """Formatting moves white space and punctuation, so most of the words must still be there."""
    before, after = _words(content), _words(formatted)
    return bool(formatted.strip()) and 2 * len(before & after) >= len(before)


def _words(text: bytes) -> set[bytes]:
    return set(re.findall(rb"\w+", text.lower()))
