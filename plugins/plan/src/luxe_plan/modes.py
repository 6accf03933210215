"""What planning may write, and the modes that hold the agent to it."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import ClassVar

from attrs import frozen

from luxe_core import App, Change, Effect, Mode, Run, Thinking, Verdict, Write, prompt_text, setting


def _inside_workspace(_: object, __: object, files: Sequence[str]) -> None:
    for name in files:
        if name.startswith(("/", "~")) or os.path.normpath(name).split("/")[0] in (".", ".."):
            raise ValueError(f'"{name}" must name files in the workspace, relative to its top')


@frozen
class PlanSettings:
    block: ClassVar[str] = "plan"

    files: tuple[str, ...] = setting(
        ("PLAN.md",),
        "The names and globs that plan mode may write. The first plain one is the plan.",
        tighten=lambda user, project: project if set(project) <= set(user) else user,
        validator=_inside_workspace,
    )
    model: str | None = setting(None, "The model to plan on, unless --model or LUXE_MODEL names one.")
    thinking: Thinking | None = setting(None, "The thinking level to plan at, unless --thinking is given.", free=True)


class PlanPlaces:
    """The files that `patterns` name. Also the `PlanFiles` service."""

    def __init__(self, workspace: Path, patterns: Sequence[str]) -> None:
        self._workspace, self.patterns = workspace, patterns
        self.plan_name = next((name for name in patterns if set(name).isdisjoint("*?[")), None)

    @property
    def plan(self) -> Path | None:
        return self._workspace / self.plan_name if self.plan_name else None

    def objection(self, path: Path) -> str | None:
        """Why a real path may not be written. Patterns are not resolved, so a link with the right name is no use."""
        inside = path.is_relative_to(self._workspace)
        parts = path.relative_to(self._workspace).parts if inside else ()
        if not (parts and any(_matches(parts, Path(pattern).parts) for pattern in self.patterns)):
            return f"cannot write {'/'.join(parts) or path}"
        if path.exists() and not (path.is_file() and path.stat().st_nlink == 1):
            return f"cannot write {path.name}, which is a hard link to another file or not a file"
        return None


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """`*` stays within a folder, and `**` crosses any number."""
    if not pattern:
        return not parts
    if pattern[0] == "**":
        return any(_matches(parts[skipped:], pattern[1:]) for skipped in range(len(parts) + 1))
    return bool(parts) and fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


def planning_mode(app: App, name: str, patterns: Sequence[str], *, rank: int) -> Mode:
    places, settings, files = PlanPlaces(app.workspace, patterns), app.settings(PlanSettings), ", ".join(patterns)
    writes = f"writes only {files}" if files else "writes nothing"

    def objection(effect: Effect) -> str | None:
        match effect:
            case Write(path):
                return places.objection(path)
            case Run():
                return "cannot run commands or tests"
            case Change(target):
                return f"cannot change {target}"
        return None

    def judge(effect: Effect) -> Verdict | None:
        if why := objection(effect):
            return Verdict(
                "deny", f"{name} mode {why}. It {writes}. Put this in the plan; only the user switches modes."
            )
        return None

    note = prompt_text(__package__, "plan" if files else "review", plan=places.plan_name or "a file", files=files)
    summary = f"Reads, searches and asks, and {writes}"
    return Mode(name, summary, note, judge, rank, read_only=True, model=settings.model, thinking=settings.thinking)
