"""Servers' prompts, as slash commands.

Only a running server can list its prompts, and no server is started for that alone. So each list is remembered.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from luxe_core import (
    App,
    ConfigError,
    LuxeError,
    Session,
    SlashCommand,
    one_line,
    read_json,
    structure,
    suggest,
    write_json,
)

from . import gateway_of, servers_of

if TYPE_CHECKING:
    from mcp.types import Prompt

    from .connection import Connection

_VERSION = 1

Helps = dict[str, dict[str, str]]  # by server, and then by prompt


def _file(app: App) -> Path:
    return app.current_workspace.repository_state_dir / "mcp-prompts.json"


def _remembered(app: App) -> Helps:
    with suppress(ConfigError, ValueError):  # it can be made again
        if (stored := read_json(_file(app))).get("version") == _VERSION:
            helps: Helps = structure(stored.get("servers"), Helps)
            return helps
    return {}


def _typable(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name).lower()


def command_name(server: str, prompt: str) -> str:
    return f"{_typable(server)}:{_typable(prompt)}"


def _command(server: str, prompt: str, help: str) -> SlashCommand:
    async def run(session: Session, argument: str) -> None:
        session.follow_up(await _fetch_prompt(session, server, prompt, argument))

    return SlashCommand(
        command_name(server, prompt), help, run, spare_name=f"mcp__{_typable(server)}__{_typable(prompt)}"
    )


def remembered_commands(app: App) -> Iterator[SlashCommand]:
    commands = [
        _command(server, prompt, help)
        for server, helps in _remembered(app).items()
        if server in servers_of(app)
        for prompt, help in helps.items()
    ]
    yield from {command.name: command for command in commands}.values()  # two may differ only in case


async def learn_prompts(app: App, connection: Connection) -> list[Prompt]:
    """A server's prompts, each of which is a command from now on."""
    prompts = await connection.prompts()
    helps = {prompt.name: help_of(prompt) for prompt in prompts}
    remembered = _remembered(app)
    if helps != remembered.get(connection.name, {}):
        with suppress(OSError):
            write_json(_file(app), {"version": _VERSION, "servers": remembered | {connection.name: helps}})
    for command in (_command(connection.name, name, help) for name, help in helps.items()):
        app.slash_commands.setdefault(command.name, command)
    return prompts


def _usage(prompt: Prompt) -> str:
    return one_line(
        " ".join(one.name.upper() if one.required else f"[{one.name.upper()}]" for one in prompt.arguments or ())
    )


def help_of(prompt: Prompt) -> str:
    return ": ".join(filter(None, [_usage(prompt), one_line(prompt.description or prompt.title or "An MCP prompt")]))


async def text_for_line(session: Session, line: str) -> str | None:
    """The prompt that a line calls for, as `/server:prompt` or, in Claude Code's spelling, `/mcp__server__prompt`."""
    word, *rest = line[1:].split(maxsplit=1) or [""]
    for server in servers_of(session.app):
        name = re.escape(_typable(server))
        if match := re.fullmatch(rf"(?:{name}:|mcp__{name}__)([\w.-]+)", word.lower()):
            return await _fetch_prompt(session, server, match[1], "".join(rest).strip())
    return None


async def _fetch_prompt(session: Session, server: str, name: str, argument: str) -> str:
    connection = (await gateway_of(session)).connections[server]
    from .results import prompt_as_message

    prompts = {_typable(prompt.name): prompt for prompt in await learn_prompts(session.app, connection)}
    if not (prompt := prompts.get(_typable(name))):
        raise ConfigError(f'{server} has no prompt "{name}".{suggest(name, prompts)} /mcp {server} lists them.')
    values = _argument_values([one.name for one in prompt.arguments or ()], argument)
    if missing := [one.name for one in prompt.arguments or () if one.required and one.name not in values]:
        usage = f"/{command_name(server, prompt.name)} {_usage(prompt)}"
        raise ConfigError(f"{one_line(', '.join(missing))} is missing. Type {usage}")
    text = prompt_as_message(await connection.prompt(prompt.name, values))
    if not text:
        raise LuxeError(f"{server} gave an empty prompt.")
    return text if prompt.arguments or not argument else f"{text}\n\n{argument}"


def _argument_values(names: list[str], typed: str) -> dict[str, str]:
    """Words fill the arguments in order, and the last takes the rest. `name=value` fills one out of turn."""
    if len(names) == 1 and not typed.startswith((f"{names[0]}=", '"', "'")):
        return {names[0]: typed} if typed else {}
    lexer = shlex.shlex(typed, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        words = list(lexer)
    except ValueError:  # an apostrophe
        words = typed.split()
    values, unnamed = {}, []
    for word in words:
        name, sign, value = word.partition("=")
        if sign and name in names:
            values[name] = value
        else:
            unnamed.append(word)
    if open_names := [name for name in names if name not in values]:
        last = len(open_names) - 1
        in_order = [*unnamed[:last], " ".join(unnamed[last:])]
        values |= {name: value for name, value in zip(open_names, in_order, strict=False) if value}
    return values
