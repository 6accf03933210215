"""Custom slash commands: a command's file, or a skill's, is a prompt."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from luxe_core import App, ConfigError, Session, SlashCommand, one_line

from .documents import Reader
from .front_matter import FrontMatter
from .places import Place, folders_of, other_agents_settings
from .skills import find_skills
from .templates import Arguments, scripts_in, split

_FRONTEND_COMMANDS = ("help", "quit", "exit")
_HELP_CHARS = 80
_TRUST_NAME = "inline shell in commands and skills"
_HONOURED_FIELDS = ("arguments", "when_to_use", "disable-model-invocation", "user-invocable")


class Command(NamedTuple):
    """The file behind a custom slash command."""

    file: Place
    fields: FrontMatter
    is_skill: bool = False


class Commands:
    """A workspace's commands, as they were at the start."""

    def __init__(self, app: App, reader: Reader | None = None) -> None:
        self._reader = reader = reader or Reader(app)
        self.by_name: dict[str, Command] = {}
        found = [*_skills(reader), *_command_files(reader)]  # of two with one name, Claude Code uses the skill
        for name, command in sorted(found, key=lambda pair: pair[1].file.is_users):
            self._add(re.sub(r"[^\w:.-]", "-", name.lower()).removeprefix("project:"), command)
        projects_scripts = {
            reader.short_name(command.file.path): scripts
            for command in self.by_name.values()
            if not command.file.is_users and (scripts := scripts_in(command.fields.body))
        }
        self._shell_is_off = any(file.data.get("disableSkillShellExecution") for file in other_agents_settings(app))
        is_trusted = bool(projects_scripts) and app.trust.allows(_TRUST_NAME, projects_scripts)
        self._trusted_scripts = projects_scripts if is_trusted else {}
        for command in self.by_name.values():
            reasons = (self._why_not_run(command.file, script) for script in scripts_in(command.fields.body))
            if why := next(filter(None, reasons), ""):
                reader.note_unused(command.file.path, f"its inline shell is not run: {why}")

    def _add(self, name: str, command: Command) -> None:
        path, reader = command.file.path, self._reader
        reader.note_unused_fields(path, command.fields, _HONOURED_FIELDS)
        if "PreToolUse" in command.fields.text("hooks"):
            reader.warn_unused(
                path, f"The guard hook in {reader.short_name(path)} does not hold. Move it to the settings."
            )
        if command.is_skill and not command.fields.flag("user-invocable", default=True):
            return
        first = self.by_name.setdefault(name, command)
        if first is not command:
            reader.note_unused(path, f"/{name} is {reader.short_name(first.file.path)}")
        elif not command.is_skill:
            reader.note_used(path, f"the command /{name}")

    def _why_not_run(self, file: Place, script: str) -> str:
        """Why a piece of inline shell may not run. Empty if it may."""
        if self._shell_is_off:
            return "disableSkillShellExecution is set"
        is_trusted = file.is_users or script in self._trusted_scripts.get(self._reader.short_name(file.path), ())
        return "" if is_trusted else "it needs `luxe trust`"

    def slash_commands(self) -> Iterator[SlashCommand]:
        """A file never replaces one of Luxe's commands: its own is then `/project:NAME`, or `/user:NAME`."""
        return (self._slash_command(name, command) for name, command in self.by_name.items())

    def _slash_command(self, name: str, command: Command) -> SlashCommand:
        async def run(session: Session, typed: str) -> None:
            session.follow_up(await self._prompt(session, command, typed))

        spare_name = f"{'user' if command.file.is_users else 'project'}:{name}"
        about = one_line(f"{command.fields.describe()} {command.fields.text('argument-hint')}", _HELP_CHARS)
        return SlashCommand(spare_name if name in _FRONTEND_COMMANDS else name, about, run, spare_name=spare_name)

    async def _prompt(self, session: Session, command: Command, typed: str) -> str:
        file, name = command.file, self._reader.short_name(command.file.path)
        fields = FrontMatter(self._reader.read(file))  # as the file is now
        if not fields.body:
            raise ConfigError(f"{name} holds no prompt.")
        if limits := [key for key in ("hooks", "disallowed-tools") if fields.text(key)]:
            session.app.warn(f"{name} runs without its {' and '.join(limits)}, which Luxe takes only from an agent.")
        variables = {
            "CLAUDE_SKILL_DIR": str(file.path.parent),
            "CLAUDE_PROJECT_DIR": str(session.workspace.root),
            "CLAUDE_SESSION_ID": session.id,
        }
        arguments = Arguments(typed, fields.body, fields.items("arguments"), variables)
        pieces = []
        if command.is_skill:
            pieces.append(f"Follow this skill. Its own files are in {self._reader.short_name(file.path.parent)}/.\n\n")
        for text, is_shell in split(fields.body):
            if not is_shell:
                pieces.append(arguments.into_prose(text))
            elif why := self._why_not_run(file, text):
                session.app.warn(f"The inline shell in {name} is not run: {why}.")
                pieces.append(f"[not run: `{arguments.into_prose(text)}`]")
            else:
                pieces.append(await _output_of(session, text, arguments.into_script(text)))
        prompt = "".join(pieces)
        return prompt if arguments.were_used else f"{prompt}\n\n{typed}".strip()


async def _output_of(session: Session, as_written: str, script: str) -> str:
    """It runs as the agent's own command would, under the mode, the rules and the hooks."""
    result = await session.use_tool("bash", {"command": script})
    if result.refused:
        session.app.warn(f"`{one_line(as_written)}`: {one_line(result.text, 300)}")
    return result.text.strip()


def _command_files(reader: Reader) -> Iterator[tuple[str, Command]]:
    """`db/check.md` is `db:check`."""
    for folder in folders_of(reader.app, "commands"):
        for file in reader.markdown_files(folder):
            if text := reader.read(file):
                name = file.path.relative_to(folder.path).with_suffix("").as_posix().replace("/", ":")
                yield name, Command(file, FrontMatter(text))


def _skills(reader: Reader) -> Iterator[tuple[str, Command]]:
    """Claude Code calls a skill by its folder's name, and Codex by the one in its file."""
    for skill in find_skills(reader).values():
        command = Command(skill.file, skill.fields, is_skill=True)
        yield skill.file.path.parent.name, command
        if skill.name.lower() != skill.file.path.parent.name.lower() and " " not in skill.name:
            yield skill.name, command
