"""Adds to an edit's result the errors that it brought in, as a language server sees them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from luxe_core import (
    App,
    Call,
    Effect,
    Finding,
    Json,
    Read,
    Session,
    ToolResult,
    TurnEnded,
    Write,
    frozen,
    hookimpl,
    positive,
    setting,
)

if TYPE_CHECKING:
    from .checking import SessionChecks

_LATE_ERRORS = "Your edits have now been checked. Mend the errors that they brought in, and then answer again."


def _check_servers(_instance: object, _field: object, servers: Json) -> None:
    if servers:
        from .kinds import configured_kinds

        configured_kinds(servers)


def _only_turned_off(user: Json, project: Json) -> Json:
    return user | {pattern: entry for pattern, entry in project.items() if not entry}


@frozen
class DiagnosticsSettings:
    """The `diagnostics` block of config.json."""

    block: ClassVar[str] = "diagnostics"
    workspace_wide: ClassVar[bool] = True
    other_keys: ClassVar[str] = "servers"

    servers: dict[str, Any] = setting(
        {},
        'By a file pattern, such as "*.py": a language server\'s name or command, or false for none.',
        merge=lambda user, project: user | project,
        tighten=_only_turned_off,
        validator=_check_servers,
    )
    wait_secs: float = setting(
        5, "The longest that an edit waits for a language server.", tighten=min, validator=positive
    )


class Activity:
    """What a session has been doing. It is kept here so that nothing more is loaded until a file is edited."""

    def __init__(self, session: Session) -> None:
        self.seen: dict[Path, None] = {}  # the files that it has read or edited, the latest last
        self.checks: SessionChecks | None = None  # made at the first edit of a file that a server covers

    def saw(self, path: Path) -> None:
        self.seen.pop(path, None)
        self.seen[path] = None


class Disk:
    """What is known of the changes to a workspace's files."""

    def __init__(self, app: App) -> None:
        self.written: set[Path] = set()  # by tools, in any session
        self.disturbances = 0  # the occasions on which any file may have changed, as when a command ran


def _before_writing(call: Call, path: Path) -> None:
    from .finding import finder_of

    call.app.shared(Disk).written.add(path)
    if launch := finder_of(call.app).usable_launch(path):
        from .checking import SessionChecks

        activity = call.session.shared(Activity)
        activity.checks = activity.checks or SessionChecks(call.session)
        activity.checks.remember(call.id, path, launch)


@hookimpl
async def luxe_before_tool(call: Call, effects: tuple[Effect, ...]) -> None:
    activity = call.session.shared(Activity)
    if activity.checks:
        activity.checks.forget(call.id)  # some services give each call the same id, and the last may never have run
    for effect in effects:
        if isinstance(effect, Write):
            _before_writing(call, effect.path)
    if activity.checks:
        await activity.checks.before_call(call.id)


@hookimpl
def luxe_rewrite_file(call: Call, path: Path) -> None:
    """A tool that declares a whole folder, or nothing, names its files only as it writes them."""
    _before_writing(call, path)


@hookimpl
async def luxe_tool_finished(call: Call, effects: tuple[Effect, ...], result: ToolResult) -> str | None:
    activity = call.session.shared(Activity)
    report = await activity.checks.after_call(call.id) if activity.checks else None
    for effect in effects:
        if not isinstance(effect, Read | Write):
            call.app.shared(Disk).disturbances += 1
        elif isinstance(effect, Read) and not result.is_error:
            activity.saw(effect.path)
    return report


@hookimpl
async def luxe_before_request(session: Session) -> None:
    if (checks := session.shared(Activity).checks) and (report := await checks.before_request()):
        session.note(report)


@hookimpl
async def luxe_after_turn(session: Session, end: TurnEnded) -> None:
    session.app.shared(Disk).disturbances += 1  # between turns the user edits, undoes and switches branches
    checks = session.shared(Activity).checks
    if checks and end.reason == "done" and (report := await checks.after_turn()):
        session.note(report)
        session.follow_up(_LATE_ERRORS)


@hookimpl
def luxe_settings() -> Iterator[type[DiagnosticsSettings]]:
    yield DiagnosticsSettings


@hookimpl
def luxe_before_trust(app: App) -> None:
    from .survey import survey

    survey(app)


@hookimpl
def luxe_doctor(app: App) -> Iterator[Finding]:
    from .survey import survey

    yield from survey(app)
