"""Where the agent is: the day, the machine, the state of the repository, and whether anyone is watching."""

from __future__ import annotations

import asyncio
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

from ..basics.errors import LuxeError
from ..basics.text import one_line
from ..system.git import git
from ..system.threads import in_thread

if TYPE_CHECKING:
    from .session import Session

_UNBORN = "No commits yet on "
_MOST_CHANGES = 20
_MOST_STATUS_BYTES = 64_000
_STATUS_TIMEOUT_SECS = 1  # in a huge repository the first request goes without, rather than wait
# Models assume Linux, and lose a round to each difference.
_SYSTEM_NAMES = {"Darwin": "macOS (BSD sed, find and date; no timeout command; /bin/bash is version 3.2)"}


class Surroundings:
    """A look around, which begins when this is made. Git answers in a thread, while the request is being made ready."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._repository: asyncio.Future[list[str]] | None = None
        if not session.parent:  # a child is told all that it needs by whoever opened it
            root = session.workspace.root
            self._repository = in_thread(lambda: asyncio.run(_repository_lines(root)))

    async def describe(self) -> str:
        """A note for the model. It is no part of the system prompt, which is the same everywhere and stays cached."""
        session, machine = self._session, os.uname()
        system = _SYSTEM_NAMES.get(machine.sysname, machine.sysname)
        today = time.strftime("%Y-%m-%d")
        root = session.workspace.root
        lines = [f"Date: {today}. System: {system} on {machine.machine}. Shell: bash. Workspace: {root}"]
        if self._repository:
            audience = "The user is there to answer." if session.user else "Nobody can answer you: decide for yourself."
            lines += [*await self._repository, audience]
        return "\n".join(lines)


async def _repository_lines(root: Path) -> list[str]:
    if not (root / ".git").exists():
        return ["This is not a git repository."]
    try:
        async with asyncio.timeout(_STATUS_TIMEOUT_SECS):
            status = await git(root, "status", "--porcelain", "--branch", "--no-ahead-behind", limit=_MOST_STATUS_BYTES)
    except (LuxeError, TimeoutError):
        return []
    heading, *changes = status.decode(errors="replace").removesuffix("\n").split("\n")
    branch = _branch_in(heading)
    if not changes:
        return [f"Git branch: {branch}, with no uncommitted changes."]
    listed = [f"  {one_line(change, 200)}" for change in changes[:_MOST_CHANGES]]
    if len(changes) > _MOST_CHANGES:
        listed.append("  and more")
    return [f"Git branch: {branch}, with these uncommitted changes:", *listed]


def _branch_in(heading: str) -> str:
    """The branch in the first line of `git status --porcelain --branch`."""
    name = one_line(heading.removeprefix("## ").partition("...")[0])
    if name == "HEAD (no branch)":
        return "none (HEAD is detached)"
    if name.startswith(_UNBORN):
        return f"{name.removeprefix(_UNBORN)} (no commits yet)"
    return name
