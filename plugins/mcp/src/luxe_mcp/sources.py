"""Which servers there are: the user's, the project's as far as it is trusted, other agents' and a host program's."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from attrs import evolve, frozen

from luxe_core import App, ConfigError, Json, read_json, structure

from . import files_of, other_agents
from .config import Server, parse_server
from .tokens import mask_stored_tokens

_TOP_KEYS = ("$schema", "mcpServers", "projects")


@frozen
class Listed:
    """One entry, wherever it stands, and what became of it. A file that cannot be read has one without a name."""

    name: str
    file: Path | None  # None for a host program's
    entry: Any  # in the shape of mcp.json
    state: Literal["in use", "disabled", "untrusted", "replaced", "faulty"]
    server: Server | None = None
    problem: str = ""
    is_foreign: bool = False  # its file is another agent's


def project_key(app: App) -> str:
    """What stands for this project, in all of its worktrees, under `projects` in the user's file."""
    return str(app.current_workspace.main_checkout)


def entries_in(data: Any) -> Json:
    entries: Json = structure(structure(data, Json, "a project").get("mcpServers", {}), Json, "mcpServers")
    return entries


def _in_file(path: Path) -> Json:
    data = read_json(path)
    if "mcpServers" not in data and (others := [key for key in data if key not in _TOP_KEYS]):
        raise ValueError(f'unknown key "{others[0]}". Servers go in {{"mcpServers": {{"NAME": ...}}}}')
    return entries_in(data)


def _private_to_project(app: App, path: Path) -> Json:
    projects = structure(read_json(path).get("projects", {}), Json, "projects")
    return entries_in(projects.get(project_key(app), {}))


def _listed(path: Path | None, read: Callable[[], Json], *, is_foreign: bool = False) -> Iterator[Listed]:
    try:
        entries = read()
    except (ConfigError, ValueError) as error:
        problem = str(error) if isinstance(error, ConfigError) else f"{path}: {error}."
        yield Listed("", path, None, "faulty", problem=problem, is_foreign=is_foreign)
        return
    for name, entry in entries.items():
        try:
            server = parse_server(name, entry)
            yield Listed(name, path, entry, "disabled" if server.disabled else "in use", server, is_foreign=is_foreign)
        except ValueError as error:
            problem = f"{path}: {error}." if path else f"{error}."
            yield Listed(name, path, entry, "faulty", problem=problem, is_foreign=is_foreign)


def _every_entry(app: App) -> Iterator[Listed]:
    """The one that counts for least comes first."""
    files, claude = files_of(app), other_agents.ClaudeCode(app)
    yield from _listed(files.codex, lambda: other_agents.codex_servers(files.codex), is_foreign=True)
    yield from _listed(files.claude, claude.users_servers, is_foreign=True)
    yield from _listed(files.user, lambda: _in_file(files.user))
    yield from _listed(files.codex_project, lambda: other_agents.codex_servers(files.codex_project), is_foreign=True)
    yield from _listed(files.shared, lambda: claude.as_it_uses(_in_file(files.shared), is_shared=True), is_foreign=True)
    yield from _listed(files.claude, claude.projects_servers, is_foreign=True)
    yield from _listed(files.project, lambda: _in_file(files.project))
    yield from _listed(files.user, lambda: _private_to_project(app, files.user))
    yield from _listed(None, lambda: dict(app.options.tool_servers or {}))


def all_listed(app: App) -> list[Listed]:
    return app.shared(_all_listed)


def _all_listed(app: App) -> list[Listed]:
    files = files_of(app)
    projects_files = {files.shared, files.project, files.codex_project} - {None}
    settled: list[Listed] = []
    taken: set[str] = set()
    for one in reversed(list(_every_entry(app))):
        if one.state != "faulty" and one.name in taken:
            one = evolve(one, state="replaced")
        elif one.state == "in use" and one.file in projects_files and not _trusts(app, one):
            one = evolve(one, state="untrusted")
        if one.state in ("in use", "disabled"):
            taken.add(one.name)
        settled.append(one)
    return settled[::-1]


def _trusts(app: App, listed: Listed) -> bool:
    return app.trust.allows(f"mcpServers.{listed.name}", listed.entry)


def servers_in_use(app: App) -> dict[str, Server]:
    """A mistake in one of Luxe's own files stops the start. Other programs may allow more in theirs."""
    listed = all_listed(app)
    app.secrets.add(
        *(secret for one in listed if one.server and one.state == "in use" for secret in one.server.secrets())
    )
    for one in listed:
        if one.state == "faulty" and one.file and not one.is_foreign:
            raise ConfigError(one.problem)
        if one.state == "faulty":
            app.warn(f"{one.problem} {'That server is' if one.name else 'Its servers are'} left out.")
    mask_stored_tokens(app)
    return {one.name: one.server for one in listed if one.server and one.state == "in use"}
