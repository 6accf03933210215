"""Custom agents: each Markdown file is one, with its settings in the front matter and its instructions below."""

import re
from collections.abc import Iterator

from luxe_core import THINKING_LEVELS, App, ConfigError, CustomAgent

from .documents import Reader
from .front_matter import FrontMatter
from .places import Place, folders_of
from .skills import find_skills

_HONOURED_FIELDS = ("tools", "allowed-tools", "disallowedTools", "model", "skills", "hooks")


class AgentFiles:
    """The `CustomAgents` service."""

    def __init__(self, app: App, reader: Reader | None = None) -> None:
        self._reader = reader = reader or Reader(app)
        self._agents: dict[str, CustomAgent] = {}
        for folder in folders_of(app, "agents"):
            for file in reader.markdown_files(folder):
                try:
                    self._add(file)
                except ConfigError as error:
                    reader.warn_unused(file.path, f"{reader.short_name(file.path)} is ignored: {error}.")

    def by_name(self) -> dict[str, CustomAgent]:
        return self._agents

    def _add(self, file: Place) -> None:
        reader, text = self._reader, self._reader.read(file)
        fields = FrontMatter(text)
        if not (fields.text("name") or fields.text("description")):
            if text:
                reader.note_unused(file.path, "it is no agent, since no front matter gives it a name or a description")
            return
        name = re.sub(r"[^\w.-]+", "-", fields.word("name") or file.path.stem)[:64]
        if name in self._agents:
            reader.note_unused(file.path, f"{self._agents[name].file} has the same name, and is used")
            return
        self._agents[name] = self._agent(name, file, fields)
        reader.note_used(file.path, f"the agent {name}")

    def _agent(self, name: str, file: Place, fields: FrontMatter) -> CustomAgent:
        effort, turns = fields.word("effort").lower(), fields.word("maxTurns")
        is_usable = {
            "effort": effort in THINKING_LEVELS,
            "maxTurns": turns.isdecimal(),
            "permissionMode": fields.word("permissionMode").lower() == "plan",
        }
        self._reader.note_unused_fields(
            file.path, fields, [*_HONOURED_FIELDS, *(key for key in is_usable if is_usable[key])]
        )
        return CustomAgent(
            name,
            fields.describe().replace("\\n", " "),
            instructions="\n\n".join([fields.body, *self._skill_texts(file, fields.items("skills"))]),
            file=self._reader.short_name(file.path),
            is_users=file.is_users,
            tools=fields.items("tools") or fields.items("allowed-tools"),
            disallowed_tools=fields.items("disallowedTools"),
            model=fields.word("model"),
            thinking=effort if is_usable["effort"] else "",
            max_rounds=int(turns) if is_usable["maxTurns"] else 0,
            hooks=fields.nested("hooks"),
            read_only=is_usable["permissionMode"],
        )

    def _skill_texts(self, file: Place, names: tuple[str, ...]) -> Iterator[str]:
        skills = find_skills(Reader(self._reader.app, quiet=True)) if names else {}
        skills |= {skill.file.path.parent.name: skill for skill in skills.values()}
        for name in names:
            if name in skills and skills[name].is_for_model:
                skill = skills[name]
                yield f"The skill {name}, from {self._reader.short_name(skill.file.path)}:\n{skill.fields.body}"
            else:
                self._reader.note_unused(file.path, f"there is no skill {name} for it to have")
