"""`!COMMAND`: the user's own command, outside the floor and the sandbox."""

import asyncio
import re
from collections.abc import Callable

from luxe_core import BackgroundJobs, Session, ToolCall, ToolResult, UserMessage, explain

from .cards import ToolCard

_MOST_OUTPUT_BYTES = 30_000
_REPORT = "I ran this command myself:\n<command>\n{}\n</command>\n<output>\n{}\n</output>"


def command_card(command: str) -> ToolCard:
    return ToolCard(ToolCall("", "", {"command": command}), "execute", "")


async def run_own_command(session: Session, command: str, show: Callable[[str], None]) -> None:
    """Run it, and add it to the conversation as the user's words: its output must not pass for Luxe's own note."""
    app = session.app
    try:
        output = await _output_of(session, command, show)
    except asyncio.CancelledError:
        output = "[stopped]"
    except OSError as error:
        output = explain(error)
    report = _REPORT.format(command, output.lstrip("\n") or "(no output)")
    session.emit(UserMessage(app.mask(report), typed=app.mask(f"!{command}")))


async def _output_of(session: Session, command: str, show: Callable[[str], None]) -> str:
    app, jobs = session.app, session.app.service(BackgroundJobs)
    argv, job = ["bash", "-c", command], None

    def on_output(text: str) -> None:
        if not job:
            show(app.mask(text))

    if jobs:
        process = app.runner.start(argv, limit=_MOST_OUTPUT_BYTES, confined=False, on_output=on_output)
        if job := await jobs.attend(session, command, process):
            return f"[It runs on in the background, as job {job}, which has its output]"
        done = await app.runner.conclude(process, confined=False)
    else:
        done = await app.runner.run(argv, timeout=None, limit=_MOST_OUTPUT_BYTES, confined=False, on_output=on_output)
    output = done.output.rstrip("\n")
    return f"{output}\n[exit code {done.code}]" if done.code else output


def as_typed(message: str) -> str:
    """`!COMMAND` for a message that `run_own_command` wrote, and any other as it is."""
    card = recognise(message)
    return f"!{card.command}" if card else message


def recognise(message: str) -> ToolCard | None:
    """The card for a message that `run_own_command` wrote."""
    if not (report := re.fullmatch(_REPORT.format("(.*?)", "(.*)"), message, re.DOTALL)):
        return None
    command, output = report.groups()
    failed = bool(re.search(r"\[(exit code -?\d+|stopped)\]\Z", output))
    card = command_card(command)
    card.finish(ToolResult("", "", output, is_error=failed))
    card.set_open(True)
    return card
