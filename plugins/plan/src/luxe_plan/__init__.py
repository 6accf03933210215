"""The plan and review modes, and the read-only git tool."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import click

from luxe_core import (
    App,
    Call,
    ConfigError,
    Effect,
    FrontendOption,
    Mode,
    PlanFiles,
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
    if kind is PlanFiles:
        yield PlanPlaces(app.workspace, app.settings(PlanSettings).files)


@hookimpl
def luxe_options() -> Iterator[click.Option]:
    yield FrontendOption(["--plan"], is_flag=True, help="Start in plan mode.")


@hookimpl
def luxe_start(app: App) -> None:
    if not app.flags.get("plan"):
        return
    if app.options.mode and app.options.mode.lower() != "plan":
        raise ConfigError(f"Pass --plan or --mode {app.options.mode}, not both.")
    app.options.mode = "plan"


async def _plan(session: Session, task: str) -> str:
    session.set_mode("plan")
    if task:
        session.follow_up(task)
    return "Mode: plan"


@hookimpl
def luxe_slash_commands() -> Iterator[SlashCommand]:
    yield SlashCommand("plan", "Switch to plan mode, and plan TASK if one is given", _plan, instant=True)


class _Draft:
    """What the running turn has done towards a plan."""

    def __init__(self, session: Session) -> None:
        self.old_files: dict[Path, bytes | None] = {}  # what each file that it wrote held before
        self.has_checklist = False


def _is_planning_with_user(session: Session) -> bool:
    return session.user is not None and not session.parent and session.mode.name in ("plan", "review")


@hookimpl
def luxe_before_tool(call: Call, effects: tuple[Effect, ...]) -> None:
    if not _is_planning_with_user(call.session):
        return
    draft = call.session.shared(_Draft)
    if call.session.tools[call.name].kind == "track":
        draft.has_checklist = True
    for path in (effect.path for effect in effects if isinstance(effect, Write)):
        draft.old_files.setdefault(path, path.read_bytes() if path.exists() else None)


@hookimpl
async def luxe_after_turn(session: Session, end: TurnEnded) -> None:
    draft = session.shared(_Draft)
    old_files, has_checklist = draft.old_files, draft.has_checklist
    draft.old_files, draft.has_checklist = {}, False
    if end.reason != "done" or not _is_planning_with_user(session):
        return
    from .recognising import reads_like_a_plan
    from .what_next import ask_about_plan_file, ask_about_plan_in_conversation

    plans_in_files = session.mode.name == "plan" and session.settings(PlanSettings).files
    if plans_in_files:
        await ask_about_plan_file(session, old_files)
    elif has_checklist or reads_like_a_plan(end.text):
        await ask_about_plan_in_conversation(session, has_checklist=has_checklist)


def _path_shown(rev: str, path: str) -> str:
    """What a call of the git tool reads: its path, else the file in `REV:file`, else everything."""
    return path or rev.partition(":")[2] or "."


@tool(effects=lambda rev, path: [Read(_path_shown(rev, path))], kind="read")
async def git(
    call: Call,
    command: Annotated[Literal["status", "diff", "log", "show", "blame"], "What to look at"],
    rev: Annotated[str, "A commit (HEAD if omitted), a range A..B, or COMMIT:FILE to show a file as it was"] = "",
    path: Annotated[str, "Only this file or folder. blame needs a file."] = "",
) -> str:
    """Look at the repository's changes and history. It changes nothing, takes no options, and works in every mode.
    diff compares the working files with rev, and log gives the last 50 commits."""
    from .git_tool import look_up

    return await look_up(call, command, rev, _path_shown(rev, path))


@hookimpl
def luxe_tools(app: App) -> Iterator[Tool]:
    if (app.workspace / ".git").exists():
        yield git
