"""Every session is logged as it happens, so that it can be resumed after anything."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from luxe_core import (
    PICK_SESSION,
    App,
    Call,
    ConfigError,
    Effect,
    Event,
    FrontendOption,
    OwnFile,
    Record,
    Rewinder,
    Session,
    SessionArchive,
    SessionStore,
    SlashCommand,
    TurnEnded,
    hookimpl,
    only_reads,
)

from .log import FOLDER
from .store import Store

if TYPE_CHECKING:
    from .spares import Spares


@hookimpl
def luxe_services(app: App, kind: type) -> Iterator[object]:
    if kind is SessionStore or kind is SessionArchive:
        yield app.shared(Store)
    elif kind is Rewinder:
        from .rewinding import LogRewinder

        yield LogRewinder(app)


@hookimpl
def luxe_event(session: Session, event: Event) -> None:
    if isinstance(event, Record):
        session.app.shared(Store).record(session, event)
    elif isinstance(event, TurnEnded):
        session.app.shared(Store).sync(session)


def _spares(app: App) -> "Spares":
    from .spares import Spares

    return Spares(app)


@hookimpl
def luxe_before_tool(call: Call, effects: tuple[Effect, ...]) -> None:
    if not only_reads(effects):
        call.app.shared(_spares).before_call()


@hookimpl
def luxe_after_tool(call: Call, effects: tuple[Effect, ...]) -> None:
    if not only_reads(effects):
        call.app.shared(_spares).after_call()


@hookimpl
def luxe_own_files() -> Iterator[OwnFile]:
    yield OwnFile(f".luxe/{FOLDER}", "records")


@hookimpl
def luxe_options() -> Iterator[click.Option]:
    yield FrontendOption(["-c", "--continue"], is_flag=True, help="Go on with the latest session.")
    yield FrontendOption(
        ["--resume"],
        is_flag=False,
        flag_value=PICK_SESSION,
        metavar="[ID]",
        help="Go on with the session of this id or name, or pick one.",
    )
    yield FrontendOption(["--fork"], is_flag=True, help="With --continue or --resume: go on in a copy of the session.")


@hookimpl
def luxe_start(app: App) -> None:
    # Each flag is taken out once it is used, since a workspace that is opened later starts too.
    options = app.options
    if app.flags.pop("continue", False):
        options.resume = _latest(app)
    if options.fork and options.resume != PICK_SESSION:
        if not options.resume:
            raise ConfigError("--fork needs a session to copy. Add --continue or --resume.")
        options.resume, options.fork = app.shared(Store).fork(options.resume), False


def _latest(app: App) -> str:
    if app.options.resume:
        raise ConfigError("Pass --continue or --resume, not both.")
    latest = next(app.shared(Store).recent(), None)
    if not latest:
        raise ConfigError("There is no session to continue in this workspace.")
    return latest.id


@hookimpl
def luxe_commands() -> Iterator[click.Command]:
    from .cli import sessions

    yield sessions


async def _resume(session: Session, wanted: str) -> str | None:
    from .slash import resume

    return await resume(session, wanted)


async def _fork(session: Session, name: str) -> str:
    from .slash import fork

    return await fork(session, name)


async def _rename(session: Session, name: str) -> str:
    from .slash import rename

    return await rename(session, name)


async def _export(session: Session, name: str) -> str:
    from .export import export

    return await export(session, name)


async def _status(session: Session, _: str) -> str:
    from .status import status_report

    return await status_report(session)


@hookimpl
def luxe_slash_commands() -> Iterator[SlashCommand]:
    yield SlashCommand("status", "Show the session's folder, model, mode, sandbox and spend", _status, instant=True)
    yield SlashCommand("sessions", "Go on with the session ID, or pick one", _resume)
    yield SlashCommand("fork", "Go on in a copy of this session, named NAME", _fork)
    yield SlashCommand("rename", "Give this session the name NAME", _rename, instant=True)
    yield SlashCommand("export", "Save the conversation as Markdown, in FILE", _export, instant=True)
