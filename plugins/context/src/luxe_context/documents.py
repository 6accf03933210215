"""Reading a project's Markdown. A cloned repository chose these files and their links, so each is checked."""

import re
from pathlib import Path

from luxe_core import Action, App, ConfigError, Mode, Read, Session, read_text

_MARKDOWN_SUFFIXES = (".md", ".mdc", ".markdown")
_ASSUMED_WINDOW = 128_000
_MOST_CHARS = 64_000
_NO_MODE = Mode("context", "", "")  # these files are read outside any turn, so only the guards judge them
_FRONT_MATTER = r"(?s)---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)"
_FIELD = r"""(?mx)
    ^([\w-]+):[ \t]*          # the key
    (?:[|>][+-]?[ \t]*$)?     # YAML's mark for a block of text
    (.*(?:\n+[ \t].*)*)       # the value, with the indented lines below it
"""


def character_budget(session: Session) -> int:
    """How much of one kind of context a model gets: an eighth of its window, at four characters a token."""
    window = session.model.window if session.selection.name else _ASSUMED_WINDOW
    return min(_MOST_CHARS, window // 2)


def is_project_file(app: App, path: Path) -> bool:
    """Whether a path, with its links followed, is in the workspace and outside git's own folders."""
    real = app.resolve(path)
    return real.is_relative_to(app.workspace) and ".git" not in real.relative_to(app.workspace).parts


def find_entry(folder: Path, name: str) -> Path | None:
    """The folder's entry with this name, in any letter case. The exact name wins."""
    try:
        found = [entry for entry in folder.iterdir() if entry.name.lower() == name.lower()]
    except OSError:
        return None
    return min(found, key=lambda entry: entry.name != name, default=None)


def read_or_warn(app: App, path: Path) -> str:
    """A file's text, or nothing and a warning."""
    try:
        return read_text(path).strip()
    except ConfigError as error:
        app.warn(f"{error} It is ignored.")
        return ""


def read_from_project(app: App, path: Path) -> str:
    """A file's text, if it is the workspace's own Markdown and the agent may read it. Else nothing and a warning."""
    real = app.resolve(path)
    if not is_project_file(app, path) or real.suffix.lower() not in _MARKDOWN_SUFFIXES:
        app.warn(f"{path} is ignored: it links to something other than a Markdown file in the workspace.")
        return ""
    verdict = app.judge(Action("read", (Read(real),), _NO_MODE))
    if verdict.decision != "allow":
        app.warn(f"{path} is ignored: {verdict.reason}")
        return ""
    return read_or_warn(app, real)


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """The top-level keys of a leading YAML block, each with its value on one line; and the rest of the text.

    People write `description: Use when: ...`, which is not YAML, so a YAML parser would refuse many real files.
    """
    block = re.match(_FRONT_MATTER, text)
    if not block:
        return {}, text
    fields = {key.lower(): _unquoted(" ".join(value.split())) for key, value in re.findall(_FIELD, block[1])}
    return fields, text[block.end() :].strip()


def _unquoted(value: str) -> str:
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", value)


def describe(fields: dict[str, str], body: str) -> str:
    """What a skill or a command is for: its description, or else its first line."""
    return fields.get("description") or body.partition("\n")[0]
