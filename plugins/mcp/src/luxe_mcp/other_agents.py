"""Claude Code's and Codex's servers, put in the shape of mcp.json. Their files are only ever read."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from luxe_core import App, ConfigError, Json, OtherAgents, read_json, read_text, structure

from . import files_of
from .quick_look import claude_lists_servers, codex_lists_servers

_CODEX_NAMES = {"startup_timeout_sec": "startup_timeout_secs", "tool_timeout_sec": "timeout_secs"}


def _table(data: Json, key: str) -> Json:
    table: Json = structure(data.get(key) or {}, Json, key)
    return table


class ClaudeCode:
    """`~/.claude.json` has the user's servers, and for each project its private ones and those that are turned off."""

    def __init__(self, app: App) -> None:
        self._app, self._file = app, files_of(app).claude

    @cached_property
    def _data(self) -> Json:
        return read_json(self._file) if self._file else {}

    @property
    def _project(self) -> Json:
        projects, workspace = _table(self._data, "projects"), self._app.current_workspace
        return _table(projects, str(workspace.root)) or _table(projects, str(workspace.main_checkout))

    def users_servers(self) -> Json:
        return self.as_it_uses(_table(self._data, "mcpServers")) if claude_lists_servers(self._file) else {}

    def projects_servers(self) -> Json:
        return self.as_it_uses(_table(self._project, "mcpServers")) if claude_lists_servers(self._file) else {}

    def as_it_uses(self, entries: Json, *, is_shared: bool = False) -> Json:
        """With `disabled` on those that the user has turned off there."""
        turned_off = self._turned_off(is_shared) if entries else []
        return {name: {"disabled": True} if name in turned_off else entry for name, entry in entries.items()}

    def _turned_off(self, is_shared: bool) -> list[Any]:
        names: list[Any] = []
        with suppress(ConfigError, ValueError, TypeError):  # a broken file is named where it is read for its own sake
            names += self._project.get("disabledMcpServers", ())
            names += self._project.get("disabledMcpjsonServers", ()) if is_shared else ()
        others = self._app.service(OtherAgents)
        for file in others.settings() if others and is_shared else ():
            with suppress(TypeError):
                names += file.data.get("disabledMcpjsonServers", ())
        return names


def codex_servers(path: Path | None) -> Json:
    if not path or not codex_lists_servers(path):
        return {}
    import tomllib

    servers = _table(tomllib.loads(read_text(path)), "mcp_servers")
    return {name: _from_codex(_table(servers, name)) for name in servers}


def _from_codex(table: Json) -> Json:
    """A key with no counterpart stays, so that it can be named."""
    entry = {_CODEX_NAMES.get(key, key): value for key, value in table.items()}
    headers = _table(entry, "http_headers")
    headers |= {header: f"${{{variable}:-}}" for header, variable in _table(entry, "env_http_headers").items()}
    if variable := entry.pop("bearer_token_env_var", None):
        headers["Authorization"] = f"Bearer ${{{variable}}}"
    if headers:
        entry["headers"] = headers
    if entry.pop("enabled", True) is False:
        entry["disabled"] = True
    if scopes := entry.pop("scopes", None):
        entry["oauth"] = {**_table(entry, "oauth"), "scopes": scopes}
    # `env_vars` names what the server inherits, and here it inherits all but the providers' keys.
    return {key: value for key, value in entry.items() if key not in ("http_headers", "env_http_headers", "env_vars")}
