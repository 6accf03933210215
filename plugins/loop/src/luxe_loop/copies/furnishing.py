"""Giving a copy all that its commands need besides the project's own files."""

import errno
import os
import shlex
import shutil
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from attrs import frozen

from luxe_core import (
    App,
    ConfigError,
    GitError,
    Workspace,
    clone_file,
    explain,
    in_thread,
    list_files,
    reporting_progress,
)

from ..settings import LoopSettings, Redirection
from . import outside
from .ignored import is_cargo_target, is_environment, needed_entries
from .mirror import Mirror, Survey, remove, survey
from .moves import Moves

_LARGEST_ENTRY = 2_000_000_000  # of anything but an environment
_SETUP_OUTPUT = 4000
_PYTHON_STARTUP = Path(__file__).with_name("python_startup")


@frozen
class Brought:
    """What one look at the original changed in the copy."""

    anything: bool
    build_products: bool  # or any other file that a build tool could compare with the sources by its time


class Copy:
    """One working copy of `app`'s workspace.

    `home` is a folder that the copy has to itself. The project is in a folder of its own name there, so that it can
    have the same neighbours as the original. `beside` holds the copies of what the original keeps elsewhere.
    """

    def __init__(self, app: App, home: Path, say: Callable[[str], None]) -> None:
        self.app, self.home, self._say = app, home, say
        self.original = app.workspace
        self.root = next(home.glob("files/*/.git"), home / "files" / self.original.name / ".git").parent
        self.beside = home / "beside"
        self.entries: list[str] = []
        self._environments: dict[Path, Path] = {}
        self._moves = Moves({self.original: self.root})
        self._variables: dict[str, str] = {}
        self._surveys: dict[Path, Survey] = {}

    async def look(self) -> None:
        """Find out what the original has now, and where each part goes."""
        self.entries = await needed_entries(self.original, self.home / "empty.git")
        env = dict(os.environ)
        env |= self.app.shared(Redirection).variables(env)  # the original may itself be a copy
        found = outside.environments_in_use(self.original, env)
        managed = None if "VIRTUAL_ENV" in env else outside.managed_environment(self.original)
        found += [managed] if managed else []
        self._environments = {folder: self.beside / f"{index}-{folder.name}" for index, folder in enumerate(found)}
        names = [self.original, *outside.other_names(self.original, self.entries, env)]
        self._moves = Moves(dict.fromkeys(names, self.root) | self._environments)
        originals = filter(None, [str(self.original), env.get("LUXE_COPY_OF")])
        self._variables = {"LUXE_COPY": str(self.root), "LUXE_COPY_OF": os.pathsep.join(originals)}
        if managed:
            self._variables["VIRTUAL_ENV"] = str(self._environments[managed])
        if outside.shares_cargo_target(self.original, env):
            self._variables["CARGO_TARGET_DIR"] = str(self.beside / "cargo-target")

    @property
    def places(self) -> dict[Path, Path]:
        """Each thing to bring, with the place of its copy."""
        return {self.original / entry: self.root / entry for entry in self.entries} | self._environments

    async def bring(self) -> Brought:
        """Copy whatever has changed in the original since the last time. Call `look` first."""
        return await in_thread(self._bring_changes)

    def _bring_changes(self) -> Brought:
        for gone in self._surveys.keys() - self.places.keys():
            if gone.is_relative_to(self.original):
                remove(self.root / gone.relative_to(self.original))
            del self._surveys[gone]
        return self.bring_now(self.places)

    def bring_now(self, places: Mapping[Path, Path]) -> Brought:
        """Copy those of these that differ from what this object last brought."""
        # Cargo keeps its own folder up to date, and newer programs from the original would mislead it.
        settled = [source for source in self._surveys if is_cargo_target(source)]
        surveys = {source: survey(str(source)) for source in places if source not in settled}
        changed = [source for source in surveys if surveys[source] != self._surveys.get(source)]
        wanted = [source for source in changed if self._is_worth_copying(source, surveys[source])]
        self._check_room({source: surveys[source].size for source in wanted if not places[source].exists()})
        mirror = Mirror(self._moves)
        for source in wanted:
            mirror.copy(str(source), str(places[source]))
        if mirror.unreadable:
            self.app.warn(f"The working copy lacks what Luxe cannot read, such as {mirror.unreadable[0]}.")
        self._surveys |= surveys
        return Brought(bool(wanted), not all(map(is_environment, wanted)))

    def _is_worth_copying(self, source: Path, found: Survey) -> bool:
        if found.size <= _LARGEST_ENTRY or is_environment(source):
            return True
        if not is_cargo_target(source):
            self.app.warn(
                f"The working copy lacks {source}, which holds {_megabytes(found.size)}. "
                "If the gates need it, add a command to loop.setup that makes it."
            )
        return False

    def _check_room(self, sizes: Mapping[Path, int]) -> None:
        needed, free = sum(sizes.values()), shutil.disk_usage(self.home).free
        if needed > free and not self._can_clone():
            largest = max(sizes, key=sizes.__getitem__)
            raise ConfigError(
                f"A working copy needs {_megabytes(needed)}, most of all for {largest}, and {self.home} has only "
                f"{_megabytes(free)} free. Make room, or set XDG_DATA_HOME to a folder on another disk."
            )

    def _can_clone(self) -> bool:
        sample = next((path for path in self.original.iterdir() if path.is_file()), None)
        probe = self.home / "clone-probe"
        try:
            return bool(sample and clone_file(sample, probe))
        finally:
            probe.unlink(missing_ok=True)

    async def link_neighbours(self) -> None:
        """Let a dependency such as `../shared` be found from the copy too."""
        names = await list_files(self.original, self.app.cache_dir)
        for folder in outside.path_dependencies(self.original, names):
            if not folder.is_relative_to(self.original.parent):
                continue  # `Copies.problems` names it
            name = folder.relative_to(self.original.parent).parts[0]
            if not os.path.lexists(link := self.root.with_name(name)):
                link.symlink_to(self.original.with_name(name))

    def repoint(self, text: str) -> str:
        return self._moves.in_text(self.app.shared(Redirection).repoint(text))

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """The variables that must differ for a command in the copy."""
        repointed = {name: self.repoint(value) for name, value in env.items() if not name.startswith("LUXE_")}
        changed = {name: value for name, value in repointed.items() if value != env[name]}
        python_path = filter(None, [str(_PYTHON_STARTUP), repointed.get("PYTHONPATH")])
        return changed | self._variables | {"PYTHONPATH": os.pathsep.join(python_path)}

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Workspace]:
        """The copy as a workspace, with the original's settings and trust, whose commands are redirected."""
        async with self.app.open_workspace(self.root, inherit_settings=True) as workspace:
            redirection = self.app.within(workspace).shared(Redirection)
            redirection.repoint, redirection.variables = self.repoint, self.variables
            if self._environments or "CARGO_TARGET_DIR" in self._variables:
                self.beside.mkdir(exist_ok=True)
                workspace.add_dir(self.beside)
            yield workspace

    async def run_setup(self, workspace: Workspace) -> None:
        settings = self.app.settings(LoopSettings)
        for command in settings.setup:
            argv, limit = [self.repoint(word) for word in command], settings.setup_timeout_secs
            name, env = f"loop.setup: `{shlex.join(command)}`", {"LUXE_ORIGINAL": str(self.original)}
            try:
                with reporting_progress(name, limit, "loop.setup_timeout_secs", self._say) as on_output:
                    done = await workspace.runner.run(
                        argv, timeout=limit, limit=_SETUP_OUTPUT, env=env, on_output=on_output
                    )
            except OSError as error:
                raise ConfigError(f"{name} could not start: {explain(error)}") from None
            if done.timed_out:
                problem = f"{name} took more than {limit:g} s. If it is only slow, raise loop.setup_timeout_secs."
                raise ConfigError(f"{problem}\n{done.output.strip()}".rstrip())
            if done.code:
                raise ConfigError(f"{name} failed in {self.root} with exit code {done.code}:\n{done.output.strip()}")

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except (OSError, GitError) as error:
            reason = explain(error)
            is_full = any(os.strerror(code) in reason for code in (errno.ENOSPC, errno.EDQUOT))
            advice = " Make room, or set XDG_DATA_HOME to a folder on another disk." if is_full else ""
            raise ConfigError(f"Cannot make a working copy in {self.home}: {reason.rstrip('.')}.{advice}") from error


def forget_compiled_python(root: Path, changed: list[str]) -> None:
    """Python trusts a compiled file whose source has the same size and second, as two quick versions can."""
    for inner in {os.path.dirname(name) for name in changed if name.endswith(".py")}:
        folder = root / inner
        if folder.is_dir() and folder.resolve().is_relative_to(root):
            remove(folder / "__pycache__")
            if not any(folder.iterdir()):
                os.removedirs(folder)  # or it could still be imported, as a namespace package


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"
