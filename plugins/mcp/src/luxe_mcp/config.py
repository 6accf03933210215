"""One server's entry in mcp.json."""

import os
import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from attrs import Factory, evolve, fields_dict, frozen

from luxe_core import ConfigError, Json, structure

_VARIABLE = r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}"
_SECRET_NAME = r"(?i)key|token|secret|passw|passphrase|auth(?!or\b)|credential|cookie|(^|_)(pat|pass)$"
_LOOKS_RANDOM = r"(?=.*\d)(?=.*[A-Za-z])[\w+=.-]{20,}"
_URL_PASSWORD = r"://[^/:@\s]*:([^/@\s]+)@"
# A value after `=`, a URL's user and password, or a long run of letters and digits.
_MAY_BE_A_KEY = r"(?<==)[^&]+|(?<=://)[^/@]+(?=@)|(?=\w*\d)\w{20,}"
_REMARKS = ("description", "name", "comment", "_comment", "$comment")


@frozen
class OAuth:
    """For a server that does not let clients register themselves. The keys are spelt as Claude Code's are."""

    clientId: str = ""
    clientSecret: str = ""
    callbackPort: int = 0
    scopes: str | tuple[str, ...] = ()


@frozen
class Server:
    """One entry of `mcpServers`. Keys that only other programs know are ignored."""

    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str | int | float] = Factory(dict)
    cwd: str = "."
    url: str = ""
    headers: dict[str, str] = Factory(dict)
    headersHelper: str = ""  # spelt as Claude Code spells it
    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    oauth: OAuth = Factory(OAuth)
    disabled: bool = False
    enabled_tools: tuple[str, ...] | None = None
    disabled_tools: tuple[str, ...] = ()
    sandbox: bool = True
    startup_timeout_secs: float = 30
    timeout_secs: float = 300

    @property
    def address(self) -> str:
        """The URL or the command, to show. People paste such lines into bug reports, so what may be a key is cut."""
        words = [self.url] if self.url else [self.command, *self.args]
        shown = []
        for before, word in pairwise(["", *words]):
            is_a_keys_value = re.fullmatch(r"-[\w-]+", before) and re.search(_SECRET_NAME, before)
            shown.append("…" if is_a_keys_value else re.sub(_MAY_BE_A_KEY, "…", word))
        return " ".join(shown)

    @property
    def has_own_authorization(self) -> bool:
        """Whether its headers take the place of any sign-in."""
        return any(header.lower() == "authorization" for header in self.headers)

    def offers(self, tool: str) -> bool:
        return tool not in self.disabled_tools and (self.enabled_tools is None or tool in self.enabled_tools)

    def expanded(self, workspace: Path) -> "Server":
        """With each `${VARIABLE}` filled in. Raises `ConfigError` for one that is unset and has no default."""
        expand = partial(_expand, workspace=workspace)
        oauth = self.oauth
        return evolve(
            self,
            command=os.path.expanduser(expand(self.command)),
            args=tuple(map(expand, self.args)),
            env={name: expand(str(value)) for name, value in self.env.items()},
            cwd=expand(self.cwd),
            url=expand(self.url),
            headers={name: expand(value) for name, value in self.headers.items()},
            oauth=evolve(oauth, clientId=expand(oauth.clientId), clientSecret=expand(oauth.clientSecret)),
        )

    def secrets(self) -> Iterator[str]:
        """The values to mask. Masking every variable would garble each file that holds a path or a plain word."""
        places = [*self.env.items(), *self.headers.items(), ("", self.url), *(("", arg) for arg in self.args)]
        places.append(("clientSecret", self.oauth.clientSecret))
        for place, text in places:
            variables = {name: os.environ.get(name, "") for name, _ in re.findall(_VARIABLE, str(text))}
            for name, value in (variables or {place: str(text)}).items():
                yield from re.findall(_URL_PASSWORD, value)
                has_secret_name = re.search(_SECRET_NAME, place) or re.search(_SECRET_NAME, name)
                is_random_variable = variables and re.fullmatch(_LOOKS_RANDOM, value)
                if is_random_variable or (has_secret_name and not os.path.exists(value)):
                    yield value.removeprefix("Bearer ")


def _expand(text: str, workspace: Path) -> str:
    variables = {"CLAUDE_PROJECT_DIR": str(workspace), **os.environ}

    def value(match: re.Match[str]) -> str:
        name, default = match.groups()
        if name not in variables and default is None:
            raise ConfigError(f"its configuration needs the variable {name}, which is not set")
        return variables.get(name) or default or ""

    return re.sub(_VARIABLE, value, text)


def parse_server(name: str, entry: Any) -> Server:
    """Raises a `ValueError` that names the mistake."""
    where = f"mcpServers.{name}"
    if not re.fullmatch(r"[\w .@:+-]{1,64}", name):
        raise ValueError(f"{where!r} needs a name of at most 64 letters, digits, spaces and .@:+-_")
    server: Server = structure(entry, Server, where)
    has_one_address = bool(server.command) != bool(server.url)
    if not has_one_address and not server.disabled:
        raise ValueError(f'{where} needs either "command" or "url"')
    return server


def unknown_keys(entry: Json) -> list[str]:
    """Those that have no effect here."""
    keys = [key for key in entry if key not in fields_dict(Server) and key not in _REMARKS]
    return keys + [f"oauth.{key}" for key in entry.get("oauth") or () if key not in fields_dict(OAuth)]
