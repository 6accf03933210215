"""Finding the file that holds the plan."""

import os
import shlex
from pathlib import Path

from luxe_core import App, ConfigError, some_of
from luxe_core.checks import PlanFiles

# Where other tools and habits put a plan, in any letter case.
_USUAL_PLACES = (
    "*plan*.md",
    "tasks.md",
    "todo.md",
    "roadmap.md",
    "docs/*plan*.md",
    "docs/plans/*.md",
    "plans/*.md",
    "specs/*/tasks.md",
    ".kiro/specs/*/tasks.md",
    "openspec/changes/*/tasks.md",
)
_MOST_NAMED = 5


def find_plan(app: App, given: Path | None = None) -> Path:
    """The plan that a person named, or else the project's. Raises `ConfigError` rather than guess."""
    here = Path.cwd().resolve()
    if given:
        path = Path(os.path.normpath(here / given.expanduser()))
        if path.is_dir():
            raise ConfigError(f"{given} is a folder. Name the plan's file.{_suggestion(path, here)}")
        if not path.exists():
            raise ConfigError(f"There is no plan at {path}.{_suggestion(app.workspace, here)}")
        return path
    files = app.service(PlanFiles)
    usual = app.workspace / ((files and files.plan) or "PLAN.md")
    nearer = _nearer_plan(usual, app.workspace, here)
    if nearer and usual.exists():
        raise ConfigError(
            f"There are two plans: {nearer} and {usual}. "
            f"Say which, with {_command(nearer, here)} or {_command(usual, here)}."
        )
    if nearer:
        raise ConfigError(f"There is no plan at {usual}. To run {nearer}, type {_command(nearer, here)}.")
    if not usual.exists():
        advice = _suggestion(app.workspace, here) or " Write one, or have `luxe --plan` write it."
        raise ConfigError(f"There is no plan at {usual}.{advice}")
    return usual


def _nearer_plan(usual: Path, root: Path, here: Path) -> Path | None:
    """A plan of the usual name between where the person stands and the project's top."""
    for folder in (here, *here.parents):
        if folder == root or not folder.is_relative_to(root):
            break
        if (path := folder / usual.name).is_file() and path.resolve() != usual.resolve():
            return path
    return None


def _suggestion(folder: Path, here: Path) -> str:
    patterns = ("".join(f"[{one}{one.upper()}]" if one.isalpha() else one for one in place) for place in _USUAL_PLACES)
    found = list(dict.fromkeys(path for pattern in patterns for path in sorted(folder.glob(pattern)) if path.is_file()))
    if not found:
        return ""
    names = some_of([os.path.relpath(path, here) for path in found], _MOST_NAMED)
    return f" Found {names}. To run {'it' if len(found) == 1 else 'one'}, type {_command(found[0], here)}."


def _command(path: Path, here: Path) -> str:
    return f"`luxe loop start {shlex.quote(os.path.relpath(path, here))}`"
