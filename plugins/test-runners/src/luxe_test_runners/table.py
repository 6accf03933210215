"""The runners that Luxe knows."""

import re
from collections.abc import Callable
from pathlib import Path

from attrs import define

from luxe_core.runners import Report

from . import commands, output


@define
class Runner:
    """A `TestRunner`, made of one function from `commands` and one from `output`."""

    name: str
    suffix: str  # a pattern for the files that it can run
    find_command: Callable[[Path, str, str], list[str] | None]
    read_output: Callable[[str], Report | None]

    def command(self, project: Path, path: str = "", name: str = "") -> list[str] | None:
        if (project / path).is_file() and not re.search(self.suffix, path):
            return None
        return self.find_command(project, path, name)


RUNNERS = (
    Runner("pytest", r"\.py$", commands.pytest, output.pytest),
    Runner("unittest", r"\.py$", commands.unittest, output.unittest),
    Runner("vitest", r"[jt]sx?$", commands.vitest, output.vitest),
    Runner("jest", r"[jt]sx?$", commands.jest, output.jest),
    Runner("npm", r"[jt]sx?$", commands.npm, output.npm),
    Runner("cargo", r"\.rs$", commands.cargo, output.cargo),
    Runner("go", r"\.go$", commands.go, output.go),
)
