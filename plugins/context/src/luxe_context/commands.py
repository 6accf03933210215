"""Custom slash commands: each Markdown file is a prompt."""

import re
from collections.abc import Iterator
from pathlib import Path

from luxe_core import App, ConfigError, Session, SlashCommand, one_line

from .documents import inside, read_from_project, split_front_matter

_FOLDERS = (".luxe/commands", ".claude/commands")  # of two with one name, the first is used
_FRONTEND_COMMANDS = ("help", "quit", "exit")


def project_commands(app: App) -> Iterator[SlashCommand]:
    """A project never replaces one of Luxe's commands: its own is then `/project:NAME`."""
    files: dict[str, Path] = {}
    for folder in (app.workspace / name for name in _FOLDERS):
        for path in sorted(folder.rglob("*.[mM][dD]")) if inside(app, folder) else ():
            name = ":".join(path.relative_to(folder).with_suffix("").parts).lower()
            files.setdefault(re.sub(r"[^\w:.-]", "-", name).removeprefix("project:"), path)
    for name, path in files.items():
        if text := read_from_project(app, path):
            fields, body = split_front_matter(text)
            about = one_line(fields.get("description") or body.partition("\n")[0], 80)
            yield _command(f"project:{name}" if name in _FRONTEND_COMMANDS else name, about, path)


def _command(name: str, about: str, path: Path) -> SlashCommand:
    async def run(session: Session, arguments: str) -> None:
        if not (template := split_front_matter(read_from_project(session.app, path))[1]):
            raise ConfigError(f"{path} holds no prompt.")
        session.follow_up(_filled(template, arguments))

    return SlashCommand(name, about, run, spare_name=f"project:{name}")


def _filled(template: str, arguments: str) -> str:
    """`$ARGUMENTS` is all that was typed and `$1` its first word. With neither, it goes after the prompt."""
    words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', arguments)]
    values = {"ARGUMENTS": arguments} | {str(number): word for number, word in enumerate(words, start=1)}
    prompt, count = re.subn(r"\$(ARGUMENTS|[1-9])\b", lambda match: values.get(match[1], ""), template)
    return prompt if count else f"{prompt}\n\n{arguments}".strip()
