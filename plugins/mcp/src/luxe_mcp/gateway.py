"""Finding, describing and calling the tools of a session's servers, and reading their resources."""

import asyncio
import json
import re
from contextlib import suppress
from typing import NamedTuple

from mcp.types import Resource, ResourceTemplate, Tool

from luxe_core import App, Call, Change, Effect, Fetch, Json, Output, ToolError, clip, in_thread, one_line, suggest

from .config import Server
from .connection import Connection
from .results import as_output, resource_output

_MOST_LISTED = 40
_INSTRUCTIONS_CHARS = 2000


class Offer(NamedTuple):
    """A tool or a resource, as a search sees it."""

    name: str
    description: str
    line: str
    is_resource: bool = False


class Gateway:
    """A session's connections to its servers."""

    def __init__(self, app: App, servers: dict[str, Server]) -> None:
        self.connections = {name: Connection(app, name, server) for name, server in servers.items()}

    async def effect(self, call: Call, name: str) -> Effect:
        connection, tool_name = self._split_tool(name)
        target = f"mcp:{connection.name}/{tool_name}"
        # A call that would be refused even if it only read is no reason to start its server.
        if call.session.judge(call.name, [Fetch(target)]).decision == "deny":
            return Fetch(target)
        return Fetch(target) if _reads_only(await _find(connection, tool_name)) else Change(target)

    async def search(self, query: str) -> Output:
        """Ask the server that the query names, or else all, without waiting again for one that has failed."""
        if (name := query.strip().rstrip("/*")) in self.connections:
            return await self.describe(name)
        offers: list[Offer] = []
        # One that wants a sign-in says so at once, and the user may have given it since.
        failed = [one for one in self.connections.values() if one.problem and not one.needs_sign_in]
        problems = [connection.problem for connection in failed]

        async def collect(connection: Connection) -> None:
            try:
                offers.extend(await offers_of(connection))
            except ToolError as error:
                problems.append(str(error))

        await asyncio.gather(*(collect(one) for one in self.connections.values() if one not in failed))
        return Output("\n".join([_listing(offers, query), *problems]), is_error=bool(problems) and not offers)

    async def describe(self, name: str) -> Output:
        connection, tool_name = self._split_tool(name)
        if not tool_name:
            listing = _listing(await offers_of(connection), "")
            return Output(f"{listing}\n\n{clip(connection.instructions, _INSTRUCTIONS_CHARS)}".strip())
        tool = await _find(connection, tool_name)
        title = f"{name} (read-only)" if _reads_only(tool) else name
        return Output(f"{title}: {tool.description or ''}\n{_arguments(tool)}")

    async def call(self, call: Call, name: str, arguments: Json) -> Output:
        connection, tool_name = self._split_tool(name)
        tool = await _find(connection, tool_name)
        result = await connection.call(tool_name, arguments, call.show)
        lacks_argument = any(key not in arguments for key in _required(tool))
        advice = _arguments(tool) if result.is_error and lacks_argument else ""
        return await in_thread(lambda: as_output(result, advice))  # a large picture is scaled down

    async def read(self, resource: str, *, instead_of: str) -> Output:
        if instead_of:
            raise ToolError("Give either tool or resource. A tool's own arguments go in args.")
        connection, uri = self.split_resource(resource)
        result = await connection.read(uri)
        return await in_thread(lambda: resource_output(result))

    def split_resource(self, resource: str) -> tuple[Connection, str]:
        """People mention one as `@server:URI`, and a tool's result links to one by its URI alone."""
        for name in sorted(self.connections, key=len, reverse=True):
            if match := re.fullmatch(rf"@?{re.escape(name)}(?:/|:(?!//))(.+)", resource.strip()):
                return self.connections[name], match[1]
        if len(self.connections) == 1:
            return next(iter(self.connections.values())), resource.strip()
        raise ToolError(f"resource is written server/URI. The servers are: {', '.join(self.connections)}.")

    def _split_tool(self, name: str) -> tuple[Connection, str]:
        server, _, tool_name = name.partition("/")
        if server not in self.connections:
            hint = suggest(server, self.connections) or f" The servers are: {', '.join(self.connections)}."
            raise ToolError(f'There is no MCP server "{server}"; tool is written server/name.{hint}')
        return self.connections[server], tool_name

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self.connections.values()))


async def _find(connection: Connection, name: str) -> Tool:
    tools = await connection.tools_with(name)
    if name not in tools:
        raise ToolError(f'{connection.name} has no tool "{name}".{suggest(name, tools) or " Use search."}')
    return tools[name]


async def offers_of(connection: Connection) -> list[Offer]:
    offers = [_tool_offer(connection.name, tool) for tool in (await connection.tools()).values()]
    with suppress(ToolError):  # its tools are of use all the same
        offers += [_resource_offer(connection.name, resource) for resource in await connection.resources()]
    return offers


def _reads_only(tool: Tool) -> bool:
    return bool(tool.annotations and tool.annotations.read_only_hint)


def _required(tool: Tool) -> list[str]:
    return tool.input_schema.get("required") or []


def _arguments(tool: Tool) -> str:
    schema = {key: value for key, value in tool.input_schema.items() if key != "$schema"}
    return f"args: {json.dumps(schema, ensure_ascii=False, separators=(',', ':'))}"


def _listing(offers: list[Offer], query: str) -> str:
    """The best matches first. A word counts for more in a name than in a description."""
    words = re.findall(r"[^\W_]+", query.lower())

    def score(offer: Offer) -> int:
        in_name = sum(word in offer.name.lower() for word in words)
        in_description = sum(word in offer.description.lower() for word in words)
        return 3 * in_name + in_description

    matching = [offer for offer in offers if not words or score(offer) > 0]
    found = sorted(matching, key=lambda offer: (-score(offer), offer.is_resource, offer.name))
    lines = [offer.line for offer in found[:_MOST_LISTED]]
    if len(found) > _MOST_LISTED:
        lines.append(f"[{len(found) - _MOST_LISTED} more. Search with other words.]")
    tools = sum(not offer.is_resource for offer in offers)
    return "\n".join(lines) or f"None of the {tools} tools matches. Search for a server's name to list its tools."


def _tool_offer(server: str, tool: Tool) -> Offer:
    name, description = f"{server}/{tool.name}", tool.description or ""
    keys = tool.input_schema.get("properties") or ()
    parameters = ", ".join(key if key in _required(tool) else f"{key}?" for key in keys)
    marker = " read-only" if _reads_only(tool) else ""
    return Offer(name, description, f"{name}({one_line(parameters, 100)}){marker}: {one_line(description, 140)}")


def _resource_offer(server: str, resource: Resource | ResourceTemplate) -> Offer:
    uri = resource.uri if isinstance(resource, Resource) else resource.uri_template
    name = f"resource {server}/{one_line(uri, 500)}"
    description = ". ".join(filter(None, [resource.name, resource.description]))
    return Offer(name, description, f"{name}: {one_line(description, 140)}", is_resource=True)
