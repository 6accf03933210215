"""The `test` tool, the standard test runners, and the recorder that gets an outcome for each of their tests."""

from collections.abc import Iterator
from typing import Annotated

from luxe_core import Call, Output, PackageManagers, Recorder, Run, TestRunner, Tool, hookimpl, tool


def _effects(call: Call, path: str, name: str) -> list[Run]:
    from .running import plan

    return [each.effect for each in plan(call, path, name)]


@tool(effects=_effects, kind="execute")
async def test(
    call: Call,
    path: Annotated[str, "A test file or folder, or file::test. Default: all"] = "",
    name: Annotated[str, "Only tests whose names contain this"] = "",
) -> Output:
    """Run the project's tests with its own runner (pytest, unittest, Jest, Vitest, npm, cargo, go). Prefer this to
    bash: it returns only the counts, and each failure with its file, line and message."""
    from .running import run_tests

    return await run_tests(call, path, name)


@hookimpl
def luxe_tools() -> Iterator[Tool]:
    yield test


@hookimpl
def luxe_services(kind: type) -> Iterator[object]:
    if kind is TestRunner:
        from .table import RUNNERS

        yield from RUNNERS
    elif kind is Recorder:
        from .recording import StandardRecorder

        yield StandardRecorder()
    elif kind is PackageManagers:
        from .commands import LockFiles

        yield LockFiles()
