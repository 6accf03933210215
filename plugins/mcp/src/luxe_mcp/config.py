"""Which servers there are: the user's, the project's as far as it is trusted, and a host program's."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from attrs import Factory, evolve, frozen

from luxe_core import App, ConfigError, Json, read_json, structure

_VARIABLE = r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}"
_SECRET_NAME = r"(?i)key|token|secret|passw|passphrase|auth(?!or\b)|credential|cookie|(^|_)(pat|pass)$"
_LOOKS_RANDOM = r"(?=.*\d)(?=.*[A-Za-z])[\w+=.-]{20,}"
_URL_PASSWORD = r"://[^/:@\s]*:([^/@\s]+)@"


@frozen
class Server:
    """One entry of `mcpServers`. Keys that only other programs know are ignored."""

    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str | int | float] = Factory(dict)
    cwd: str = "."
    url: str = ""
    headers: dict[str, str] = Factory(dict)
    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    disabled: bool = False
    sandbox: bool = True
    startup_timeout_secs: float = 30
    timeout_secs: float = 300

    def expanded(self) -> "Server":
        """With each `${VARIABLE}` filled in. Raises `ConfigError` for one that is unset and has no default."""
        return evolve(
            self,
            command=os.path.expanduser(_expand(self.command)),
            args=tuple(map(_expand, self.args)),
            env={name: _expand(str(value)) for name, value in self.env.items()},
            cwd=_expand(self.cwd),
            url=_expand(self.url),
            headers={name: _expand(value) for name, value in self.headers.items()},
        )

    def secrets(self) -> Iterator[str]:
        """The values to mask. Masking every variable would garble each file that holds a path or a plain word."""
        places = [*self.env.items(), *self.headers.items(), ("", self.url), *(("", arg) for arg in self.args)]
        for place, text in places:
            variables = {name: os.environ.get(name, "") for name, _ in re.findall(_VARIABLE, str(text))}
            for name, value in (variables or {place: str(text)}).items():
                yield from re.findall(_URL_PASSWORD, value)
                has_secret_name = re.search(_SECRET_NAME, place) or re.search(_SECRET_NAME, name)
                is_random_variable = variables and re.fullmatch(_LOOKS_RANDOM, value)
                if is_random_variable or (has_secret_name and not os.path.exists(value)):
                    yield value.removeprefix("Bearer ")


def _expand(text: str) -> str:
    def value(match: re.Match[str]) -> str:
        name, default = match.groups()
        if name not in os.environ and default is None:
            raise ConfigError(f"its configuration needs the variable {name}, which is not set")
        return os.environ.get(name) or default or ""

    return re.sub(_VARIABLE, value, text)


def _parse(name: str, entry: Any) -> Server:
    where = f"mcpServers.{name}"
    if not re.fullmatch(r"[\w .@:+-]{1,64}", name):
        raise ValueError(f"{where!r} needs a name of at most 64 letters, digits, spaces and .@:+-_")
    server: Server = structure(entry, Server, where)
    has_one_address = bool(server.command) != bool(server.url)
    if not has_one_address and not server.disabled:
        raise ValueError(f'{where} needs either "command" or "url"')
    return server


def _read(path: Path) -> dict[str, tuple[Json, Server]]:
    """Each server as it is written, and as it is understood."""
    data = read_json(path)
    try:
        if "mcpServers" not in data and (others := [key for key in data if key != "$schema"]):
            raise ValueError(f'unknown key "{others[0]}". Servers go in {{"mcpServers": {{"NAME": ...}}}}')
        entries = structure(data.get("mcpServers", {}), Json, "mcpServers")
        return {name: (entry, _parse(name, entry)) for name, entry in entries.items()}
    except ValueError as error:
        raise ConfigError(f"{path}: {error}.") from None


def read_servers(app: App, user_file: Path, shared_file: Path, project_file: Path) -> dict[str, Server]:
    """Of two servers with one name, the later source's wins."""
    servers = {name: server for name, (_, server) in _read(user_file).items()}
    try:
        shared = _read(shared_file)
    except ConfigError as error:  # other programs read this file too, and may allow more
        app.warn(f"{error} Its servers are left out.")
        shared = {}
    for name, (entry, server) in (shared | _read(project_file)).items():
        if server.disabled or app.trust.allows(f"mcpServers.{name}", entry):
            servers[name] = server
    for name, entry in (app.options.tool_servers or {}).items():
        try:
            servers[name] = _parse(name, entry)
        except ValueError as error:
            app.warn(f"{error}, so it is left out.")
    enabled = {name: server for name, server in servers.items() if not server.disabled}
    app.secrets.add(*(secret for server in enabled.values() for secret in server.secrets()))
    return enabled
