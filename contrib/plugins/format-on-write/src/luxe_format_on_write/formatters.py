"""Which formatter a file gets: the user's own command, else the one that its project is set up for."""

import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

from luxe_core import matches_glob, read_text


class Formatter(NamedTuple):
    """A well-known formatter, and how to tell that a project uses it."""

    suffixes: str
    command: str
    # Globs for the files that show it, each with a text that the file must hold.
    signs: dict[str, str]


_WEB = ".js .jsx .mjs .cjs .ts .tsx .mts .cts .json .css"
_KNOWN = (
    Formatter(".py .pyi", "black --quiet --stdin-filename {file} -", {"pyproject.toml": "[tool.black]"}),
    Formatter(
        ".py .pyi",
        "ruff format --no-cache --force-exclude --stdin-filename {file}",
        {"pyproject.toml": "[tool.ruff", "ruff.toml": "", ".ruff.toml": ""},
    ),
    Formatter(
        f"{_WEB} .scss .html .vue .md .yaml .yml",
        "prettier --stdin-filepath {file}",
        {".prettierrc*": "", "prettier.config.*": "", "package.json": '"prettier"'},
    ),
    Formatter(".go", "gofmt", {"go.mod": ""}),
)
_PROGRAM_FOLDERS = (".venv/bin", "node_modules/.bin")


def command_for(path: Path, root: Path, configured: dict[str, str]) -> list[str]:
    """The command that formats a file of the workspace at `root`. Empty if it has none."""
    name = path.relative_to(root).as_posix()
    folders = [folder for folder in path.parents if folder.is_relative_to(root)]  # the nearest first
    own = [command for glob, command in configured.items() if matches_glob(name, glob, in_any_folder=True)]
    words = shlex.split(own[0] if own else _known_command(path, folders))
    if not words:
        return []
    program, *arguments = words
    return [_locate(program, folders), *(argument.replace("{file}", str(path)) for argument in arguments)]


def _known_command(path: Path, folders: list[Path]) -> str:
    candidates = [formatter for formatter in _KNOWN if path.suffix.lower() in formatter.suffixes.split()]
    for folder in folders:
        for formatter in candidates:
            if _is_set_up(formatter, folder):
                return formatter.command
    return ""


def _is_set_up(formatter: Formatter, folder: Path) -> bool:
    return any(
        file.is_file() and text in read_text(file)
        for glob, text in formatter.signs.items()
        for file in folder.glob(glob)
    )


def _locate(program: str, folders: list[Path]) -> str:
    """The project's own copy is the version that it is formatted with, so that comes before the one on PATH."""
    places = [str(folder / name) for folder in folders for name in _PROGRAM_FOLDERS]
    return shutil.which(program, path=":".join(places)) or program
