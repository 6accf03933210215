"""For `luxe doctor`: what became of each file of instructions, skill, command and agent."""

import os
from collections.abc import Iterator
from pathlib import Path

from luxe_core import App, Finding

from .agents import AgentFiles
from .commands import Commands
from .documents import Reader
from .instruction_files import InstructionFiles
from .instructions import files_at_start

_DEPTH = 4
_NOT_THE_PROJECTS = ("node_modules", "vendor", "target", "venv", "dist", "build")


def survey(app: App) -> Iterator[Finding]:
    reader = Reader(app, quiet=True)
    files = InstructionFiles(reader)
    files_at_start(app, files)
    for folder in _subfolders(app.workspace):
        files.of_folder(folder)
    for rule in list(files.rules.values()):
        files.take(rule.file)  # for what it imports
    Commands(app, reader)
    AgentFiles(app, reader)
    return iter(dict.fromkeys(reader.findings))


def _subfolders(top: Path) -> Iterator[Path]:
    for name, subfolders, _ in os.walk(top):
        is_deep = len(Path(name).relative_to(top).parts) >= _DEPTH
        subfolders[:] = sorted(one for one in subfolders if not (is_deep or one[0] == "." or one in _NOT_THE_PROJECTS))
        yield from (Path(name, one) for one in subfolders)
