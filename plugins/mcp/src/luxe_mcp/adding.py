"""Making an entry of a command line, and putting it in a file or taking it out."""

import json
import os
import re
import shlex
from pathlib import Path

import click
from attrs import frozen

from luxe_core import App, ConfigError, Json, read_json, suggest, write_json

from . import files_of
from .config import Server, parse_server
from .sources import all_listed, project_key

_URL = r"https?://"
_URL_WITHOUT_SCHEME = r"[\w.-]+:\d+(/.*)?|[\w-]+(\.[\w-]+)+/(.*/)?(mcp|sse)/?"
_ASSIGNMENT = r"([A-Za-z_]\w*)=(.*)"
_HEADER = r"([\w-]+):(?!//)\s*(.*)"
_FORMS = "Write `luxe mcp add NAME URL` or `luxe mcp add NAME -- COMMAND ARGUMENTS`."


@frozen
class CommandLine:
    """What was typed after `luxe mcp add`."""

    words: tuple[str, ...]  # all that is no option of its own, from the name on
    transport: str | None
    url: str
    env: tuple[str, ...]
    headers: tuple[str, ...]
    bearer_token_env_var: str
    client_id: str
    client_secret: bool
    callback_port: int | None


def entry_for(line: CommandLine) -> tuple[str, Json]:
    """The server's name and its entry."""
    env, headers, words = list(line.env), list(line.headers), list[str]()
    for word in line.words:
        has_command = len(words) > 1 and not re.match(_URL, words[1])
        # Claude Code's `-e` and `-H` take several values in a row.
        if not has_command and line.env and re.match(_ASSIGNMENT, word):
            env.append(word)
        elif not has_command and line.headers and words and re.match(_HEADER, word):
            headers.append(word)
        else:
            words.append(word)
    if option := next((word for word in words[:2] if word.startswith("-")), None):
        raise ConfigError(f"`luxe mcp add` has no option {option}.")
    name, *rest = words or [""]
    rest = [line.url, *rest] if line.url else rest
    if not rest or re.match(_URL, name):
        raise ConfigError(f"A server needs a name, and a URL or a command. {_FORMS}")
    if line.url or line.transport not in (None, "stdio") or (not line.transport and _is_an_address(rest[0])):
        if env or rest[1:]:
            raise ConfigError(f"A server at a URL takes no {'--env' if env else 'arguments, such as ' + rest[1]}.")
        return name, _remote_entry(line, rest[0], headers)
    if headers or line.bearer_token_env_var or line.client_id or line.callback_port:
        raise ConfigError("Headers and sign-in are for a server at a URL. Give a program its key with --env.")
    if len(rest) == 1 and not os.path.exists(rest[0]) and not re.search(r"['\"]", rest[0]):
        rest = rest[0].split() or rest  # the whole command, in quotes
    entry = {"command": rest[0], "args": rest[1:]}
    advice = "NAME=VALUE. If it is the program's own option, put -- before the program"
    return name, entry | ({"env": _pairs(env, _ASSIGNMENT, f"--env takes {advice}")} if env else {})


def _is_an_address(word: str) -> bool:
    return bool(re.match(_URL, word) or (re.fullmatch(_URL_WITHOUT_SCHEME, word) and not os.path.exists(word)))


def _remote_entry(line: CommandLine, url: str, headers: list[str]) -> Json:
    if not re.match(rf"{_URL}|\$\{{", url):
        raise ConfigError(f"{url} is not a URL. It must start with https:// or http://.")
    is_sse = line.transport == "sse" if line.transport else url.partition("?")[0].rstrip("/").endswith("/sse")
    entry: Json = {"type": "sse" if is_sse else "http", "url": url}
    if line.bearer_token_env_var:
        if not re.fullmatch(r"[A-Za-z_]\w*", line.bearer_token_env_var):
            raise ConfigError("--bearer-token-env-var takes the name of a variable, and not its value.")
        headers.append(f"Authorization: Bearer ${{{line.bearer_token_env_var}}}")
    if headers:
        entry["headers"] = _pairs(headers, _HEADER, '--header takes "NAME: VALUE"')
    secret = ""
    if line.client_secret:
        secret = os.environ.get("MCP_CLIENT_SECRET") or click.prompt("The client's secret", hide_input=True, err=True)
    oauth = {"clientId": line.client_id, "clientSecret": secret, "callbackPort": line.callback_port}
    if given := {key: value for key, value in oauth.items() if value}:
        entry["oauth"] = given
    return entry


def _pairs(texts: list[str], pattern: str, advice: str) -> dict[str, str]:
    matches = [re.fullmatch(pattern, text, re.DOTALL) for text in texts]
    if not all(matches):
        raise ConfigError(f"{advice}.")  # without the text, which may be a secret
    return {match[1]: match[2] for match in matches if match}


def entry_in_json(name: str, text: str) -> Json:
    """Servers' pages often show a whole file, with the entry under `mcpServers`."""
    try:
        entry = json.loads(text)
    except ValueError as error:
        raise ConfigError(f"That is not JSON: {error}.") from None
    if isinstance(entry, dict) and isinstance(listed := entry.get("mcpServers"), dict):
        entry = next(iter(listed.values())) if len(listed) == 1 else listed.get(name)
    if not isinstance(entry, dict):
        raise ConfigError('Give one server\'s entry, as in \'{"command": "npx", "args": ["PACKAGE"]}\'.')
    return entry


class _Place:
    """A list of servers in a file that may hold other things too."""

    def __init__(self, app: App, path: Path, scope: str) -> None:
        self.path, self.scope = path, scope
        self._data = holder = read_json(path)
        for key in ("projects", project_key(app), "mcpServers") if scope == "local" else ("mcpServers",):
            holder = holder.setdefault(key, {})
            if not isinstance(holder, dict):
                raise ConfigError(f'{path}: "{key}" must be an object.')
        self.entries: Json = holder

    def save(self) -> None:
        write_json(self.path, self._data, private=self.scope != "project")


def add_server(app: App, name: str, entry: Json, scope: str) -> str:
    """Returns what to tell the user."""
    try:
        server = parse_server(name, entry)
    except ValueError as error:
        raise ConfigError(f"{error}.") from None
    local_file = _local_file_in(server) if scope == "user" and "cwd" not in entry else None
    if local_file:  # or, in another project, it would fail or run that project's file of the same name
        entry = entry | {"cwd": str(Path.cwd())}
    files = files_of(app)
    place = _Place(app, files.shared if scope == "project" else files.user, scope)
    where = app.current_workspace.short_name(place.path)
    if place.entries.get(name, entry) != entry:
        raise ConfigError(f"{where} has a server {name} already. Remove it first, with `luxe mcp remove`.")
    place.entries[name] = entry
    place.save()
    lines = [f"Added {name} to {where}{', for this project' if scope == 'local' else ''}. New sessions have it."]
    if scope == "project":
        app.trust.grant({f"mcpServers.{name}": entry})  # the user has just typed it
        if any(secret and secret in json.dumps(entry) for secret in server.secrets()):
            lines.append("That file is meant to be committed, and now holds a secret. Write ${VARIABLE} in its place.")
    if local_file:
        lines.append(f"It starts in this folder, where {local_file} is.")
    if server.url and not server.headers:
        lines.append(f"If it needs a sign-in, run `luxe mcp login {shlex.quote(name)}`.")
    elif not server.disabled:
        lines.append("`luxe mcp list --check` tries it, and puts any prompts that it has in the app's menu.")
    return "\n".join(lines)


def _local_file_in(server: Server) -> str | None:
    """A word of its command that names a file from the current folder."""
    words = [server.command, *server.args] if "/" in server.command else server.args
    relative = (word for word in map(str, words) if re.search(r"[./]", word) and not os.path.isabs(word))
    return next(filter(os.path.isfile, relative), None)


def remove_server(app: App, name: str, scope: str | None) -> str:
    """Returns what to tell the user."""
    files = files_of(app)
    places = [(files.user, "user"), (files.user, "local"), (files.shared, "project"), (files.project, "project")]
    listed = [one for one in all_listed(app) if one.name == name]
    listing_files = {one.file for one in listed}
    candidates = [_Place(app, path, kind) for path, kind in places if scope in (None, kind) and path in listing_files]
    holders = [place for place in candidates if name in place.entries]
    if len(scopes := {place.scope for place in holders}) > 1:
        raise ConfigError(f"{name} is in several scopes. Add --scope {' or '.join(sorted(scopes))}.")
    if not holders:
        if foreign := [one.file for one in listed if one.file and one.file not in dict(places)]:
            where = app.current_workspace.short_name(foreign[0])
            raise ConfigError(
                f"{name} is in {where}, which Luxe does not change. To turn it off, run "
                f"`luxe mcp add-json {shlex.quote(name)} '{{\"disabled\": true}}' --scope local`."
            )
        hint = f" in the {scope} scope." if listed else f".{suggest(name, [one.name for one in all_listed(app)])}"
        raise ConfigError(f'There is no MCP server "{name}"{hint}')
    for place in holders:
        del place.entries[name]
        place.save()
    changed = [app.current_workspace.short_name(place.path) for place in holders]
    return f"Removed {name} from {' and '.join(changed)}."
