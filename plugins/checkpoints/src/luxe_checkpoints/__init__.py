"""Checkpoints of the workspace, and undo.

`keeping/` saves files: it walks the workspace, and keeps a version of each file in a store outside it.
`recording/` follows a turn, works out whose each change is, and writes that as a step in the `journal`.
`undoing/` takes steps back. `snapshots`, `services` and `rewinding` offer all this to other plugins.
"""

from collections.abc import Iterator
from typing import ClassVar

import click

from luxe_core import (
    App,
    Authorship,
    Call,
    Effect,
    FileHistory,
    Session,
    SessionChanges,
    Settings,
    SlashCommand,
    Snapshots,
    frozen,
    hookimpl,
    only_reads,
    positive,
    setting,
)


@frozen
class CheckpointSettings:
    block: ClassVar[str] = "checkpoints"
    workspace_wide: ClassVar[bool] = True

    keep_turns: int = setting(100, "How many turns can be undone.", validator=positive)
    max_file_mb: float = setting(50.0, "Larger files are left out of diffs and of a loop's checks.", validator=positive)
    max_files: int = setting(200_000, "The most files that a checkpoint covers.", validator=positive)
    max_mb: float = setting(2000.0, "The most that the store may hold.", validator=positive)


@hookimpl
def luxe_settings() -> Iterator[type[Settings]]:
    yield CheckpointSettings


@hookimpl
def luxe_services(app: App, kind: type) -> Iterator[object]:
    if kind is Snapshots:
        from .snapshots import GitSnapshots

        yield GitSnapshots(app)
    elif kind is Authorship:
        from .services import JournalAuthorship

        yield JournalAuthorship(app)
    elif kind is SessionChanges:
        from .services import JournalChanges

        yield JournalChanges()
    elif kind is FileHistory:
        from .rewinding import JournalHistory

        yield JournalHistory()


def changing_sessions(app: App) -> set[Session]:
    """The sessions whose current turn has made a call that may change files."""
    return set()


def _is_changing(session: Session) -> bool:
    return session in session.app.shared(changing_sessions)


@hookimpl
async def luxe_before_tool(call: Call, effects: tuple[Effect, ...]) -> None:
    # What a background command changes while the agent waits for it is the agent's work too.
    tool = call.session.tools.get(call.name)
    attends_to_a_command = tool is not None and tool.kind == "execute"
    if attends_to_a_command or not only_reads(effects):
        from .recording.recorder import recorder_of

        recorder = recorder_of(call.session)  # a sub-agent's is its parent's, whose turn must then finish it
        call.app.shared(changing_sessions).update((call.session, recorder.session))
        await recorder.before_call(call, effects)


@hookimpl
async def luxe_tool_finished(call: Call) -> str | None:
    if not _is_changing(call.session):
        return None
    from .recording.recorder import recorder_of

    return await recorder_of(call.session).after_call(call)


@hookimpl
def luxe_before_request(session: Session) -> None:
    if _is_changing(session):
        from .recording.recorder import recorder_of

        recorder_of(session).forget_calls(session)


@hookimpl
async def luxe_after_turn(session: Session) -> None:
    if _is_changing(session):
        from .recording.recorder import recorder_of

        session.app.shared(changing_sessions).discard(session)
        await recorder_of(session).after_turn(session)


@hookimpl
def luxe_commands() -> Iterator[click.Command]:
    from .cli import undo_command

    yield undo_command


def _slash(name: str, help: str) -> SlashCommand:
    async def run(session: Session, argument: str) -> str:
        from .slash import SLASH_COMMANDS

        return await SLASH_COMMANDS[name](session, argument)

    return SlashCommand(name, help, run, instant=name == "diff")


@hookimpl
def luxe_slash_commands() -> Iterator[SlashCommand]:
    yield _slash("undo", "Take back the changes to files of this session's last turn, or of the last N")
    yield _slash("redo", "Take back the last undo")
    yield _slash("diff", "Show what this session has changed")
