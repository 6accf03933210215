"""From the model's words to a program, its adapter and its breakpoints."""

import os
import re
import shlex
import shutil
import sys
from fnmatch import fnmatch
from pathlib import Path

from attrs import Factory, frozen

from luxe_core import Call, Json, Run, ToolError, structure

from .settings import DebugSettings

_DEBUGPY = (sys.executable, "-I", "-m", "debugpy.adapter")
_DEBUGPY_LAUNCH = {
    "console": "internalConsole",
    "justMyCode": False,  # or a breakpoint in a library would be passed over
    "rules": [{"module": "runpy", "include": False}],  # the debugger's way in, at the foot of every stack
    "breakOnSystemExit": [],  # every failing test run ends in one
    "subProcess": False,
    "redirectOutput": True,  # so that output arrives before the stop that follows it
    "variablePresentation": dict.fromkeys(("special", "function", "class"), "hide") | {"protected": "inline"},
}


@frozen
class Adapter:
    """A debug adapter's program, and the arguments of its `launch` request."""

    command: tuple[str, ...]
    launch: Json = Factory(dict)


@frozen
class Target:
    """A program to debug, and the adapter that does it."""

    argv: tuple[str, ...]  # as a command line, for the judges
    adapter: Adapter
    python: str | None = None  # the interpreter, if it is a Python program

    def running(self) -> Run:
        return Run(shlex.join(self.argv))

    def evaluating(self, code: str) -> Run:
        return Run(shlex.join((self.python, "-c", code) if self.python else (*self.adapter.command, code)))


@frozen
class Breakpoint:
    """A line to stop at: always, or when its condition holds."""

    path: Path
    line: int
    condition: str

    def for_adapter(self) -> Json:
        return {"line": self.line, "condition": self.condition} if self.condition else {"line": self.line}


def parse_breakpoint(call: Call, text: str) -> Breakpoint:
    if not (match := re.fullmatch(r"(?s)(.+?):([1-9]\d*)(?:\s+if\s+(.+))?", text.strip())):
        raise ToolError(f'"{text}" is no breakpoint. Write file:line, or file:line if COND.')
    if not (path := call.path(match[1])).is_file():
        raise ToolError(f"There is no file {match[1]} to break in. Give its path from the top of the workspace.")
    return Breakpoint(path, int(match[2]), match[3] or "")


def parse_target(call: Call, command: str) -> Target:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise ToolError(f"command: {error}. Quote it as for a shell.") from None
    named_python = words.pop(0) if words and re.fullmatch(r"(.*/)?python[\d.]*", words[0]) else ""
    match words:
        case [] | ["-m"]:
            raise ToolError("launch needs a command, such as app.py ARGS or -m pytest ARGS.")
        case ["-m", module, *arguments]:
            return _python_target(call, named_python, words, {"module": module, "args": arguments})
    name, *arguments = words
    program = call.path(name)
    if not program.is_file():
        raise ToolError(f"There is no file {name}. To run a module, write -m NAME.")
    launch = {"program": str(program), "args": arguments, "cwd": str(call.app.workspace)}
    if adapter := _configured(call, name):
        return Target((str(program), *arguments), Adapter(adapter.command, launch | adapter.launch))
    if not named_python and not _is_python(program):
        raise ToolError(f"No debugger is set up for {name}. Use bash; the user can add one under debug.adapters.")
    return _python_target(call, named_python, words, launch)


def _python_target(call: Call, named_python: str, words: list[str], launch: Json) -> Target:
    workspace = call.app.workspace
    python = str(workspace / named_python) if "/" in named_python else _project_python(workspace, named_python)
    arguments = _DEBUGPY_LAUNCH | launch | {"python": python, "cwd": str(workspace)}
    return Target((python, *words), Adapter(_DEBUGPY, arguments), python)


def _configured(call: Call, program: str) -> Adapter | None:
    for pattern, entry in call.session.settings(DebugSettings).adapters.items():
        if fnmatch(os.path.normpath(program), pattern):
            try:
                adapter: Adapter = structure(entry, Adapter, f"debug.adapters.{pattern}")
            except ValueError as error:
                raise ToolError(f"In config.json, {error}. Tell the user.") from None
            return adapter
    return None


def _is_python(program: Path) -> bool:
    with program.open("rb") as file:
        return program.suffix.lower() == ".py" or bool(re.match(rb"#!.*python", file.readline(200)))


def _project_python(workspace: Path, name: str) -> str:
    """A version that was asked for by name, else the project's environment, else what a shell would run."""
    if re.search(r"\d\.\d", name):
        return name
    folders = filter(None, (workspace / ".venv", workspace / "venv", os.environ.get("VIRTUAL_ENV")))
    found = (shutil.which(candidate) for candidate in (*(f"{folder}/bin/python" for folder in folders), "python3"))
    return next(filter(None, found), sys.executable)
