"""Skills: the prompt lists them, and the agent reads one when it needs it."""

from collections.abc import Iterator
from pathlib import Path

from luxe_core import App, Session, one_line

from .documents import character_budget, describe, find_entry, is_project_file, read_from_project, split_front_matter

_FOLDERS = (".luxe/skills", ".agents/skills", ".claude/skills")  # of two with one name, the first is used
_NAME_CHARS = 64
_PATH_CHARS = 400
_DESCRIPTION_CHARS = 300


def _skill_files(app: App) -> Iterator[Path]:
    for name in _FOLDERS:
        top = app.workspace / name
        if top.is_dir() and is_project_file(app, top):
            for folder in sorted(top.iterdir()):
                if path := find_entry(folder, "SKILL.md"):
                    yield path


def _skill_lines(app: App) -> Iterator[str]:
    """A line for each skill: its name, its file and what it is for."""
    names: set[str] = set()
    for path in _skill_files(app):
        text = read_from_project(app, path)
        fields, body = split_front_matter(text)
        name = one_line(fields.get("name") or path.parent.name, _NAME_CHARS)
        if text and name not in names:
            names.add(name)
            file = one_line(str(path.relative_to(app.workspace)), _PATH_CHARS)
            yield f"- {name} ({file}): {one_line(describe(fields, body), _DESCRIPTION_CHARS)}"


def list_skills(session: Session) -> str:
    """The system prompt's list of skills, or nothing if there are none."""
    lines: list[str] = []
    used = 0
    for line in _skill_lines(session.app):
        used += len(line)
        if used > character_budget(session) // 2:
            session.app.warn(f"There are too many skills for this model: only the first {len(lines)} are listed.")
            lines.append("- There are more: glob for SKILL.md.")
            break
        lines.append(line)
    return "\n".join(["Skills. When one fits the task, read its file first:", *lines]) if lines else ""
