"""Skills: the prompt lists them, and the agent reads one when it needs it."""

import re
from typing import NamedTuple

from luxe_core import Session, one_line

from .documents import Reader, character_budget
from .front_matter import FrontMatter
from .places import Place, folders_of

_NAME_CHARS = 64
_PATH_CHARS = 400
_DESCRIPTION_CHARS = 1536
_LEAST_DESCRIPTION_CHARS = 100


class Skill(NamedTuple):
    """A folder with a SKILL.md, which is its `file`."""

    name: str
    file: Place
    fields: FrontMatter
    is_for_model: bool  # if not, only the user can call on it

    @property
    def description(self) -> str:
        return f"{self.fields.describe()} {self.fields.text('when_to_use')}"


def find_skills(reader: Reader) -> dict[str, Skill]:
    skills: dict[str, Skill] = {}
    for folder in folders_of(reader.app, "skills"):
        for file in reader.markdown_files(folder, stop_at="skill.md"):
            if file.path.name.lower() != "skill.md":
                reader.note_unused(file.path, "it is no skill, which is a folder with a SKILL.md in it")
            elif text := reader.read(file):
                _add(reader, skills, file, FrontMatter(text))
    return skills


def _add(reader: Reader, skills: dict[str, Skill], file: Place, fields: FrontMatter) -> None:
    name = one_line(fields.text("name") or file.path.parent.name, _NAME_CHARS)
    skill = Skill(name, file, fields, _is_for_model(reader, file, fields))
    first = skills.setdefault(name, skill)
    if first is skill:
        reader.note_used(file.path, f"the skill {name}")
    elif first.fields.body == fields.body:
        reader.note_used(file.path, f"the same skill as {reader.short_name(first.file.path)}")
    else:
        reader.note_unused(file.path, f"{reader.short_name(first.file.path)} has the same name, and is used")
    # A project keeps a copy for each agent, and only one of them may say so.
    if not skill.is_for_model and first.file.is_users == file.is_users:
        skills[name] = first._replace(is_for_model=False)


def _is_for_model(reader: Reader, file: Place, fields: FrontMatter) -> bool:
    codex_settings = file.path.parent / "agents/openai.yaml"
    text = reader.read(Place(codex_settings, file.is_users), markdown=False) if codex_settings.exists() else ""
    is_hidden_in_codex = re.search(r"(?m)^\s+allow_implicit_invocation:\s*false", text)
    return not (fields.flag("disable-model-invocation") or is_hidden_in_codex)


def list_skills(session: Session) -> str:
    """The system prompt's list of skills, or nothing if there are none."""
    reader = Reader(session.app)
    skills = [skill for skill in find_skills(reader).values() if skill.is_for_model]
    heads = [f"- {skill.name} ({one_line(reader.short_name(skill.file.path), _PATH_CHARS)}): " for skill in skills]
    room = character_budget(session) // 2
    descriptions = [one_line(skill.description, _DESCRIPTION_CHARS) for skill in skills]
    width = _widest_that_fits(descriptions, room - sum(map(len, heads)))
    if width < _DESCRIPTION_CHARS:
        session.app.warn(f"There are many skills for this model, so descriptions are cut at {width} characters.")
    lines: list[str] = []
    for head, description in zip(heads, descriptions, strict=True):
        line = head + one_line(description, width)
        room -= len(line)
        if room < 0:
            session.app.warn(f"There are too many skills for this model: only the first {len(lines)} are listed.")
            lines.append("- There are more: glob for SKILL.md.")
            break
        lines.append(line)
    return "\n".join(["Skills. When one fits the task, read its file first:", *lines]) if lines else ""


def _widest_that_fits(descriptions: list[str], room: int) -> int:
    """A shorter description serves better than a skill that is not listed."""
    widths = range(_DESCRIPTION_CHARS, _LEAST_DESCRIPTION_CHARS, -32)
    fitting = (width for width in widths if sum(min(len(one), width) for one in descriptions) <= room)
    return next(fitting, _LEAST_DESCRIPTION_CHARS)
