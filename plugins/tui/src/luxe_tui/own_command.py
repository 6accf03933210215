"""`!COMMAND`: the user's own command, outside the floor and the sandbox."""

import asyncio
import re
from collections.abc import Callable

from luxe_core import Session, ToolCall, ToolResult, UserMessage, explain

from .cards import ToolCard

_MOST_OUTPUT_BYTES = 30_000
_REPORT = "I ran this command myself:\n<command>\n{}\n</command>\n<output>\n{}\n</output>"


def command_card(command: str) -> ToolCard:
    return ToolCard(ToolCall("", "", {"command": command}), "execute", "")


async def run_own_command(session: Session, command: str, show: Callable[[str], None]) -> None:
    """Run it, and add it to the conversation as the user's words: its output must not pass for Luxe's own note."""
    app = session.app
    try:
        done = await app.runner.run(
            ["bash", "-c", command],
            timeout=None,
            limit=_MOST_OUTPUT_BYTES,
            confined=False,
            on_output=lambda text: show(app.mask(text)),
        )
        output = done.output.rstrip("\n")
        if done.code:
            output += f"\n[exit code {done.code}]"
    except asyncio.CancelledError:
        output = "[stopped]"
    except OSError as error:
        output = explain(error)
    session.emit(UserMessage(app.mask(_REPORT.format(command, output.lstrip("\n") or "(no output)"))))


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
