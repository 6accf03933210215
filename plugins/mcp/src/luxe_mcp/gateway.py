"""Finding, describing and calling the tools of a session's servers."""

import asyncio
import json
import re

from mcp.types import Tool

from luxe_core import Call, Change, Effect, Fetch, Json, Output, Session, ToolError, clip, in_thread, one_line, suggest

from .config import Server
from .connection import Connection
from .results import as_output

_MOST_LISTED = 40
_INSTRUCTIONS_CHARS = 2000


class Gateway:
    """A session's connections to its servers."""

    def __init__(self, session: Session, servers: dict[str, Server]) -> None:
        self._connections = {name: Connection(session.app, name, server) for name, server in servers.items()}
        session.exits.push_async_callback(self._close)

    async def effect(self, call: Call, name: str) -> Effect:
        connection, tool_name = self._split(name)
        target = f"mcp:{connection.name}/{tool_name}"
        # A call that would be refused even if it only read is no reason to start its server.
        if call.session.judge(call.name, [Fetch(target)]).decision == "deny":
            return Fetch(target)
        return Fetch(target) if _reads_only(await _find(connection, tool_name)) else Change(target)

    async def search(self, query: str) -> Output:
        """Ask the server that the query names, or else all, without waiting again for one that has failed."""
        if (name := query.strip().rstrip("/*")) in self._connections:
            return await self.describe(name)
        tools: dict[str, Tool] = {}
        problems = [connection.problem for connection in self._connections.values() if connection.problem]

        async def collect(connection: Connection) -> None:
            try:
                tools.update(await _qualified(connection))
            except ToolError as error:
                problems.append(str(error))

        await asyncio.gather(*(collect(one) for one in self._connections.values() if not one.problem))
        return Output("\n".join([_listing(tools, query), *problems]), is_error=bool(problems) and not tools)

    async def describe(self, name: str) -> Output:
        connection, tool_name = self._split(name)
        if not tool_name:
            listing = _listing(await _qualified(connection), "")
            return Output(f"{listing}\n\n{clip(connection.instructions, _INSTRUCTIONS_CHARS)}".strip())
        tool = await _find(connection, tool_name)
        title = f"{name} (read-only)" if _reads_only(tool) else name
        return Output(f"{title}: {tool.description or ''}\n{_arguments(tool)}")

    async def call(self, call: Call, name: str, arguments: Json) -> Output:
        connection, tool_name = self._split(name)
        tool = await _find(connection, tool_name)
        result = await connection.call(tool_name, arguments, call.show)
        lacks_argument = any(key not in arguments for key in _required(tool))
        advice = _arguments(tool) if result.is_error and lacks_argument else ""
        return await in_thread(lambda: as_output(result, advice))  # a large picture is scaled down

    def _split(self, name: str) -> tuple[Connection, str]:
        server, _, tool_name = name.partition("/")
        if server not in self._connections:
            hint = suggest(server, self._connections) or f" The servers are: {', '.join(self._connections)}."
            raise ToolError(f'There is no MCP server "{server}"; tool is written server/name.{hint}')
        return self._connections[server], tool_name

    async def _close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))


async def _find(connection: Connection, name: str) -> Tool:
    tools = await connection.tools_with(name)
    if name not in tools:
        raise ToolError(f'{connection.name} has no tool "{name}".{suggest(name, tools) or " Use search."}')
    return tools[name]


async def _qualified(connection: Connection) -> dict[str, Tool]:
    return {f"{connection.name}/{name}": tool for name, tool in (await connection.tools()).items()}


def _reads_only(tool: Tool) -> bool:
    return bool(tool.annotations and tool.annotations.read_only_hint)


def _required(tool: Tool) -> list[str]:
    return tool.input_schema.get("required") or []


def _arguments(tool: Tool) -> str:
    schema = {key: value for key, value in tool.input_schema.items() if key != "$schema"}
    return f"args: {json.dumps(schema, ensure_ascii=False, separators=(',', ':'))}"


def _listing(tools: dict[str, Tool], query: str) -> str:
    """The best matches first. A word counts for more in a name than in a description."""
    words = re.findall(r"[^\W_]+", query.lower())

    def score(name: str) -> int:
        description = (tools[name].description or "").lower()
        in_name = sum(word in name.lower() for word in words)
        in_description = sum(word in description for word in words)
        return 3 * in_name + in_description

    matching = [name for name in tools if not words or score(name) > 0]
    found = sorted(matching, key=lambda name: (-score(name), name))
    lines = [_line(name, tools[name]) for name in found[:_MOST_LISTED]]
    if len(found) > _MOST_LISTED:
        lines.append(f"[{len(found) - _MOST_LISTED} more. Search with other words.]")
    return "\n".join(lines) or f"None of the {len(tools)} tools matches. Search for a server's name to list its tools."


def _line(name: str, tool: Tool) -> str:
    keys = tool.input_schema.get("properties") or ()
    parameters = ", ".join(key if key in _required(tool) else f"{key}?" for key in keys)
    marker = " read-only" if _reads_only(tool) else ""
    return f"{name}({one_line(parameters, 100)}){marker}: {one_line(tool.description or '', 140)}"
