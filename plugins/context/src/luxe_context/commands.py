"""Custom slash commands: each Markdown file is a prompt."""

import re
from collections.abc import Iterator
from pathlib import Path

from luxe_core import App, ConfigError, Session, SlashCommand, one_line

from .documents import describe, is_project_file, read_from_project, split_front_matter

_FOLDERS = (".luxe/commands", ".claude/commands")  # of two with one name, the first is used
_FRONTEND_COMMANDS = ("help", "quit", "exit")
_HELP_CHARS = 80


def project_commands(app: App) -> Iterator[SlashCommand]:
    """A project never replaces one of Luxe's commands: its own is then `/project:NAME`."""
    for name, path in _command_files(app).items():
        if text := read_from_project(app, path):
            about = one_line(describe(*split_front_matter(text)), _HELP_CHARS)
            yield _command(f"project:{name}" if name in _FRONTEND_COMMANDS else name, about, path)


def _command_files(app: App) -> dict[str, Path]:
    """Each command's file, by its name: `db/check.md` is `db:check`."""
    files: dict[str, Path] = {}
    for folder in (app.workspace / name for name in _FOLDERS):
        if not is_project_file(app, folder):
            continue
        for path in sorted(folder.rglob("*.[mM][dD]")):
            name = path.relative_to(folder).with_suffix("").as_posix().replace("/", ":").lower()
            name = re.sub(r"[^\w:.-]", "-", name).removeprefix("project:")
            files.setdefault(name, path)
    return files


def _command(name: str, about: str, path: Path) -> SlashCommand:
    async def run(session: Session, arguments: str) -> None:
        _, template = split_front_matter(read_from_project(session.app, path))  # as the file is now
        if not template:
            raise ConfigError(f"{path} holds no prompt.")
        session.follow_up(_filled(template, arguments))

    return SlashCommand(name, about, run, spare_name=f"project:{name}")


def _filled(template: str, arguments: str) -> str:
    """`$ARGUMENTS` is all that was typed and `$1` its first word. With neither, it goes after the prompt."""
    words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', arguments)]
    values = {"ARGUMENTS": arguments} | {str(number): word for number, word in enumerate(words, start=1)}
    prompt, count = re.subn(r"\$(ARGUMENTS|[1-9])\b", lambda match: values.get(match[1], ""), template)
    return prompt if count else f"{prompt}\n\n{arguments}".strip()
