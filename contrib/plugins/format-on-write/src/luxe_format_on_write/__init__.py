"""Formats each file as the agent writes it, and lists the outcomes in the app's dock."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from attrs import frozen

from luxe_core import Call, DockPanel, Session, Settings, hookimpl, setting

LUXE_API = 1


@frozen
class FormatSettings:
    block: ClassVar[str] = "format"

    commands: dict[str, str] | None = setting(
        None, "For each glob, a command that formats its stdin to its stdout. An empty one leaves such files alone."
    )
    timeout_secs: float = setting(10, "How long a formatter may take, before the file is written as it is.")


class Outcomes:
    """What became of the files that one session wrote."""

    def __init__(self, session: Session) -> None:
        self.by_file: dict[str, str] = {}  # a line for the dock, oldest first
        self.for_agent: dict[str, list[str]] = {}  # by the call's id, until its result has them

    def add(self, call: Call, file: str, line: str, for_agent: str = "") -> None:
        self.by_file.pop(file, None)
        self.by_file[file] = line
        if for_agent:
            self.for_agent.setdefault(call.id, []).append(for_agent)


@hookimpl
def luxe_settings() -> Iterator[type[Settings]]:
    yield FormatSettings


@hookimpl
async def luxe_rewrite_file(call: Call, path: Path, content: bytes) -> bytes | None:
    from .formatting import format_file

    return await format_file(call, path, content)


@hookimpl
def luxe_after_tool(call: Call) -> str | None:
    return "\n".join(call.session.shared(Outcomes).for_agent.pop(call.id, [])) or None


def _latest_first(session: Session) -> list[str]:
    return list(session.shared(Outcomes).by_file.values())[::-1]


@hookimpl
def luxe_session_opened(session: Session) -> None:
    session.shared(Outcomes)  # made here, since the dock asks for it from another thread


@hookimpl
def luxe_dock_panels() -> Iterator[DockPanel]:
    yield DockPanel("format-on-write", "Formatted", _latest_first)
