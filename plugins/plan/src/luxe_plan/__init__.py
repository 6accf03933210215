"""The plan and review modes, and the read-only git tool."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import click

from luxe_core import (
    App,
    Call,
    ConfigError,
    Effect,
    Mode,
    Read,
    Session,
    Settings,
    SlashCommand,
    Tool,
    TurnEnded,
    Write,
    hookimpl,
    tool,
)

from .modes import PlanPlaces, PlanSettings, planning_mode


@hookimpl
def luxe_settings() -> Iterator[type[Settings]]:
    yield PlanSettings


@hookimpl
def luxe_modes(app: App) -> Iterator[Mode]:
    yield planning_mode(app, "plan", app.settings(PlanSettings).files, rank=30)
    yield planning_mode(app, "review", (), rank=20)


@hookimpl
def luxe_services(app: App, kind: type) -> Iterator[object]:
    if kind.__name__ == "PlanFiles":  # by name, so that other look-ups do not import luxe_core.checks
        yield PlanPlaces(app.workspace, app.settings(PlanSettings).files)


@hookimpl
def luxe_options() -> Iterator[click.Option]:
    yield click.Option(["--plan"], is_flag=True, help="Start in plan mode.")


@hookimpl
def luxe_start(app: App) -> None:
    if app.flags.get("plan"):
        if (app.flags.get("mode") or "plan").lower() != "plan":
            raise ConfigError(f"Pass --plan or --mode {app.flags['mode']}, not both.")
        app.flags["mode"] = "plan"


async def _plan(session: Session, task: str) -> str:
    session.set_mode("plan")
    if task:
        session.follow_up(task)
    return "Mode: plan"


@hookimpl
def luxe_slash_commands() -> Iterator[SlashCommand]:
    yield SlashCommand("plan", "Switch to plan mode, and plan TASK if one is given", _plan, instant=True)


def _old_files(session: Session) -> dict[Path, bytes | None]:
    """What the files that this turn's planning has written held before."""
    return {}


@hookimpl
def luxe_before_tool(call: Call, effects: tuple[Effect, ...]) -> None:
    if call.session.mode.name == "plan" and call.session.user:
        for path in (effect.path for effect in effects if isinstance(effect, Write)):
            call.session.shared(_old_files).setdefault(path, path.read_bytes() if path.exists() else None)


@hookimpl
async def luxe_after_turn(session: Session, end: TurnEnded) -> None:
    old_files = dict(session.shared(_old_files))
    session.shared(_old_files).clear()
    if old_files and end.reason == "done" and session.mode.name == "plan":
        from .what_next import ask_what_next

        await ask_what_next(session, old_files)


def _subject(rev: str, path: str) -> str:
    return path or rev.partition(":")[2] or "."


@tool(effects=lambda rev, path: [Read(_subject(rev, path))], kind="read")
async def git(
    call: Call, command: Literal["status", "diff", "log", "show", "blame"], rev: str = "", path: str = ""
) -> str:
    """Read-only git. rev: a commit (default HEAD), A..B, or REV:file."""
    from .history import look_up

    return await look_up(call, command, rev, _subject(rev, path))


@hookimpl
def luxe_tools(app: App) -> Iterator[Tool]:
    if (app.workspace / ".git").exists():
        yield git
