"""The one way to run a program: its own session, no terminal, no keys, bounded output, confined."""

import os
import signal
import subprocess
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from ..spec.services import Confinement
from .process import Completed, Process
from .reaper import COMMAND_MARK, Reaper
from .secrets import Secrets

_UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_SEQUENCE_EDITOR"), "false"),
    # Succeeds, so that git takes the message that it proposed, as `rebase --continue` needs. An empty one aborts.
    "GIT_EDITOR": "echo No editor opens here. Left as it is:",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_MERGE_AUTOEDIT": "no",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "AI_AGENT": "luxe",  # some programs print less for an agent
}


class CommandPolicy(Protocol):
    """What the configuration and the plugins say about a workspace's programs."""

    def passed_variables(self) -> Collection[str]:
        """The variables with providers' keys that programs get all the same."""

    def added_variables(self, env: Mapping[str, str]) -> Mapping[str, str]:
        """Variables for a confined program, which would otherwise get `env`."""

    def confinement(self) -> Confinement | None: ...

    def find_secrets(self, output: str) -> None:
        """Bring the known secrets up to date, before a program's output is masked."""


class Runner:
    """Starts a workspace's programs, and ends whatever is left of them when it closes."""

    def __init__(self, root: Path, secrets: Secrets, policy: CommandPolicy) -> None:
        self._root, self._secrets, self._policy = root, secrets, policy
        self._reaper, self._helpers = Reaper(), Reaper()

    def environment(self) -> dict[str, str]:
        """Luxe's environment without provider keys, and with pagers, editors and prompts turned off."""
        hidden = self._secrets.variables.difference(self._policy.passed_variables())
        return {name: value for name, value in os.environ.items() if name not in hidden} | _UNATTENDED

    def start(
        self,
        argv: Sequence[str],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        limit: int = 1_000_000,
        confined: bool = True,
        on_output: Callable[[str], None] | None = None,
        talk: bool = False,
        helper: bool = False,
    ) -> Process:
        """Start a program; raises OSError if it cannot be. `env` adds to the environment.

        With `talk`, its stdin and stdout are the caller's, through `streams`, and the output is its stderr.
        A `helper` works for Luxe and changes no file, as a language server does. It never makes the runner `busy`.
        """
        reaper = self._helpers if helper else self._reaper
        mark = reaper.new_mark()
        variables = {**self.environment(), **(env or {}), COMMAND_MARK: mark}
        confinement = None
        if confined:
            confinement = self._policy.confinement()
            variables |= self._policy.added_variables(variables)
        spawn = confinement.spawn if confinement else subprocess.Popen
        with reaper.marking(mark):
            popen = spawn(
                argv,
                cwd=cwd or self._root,
                env=variables,
                stdin=subprocess.PIPE if talk else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE if talk else subprocess.STDOUT,
                start_new_session=True,
            )
        return Process(reaper, popen, mark, limit, on_output, self._secrets, self._policy.find_secrets)

    async def run(
        self,
        argv: Sequence[str],
        *,
        timeout: float | None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        limit: int = 1_000_000,
        confined: bool = True,
        on_output: Callable[[str], None] | None = None,
    ) -> Completed:
        """Run a program to its end. A timeout or a cancellation ends all that it started."""
        process = self.start(argv, cwd=cwd, env=env, limit=limit, confined=confined, on_output=on_output)
        try:
            await process.wait(timeout)
        except BaseException:
            await process.kill()
            raise
        return await self.conclude(process, confined=confined)

    async def conclude(self, process: Process, *, confined: bool = True) -> Completed:
        """The result of a program from `start`. One that still runs is ended, and counts as timed out."""
        finished = process.code is not None
        if finished:
            process.release()
        else:
            await process.kill()
        code = -signal.SIGKILL if process.code is None else process.code
        if not finished and code == 0:  # it took the signal calmly, which is no success
            code = -signal.SIGTERM
        output = process.take_output()
        if confined and code != 0:
            output = self._with_confinement_hint(output)
        return Completed(code, output, timed_out=not finished)

    async def can_write_in(self, folder: Path) -> bool:
        """Whether a confined command can write in a folder. It is tried, since some systems confine nothing."""
        folder.mkdir(parents=True, exist_ok=True)
        probe = folder / f".luxe-probe-{os.getpid()}"
        try:
            await self.run(["touch", str(probe)], timeout=30)
            return probe.exists()
        finally:
            probe.unlink(missing_ok=True)

    def _with_confinement_hint(self, output: str) -> str:
        confinement = self._policy.confinement()
        hint = confinement.explain(output) if confinement else None
        return f"{output.rstrip()}\n{hint}" if hint else output

    @property
    def busy(self) -> bool:
        """Whether a program, or a child that one left behind, may still be running."""
        return self._reaper.has_survivors

    async def close(self) -> None:
        """End every program but the helpers."""
        await self._reaper.close()

    async def close_helpers(self) -> None:
        """End the helpers, as the workspace does when it closes."""
        await self._helpers.close()
