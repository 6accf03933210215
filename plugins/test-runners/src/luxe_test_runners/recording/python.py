"""pytest, through its JUnit XML, and unittest, through a hook that Python loads as it starts."""

import asyncio
import os
import re
import shlex
import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from luxe_core.runners import Report

from .. import commands
from ..output import pytest_failure
from .junit import Case, read_cases
from .stage import HOOKS, Collector, Stage, Tally, hook_collector

_SETTINGS_FILES = ("pyproject.toml", "pytest.ini", ".pytest.ini", "pytest.toml", "setup.cfg", "tox.ini")
_JUNIT_OPTION = re.compile(r"""--junit-?xml[=\s"',]+([^\s"';,]+)""")
_LONGEST_OPTIONS = 60_000  # well within what Linux allows one variable


def arrange(stage: Stage) -> dict[str, Collector]:
    return {"pytest": _arrange_pytest(stage), "unittest": _arrange_unittest(stage)}


def _arrange_unittest(stage: Stage) -> Collector:
    startup = stage.folder / "python"
    startup.mkdir()
    shutil.copy(HOOKS / "unittest_outcomes.py", startup / "sitecustomize.py")
    stage.put_first("PYTHONPATH", str(startup), os.pathsep)
    stage.added["LUXE_UNITTEST_OUTCOMES"] = str(stage.folder)
    stage.added["LUXE_OUTER_TEST"] = stage.env.get("PYTEST_CURRENT_TEST", "")
    stage.added["LUXE_UNITTEST_SKIP"] = _within_limit("\n".join(_files_to_leave_out(stage)))
    if "python" not in Path(stage.argv[0]).name and commands.unittest(stage.cwd, "", ""):
        for program in ("python", "python3"):  # a script may set PYTHONPATH, and so drop the hook
            stage.shim(program, "python.sh")
    _load_hook_by_hand(stage, startup / "sitecustomize.py")
    return hook_collector(stage, "unittest")


def _load_hook_by_hand(stage: Stage, hook: Path) -> None:
    """With -S, -E or -I, Python would not load it unasked."""
    start = next((index for index, word in enumerate(stage.argv) if word == "-m"), 0)
    is_isolated = any(re.fullmatch(r"-[A-Za-z]*[SEI][A-Za-z]*", flag) for flag in stage.argv[1:start])
    if is_isolated and stage.argv[start : start + 2] == ["-m", "unittest"]:
        load = f"exec(open({str(hook)!r}).read(), {{'__name__': 'hook'}})"
        run = "import runpy; runpy.run_module('unittest', run_name='__main__', alter_sys=True)"
        stage.argv[start : start + 2] = ["-c", f"{load}; {run}"]


def _files_to_leave_out(stage: Stage) -> list[str]:
    return [str(stage.root / file) for file in stage.selection.others if file.endswith(".py")]


def _within_limit(text: str) -> str:
    return text if len(text) < _LONGEST_OPTIONS else ""


def _arrange_pytest(stage: Stage) -> Collector:
    # The report is a pipe, so that a script may run pytest several times. pytest expands the variable in its name,
    # so a pytest that a test starts writes somewhere else.
    current_test = stage.env.get("PYTEST_CURRENT_TEST", "${PYTEST_CURRENT_TEST}")
    pipe = _Pipe(stage, Path(f"{stage.folder}/pytest{current_test}.xml"))
    own = _OwnReports(stage)
    options = ["--continue-on-collection-errors"]
    if not own.are_off:
        options.append("--override-ini=junit_family=xunit1")  # which names each test's file
    if not own.are_off and not own.in_settings:
        options.append(f"--junitxml={stage.folder}/pytest${{PYTEST_CURRENT_TEST}}.xml")
    left_out = _within_limit(shlex.join(f"--ignore={file}" for file in _files_to_leave_out(stage)))
    stage.put_first("PYTEST_ADDOPTS", f"{shlex.join(options)} {left_out}", " ")

    @cache
    def module_file(name: str) -> str:
        return next((stage.relative(path) for path in stage.find(name)), "")

    def identify(case: Case) -> tuple[str, str]:
        """The file and the name. `case.file` alone will not do: for an inherited test it is the base class's."""
        if not case.classname:  # a whole file
            return module_file(case.file or f"{case.name.replace('.', '/')}.py") or case.file or case.name, ""
        parts, own_module = case.classname.split("."), case.file.removesuffix(".py").replace("/", ".")
        if f"{case.classname}.".startswith(f"{own_module}."):
            classes = parts[own_module.count(".") + 1 :]
            return module_file(case.file) or case.file, "::".join([*classes, case.name])
        for end in range(len(parts), 0, -1):
            if file := module_file(f"{'/'.join(parts[:end])}.py"):
                return file, "::".join([*parts[end:], case.name])
        return module_file(case.file) or case.file, case.name

    def collect(output: str) -> Report | None:
        documents, whole = [*re.split(rb"(?=<\?xml )", pipe.read())[1:], *own.written()], Tally(stage)
        for document in documents:
            tally = Tally(stage)
            for case in read_cases(document):
                file, name = identify(case)
                failure = pytest_failure(name, file, case.text, case.message)
                tally.add(file, name, case.status, failure.message, failure.location)
            whole.outcomes |= tally.outcomes  # a script may run the failed tests again
            whole.failures |= tally.failures
        return whole.report() if documents else None

    return collect


class _OwnReports:
    """The JUnit reports that the project asks pytest for. It writes only one, so these are read in place of Luxe's."""

    def __init__(self, stage: Stage) -> None:
        def text_of(names: Iterable[str]) -> str:
            return "\n".join(
                path.read_text("utf-8", "replace") for name in names if (path := stage.cwd / name).is_file()
            )

        settings = "\n".join(re.findall(r"addopts.*(?:\n[ \t].*)*", text_of(_SETTINGS_FILES)))
        scripts = text_of(["Makefile", *(word for word in stage.argv if word.endswith(".sh") and " " not in word)])
        everything = "\n".join([settings, scripts, " ".join(stage.argv), stage.env.get("PYTEST_ADDOPTS", "")])
        self.are_off = "no:junitxml" in everything
        self.in_settings = bool(_JUNIT_OPTION.search(settings))  # Luxe's option would override that one
        self._stamps = {stage.cwd / name: _stamp(stage.cwd / name) for name in _JUNIT_OPTION.findall(everything)}

    def written(self) -> list[bytes]:
        return [path.read_bytes() for path, stamp in self._stamps.items() if _stamp(path) not in (stamp, None)]


def _stamp(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.is_file() else None


class _Pipe:
    """A named pipe, which is emptied as it fills."""

    def __init__(self, stage: Stage, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        os.mkfifo(path)
        self._descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)  # as a writer too, so that it never ends
        self._content = bytearray()
        loop = asyncio.get_running_loop()
        loop.add_reader(self._descriptor, self._drain)
        stage.exits.callback(os.close, self._descriptor)
        stage.exits.callback(loop.remove_reader, self._descriptor)

    def _drain(self) -> None:
        with suppress(BlockingIOError):
            while chunk := os.read(self._descriptor, 1 << 16):
                self._content += chunk

    def read(self) -> bytes:
        self._drain()
        return bytes(self._content)
