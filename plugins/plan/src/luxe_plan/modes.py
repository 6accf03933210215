"""What planning may write, and the modes that hold the agent to it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from luxe_core import (
    App,
    Change,
    Effect,
    Mode,
    Run,
    Thinking,
    Verdict,
    Write,
    frozen,
    matches_glob,
    prompt_text,
    setting,
)


def _inside_workspace(_settings: object, _field: object, files: Sequence[str]) -> None:
    for name in files:
        first_part = os.path.normpath(name).partition("/")[0]
        if name.startswith(("/", "~")) or first_part in (".", ".."):
            raise ValueError(f'"{name}" must name files in the workspace, relative to its top')


@frozen
class PlanSettings:
    """Where plans go, and the model that writes them."""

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
    """The files that planning may write. It is also the `PlanFiles` service."""

    def __init__(self, workspace: Path, patterns: Sequence[str]) -> None:
        self._workspace = workspace
        self.patterns = patterns
        plain_names = (name for name in patterns if set(name).isdisjoint("*?["))
        self.plan_name = next(plain_names, None)

    @property
    def plan(self) -> Path | None:
        return self._workspace / self.plan_name if self.plan_name else None

    def objection(self, path: Path) -> str | None:
        """Why a real path may not be written. Patterns are not resolved, so a link with the right name is no use."""
        if self._workspace not in path.parents:
            return f"cannot write {path}"
        name = path.relative_to(self._workspace).as_posix()
        if not any(matches_glob(name, pattern) for pattern in self.patterns):
            return f"cannot write {name}"
        if path.exists() and (not path.is_file() or path.stat().st_nlink > 1):
            return f"cannot write {path.name}, which is a hard link to another file or not a file"
        return None


def planning_mode(app: App, name: str, patterns: Sequence[str], *, rank: int) -> Mode:
    """A mode that runs nothing, and writes only the files that `patterns` name."""
    places = PlanPlaces(app.workspace, patterns)
    files = ", ".join(patterns)
    if patterns:
        writes = f"writes only {files}"
        note = prompt_text(__package__, "plan", plan=places.plan_name or "one of those files", files=files)
    else:
        writes = "writes nothing"
        note = prompt_text(__package__, "review")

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
        why = objection(effect)
        if not why:
            return None
        return Verdict("deny", f"{name} mode {why}. It {writes}. Put this in the plan; only the user switches modes.")

    settings = app.settings(PlanSettings)
    summary = f"Reads, searches and asks, and {writes}"
    return Mode(name, summary, note, judge, rank, read_only=True, model=settings.model, thinking=settings.thinking)
