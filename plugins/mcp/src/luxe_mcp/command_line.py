"""From what was typed after `luxe mcp add` or `add-json` to a server's entry."""

import json
import os
import re
from collections.abc import Sequence

import click
from attrs import evolve, frozen

from luxe_core import ConfigError, Json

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


def entry_for(typed: CommandLine) -> tuple[str, Json]:
    """The server's name and its entry."""
    line = _with_values_gathered(typed)
    if option := next((word for word in line.words[:2] if word.startswith("-")), None):
        raise ConfigError(f"`luxe mcp add` has no option {option}.")
    name, *rest = line.words or [""]
    if line.url:
        rest.insert(0, line.url)
    if not rest or re.match(_URL, name):
        raise ConfigError(f"A server needs a name, and a URL or a command. {_FORMS}")
    is_remote = line.transport != "stdio" if line.transport else _is_an_address(rest[0])
    return name, _remote_entry(line, *rest) if line.url or is_remote else _program_entry(line, rest)


def _with_values_gathered(line: CommandLine) -> CommandLine:
    """Claude Code's `-e` and `-H` take several values in a row, and click leaves all but the first among the words."""
    env, headers, words = list(line.env), list(line.headers), list[str]()
    for word in line.words:
        has_command = len(words) > 1 and not re.match(_URL, words[1])
        if not has_command and line.env and re.match(_ASSIGNMENT, word):
            env.append(word)
        elif not has_command and line.headers and words and re.match(_HEADER, word):
            headers.append(word)
        else:
            words.append(word)
    return evolve(line, words=tuple(words), env=tuple(env), headers=tuple(headers))


def _program_entry(line: CommandLine, command: list[str]) -> Json:
    if line.headers or line.bearer_token_env_var or line.client_id or line.callback_port:
        raise ConfigError("Headers and sign-in are for a server at a URL. Give a program its key with --env.")
    if len(command) == 1 and not os.path.exists(command[0]) and not re.search(r"['\"]", command[0]):
        command = command[0].split() or command  # the whole command, in quotes
    entry: Json = {"command": command[0], "args": command[1:]}
    if line.env:
        advice = "--env takes NAME=VALUE. If it is the program's own option, put -- before the program"
        entry["env"] = _pairs(line.env, _ASSIGNMENT, advice)
    return entry


def _is_an_address(word: str) -> bool:
    return bool(re.match(_URL, word) or (re.fullmatch(_URL_WITHOUT_SCHEME, word) and not os.path.exists(word)))


def _remote_entry(line: CommandLine, url: str, *arguments: str) -> Json:
    if line.env:
        raise ConfigError("A server at a URL takes no --env.")
    if arguments:
        raise ConfigError(f"A server at a URL takes no arguments, such as {arguments[0]}.")
    if not re.match(rf"{_URL}|\$\{{", url):
        raise ConfigError(f"{url} is not a URL. It must start with https:// or http://.")
    is_sse = line.transport == "sse" if line.transport else url.partition("?")[0].rstrip("/").endswith("/sse")
    entry: Json = {"type": "sse" if is_sse else "http", "url": url}
    headers = list(line.headers)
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


def _pairs(texts: Sequence[str], pattern: str, advice: str) -> dict[str, str]:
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
