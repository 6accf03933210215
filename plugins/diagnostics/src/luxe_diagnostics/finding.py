"""Which installed server checks a file, from which folder, and whether the project must be trusted for that."""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from attrs import evolve, frozen

from luxe_core import App, is_secrets_file

from . import DiagnosticsSettings, Disk
from .kinds import KNOWN, VIRTUAL_ENVIRONMENTS, Kind, configured_kinds, merged

_PROJECT_PROGRAMS = (*(f"{name}/bin" for name in VIRTUAL_ENVIRONMENTS), "node_modules/.bin")
_TSSERVER = "node_modules/typescript/lib/tsserver.js"
# What the user agrees to. It names no path, so that one yes holds in every package and every worktree.
_RISK = "a language server, which runs programs that this project supplies or chooses"


@frozen
class Launch:
    """How to start a server for one project folder."""

    kind: Kind
    program: Path
    root: Path
    virtual_environment: Path | None = None
    needs_trust: bool = False

    @property
    def key(self) -> tuple[Path, tuple[str, ...], Path]:
        """Files whose launches have one key share a running server."""
        return self.program, self.kind.command, self.root


class Finder:
    """Finds a workspace's servers. An answer is kept until a command may have installed something."""

    def __init__(self, app: App) -> None:
        self._app = app
        self.configured = configured_kinds(app.settings(DiagnosticsSettings).servers)
        self._known = () if os.environ.get("LUXE_NO_LANGUAGE_SERVERS") else KNOWN
        self._broken: set[Path] = set()
        self._found: dict[tuple[Path, int], list[Launch]] = {}
        self._found_at = 0

    def usable_launch(self, path: Path) -> Launch | None:
        """The server to use. If there is none for want of trust or of a program, the user is told once."""
        launches = list(self.launches_for(path))
        if usable := next(filter(self.may_start, launches), None):
            return usable
        if launches:
            name = launches[0].kind.name
            self._app.warn(
                f"Edits are not checked by {name}, since it would run programs that this project supplies or chooses. "
                "Run `luxe trust` to allow that."
            )
        elif (kinds := self.kinds_for(path)) and kinds[0].is_configured and not self._broken:
            self._app.warn(f"Edits are not checked by {kinds[0].name}: {kinds[0].command[0]} is not installed.")
        return None

    def launches_for(self, path: Path) -> Iterator[Launch]:
        """Every installed server that could check a file, the best first."""
        if self._found_at != (now := self._app.shared(Disk).disturbances):
            self._found, self._found_at = {}, now
        for kind in self.kinds_for(path):
            key = (path.parent, id(kind))
            if key not in self._found:
                self._found[key] = list(self._installed(kind, path.parent))
            yield from (launch for launch in self._found[key] if launch.program not in self._broken)

    def kinds_for(self, path: Path) -> list[Kind]:
        if not path.is_relative_to(self._app.workspace) or is_secrets_file(path):
            return []
        name = path.relative_to(self._app.workspace).as_posix()
        if chosen := next((kind for kind in self.configured if kind.covers(name)), None):
            return [chosen] if chosen.command else []
        return [kind for kind in self._known if kind.covers(name)]

    def may_start(self, launch: Launch) -> bool:
        trust = self._app.trust
        has_trusted_the_setting = "diagnostics.servers" in trust.asked.keys() - trust.pending.keys()
        if not launch.needs_trust or (launch.kind.is_configured and has_trusted_the_setting):
            return True
        return trust.allows(f"diagnostics.{launch.kind.name}", _RISK)

    def give_up_on(self, launch: Launch) -> None:
        """Leave a program that does not work, so that the next best is used."""
        self._broken.add(launch.program)

    def is_the_projects(self, path: Path) -> bool:
        """Whether a file lies in a checkout of the project, or is reached through one."""
        app = self._app
        checkouts = {app.current_workspace.main_checkout, *(workspace.root for workspace in app.workspaces)}
        checkouts.discard(Path.home().resolve())  # where the user's own programs are
        return any(form.is_relative_to(checkout) for form in (path, path.resolve()) for checkout in checkouts)

    def users_path(self) -> list[str]:
        """The folders on PATH that the project has no say over."""
        return [one for one in os.get_exec_path() if os.path.isabs(one) and not self.is_the_projects(Path(one))]

    def _installed(self, kind: Kind, folder: Path) -> Iterator[Launch]:
        above = [one for one in (folder, *folder.parents) if one.is_relative_to(self._app.workspace)]
        for program in self._programs(kind.command[0], above):
            marked = (one for names in kind.roots for one in above if any((one / name).exists() for name in names))
            is_named_in_full = os.path.isabs(os.path.expanduser(kind.command[0]))
            needs_trust = self.is_the_projects(program) and not is_named_in_full
            launch = Launch(kind, program, next(marked, self._app.workspace), needs_trust=needs_trust)
            yield from self._fitted(launch, above)

    def _programs(self, name: str, above: list[Path]) -> Iterable[Path]:
        """The project's own first, since it has the version that the project is checked with."""
        if "/" in name:
            candidates = [self._app.workspace / os.path.expanduser(name)]
        else:
            own = (folder / place for folder in above for place in _PROJECT_PROGRAMS)
            on_path = (Path(folder) for folder in os.get_exec_path() if os.path.isabs(folder))
            candidates = [folder / name for folder in (*own, *on_path)]
        return filter(shutil.which, dict.fromkeys(candidates))

    def _fitted(self, launch: Launch, above: list[Path]) -> Iterator[Launch]:
        """The ways to use one installed program, given what it would load from the project."""
        match launch.kind.name:
            case "ty":
                yield evolve(launch, virtual_environment=_virtual_environment(above))
            case "pyright":
                yield _pyright_with(launch, _virtual_environment(above))
            case "tsc":
                if _has_language_server(launch.program):
                    yield launch
            case "typescript-language-server":
                yield from self._with_a_typescript(launch)
            case "rust-analyzer":  # cargo runs the toolchain and the wrappers that the project's files name
                yield evolve(launch, needs_trust=True)
            case _:
                yield launch

    def _with_a_typescript(self, launch: Launch) -> Iterator[Launch]:
        """This server only fronts TypeScript's own, which it takes from the project unless it is told otherwise."""
        if "path" in launch.kind.initialization_options["tsserver"]:
            yield launch
            return
        beside_it = (folder / _TSSERVER for folder in launch.program.resolve().parents)
        its_own = next(filter(Path.exists, beside_it), None)
        for tsserver in filter(None, (launch.root / _TSSERVER, its_own)):
            if tsserver.exists():
                options = merged(launch.kind.initialization_options, {"tsserver": {"path": str(tsserver)}})
                needs_trust = launch.needs_trust or self.is_the_projects(tsserver)
                yield evolve(launch, kind=evolve(launch.kind, initialization_options=options), needs_trust=needs_trust)


def _virtual_environment(above: list[Path]) -> Path | None:
    candidates = (folder / name for folder in above for name in VIRTUAL_ENVIRONMENTS)
    return next((one for one in candidates if (one / "pyvenv.cfg").exists()), None)


def _pyright_with(launch: Launch, environment: Path | None) -> Launch:
    """Pyright runs an environment's Python to learn what is installed there."""
    if not environment:
        return launch
    settings = merged({"python": {"pythonPath": str(environment / "bin/python")}}, launch.kind.settings)
    kind = evolve(launch.kind, settings=settings)
    return evolve(launch, kind=kind, virtual_environment=environment, needs_trust=True)


def _has_language_server(tsc: Path) -> bool:
    """TypeScript has one from version 7, which is the first without `tsserver`."""
    packages = (tsc.parent.parent / "typescript", tsc.resolve().parent.parent)  # pnpm's `tsc` is a script, not a link
    package = next((one for one in packages if one.name == "typescript" and one.is_dir()), None)
    return package is not None and not (package / "lib/tsserver.js").exists()


def finder_of(app: App) -> Finder:
    return app.shared(Finder)
