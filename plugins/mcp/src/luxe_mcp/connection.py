"""One server: connected on first use, and again after it has died."""

import asyncio
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import TypeVar

from mcp import Client, MCPError
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types import (
    METHOD_NOT_FOUND,
    CallToolResult,
    GetPromptResult,
    Implementation,
    PaginatedResult,
    Prompt,
    ReadResourceResult,
    Resource,
    ResourceTemplate,
    Tool,
)

from luxe_core import App, Json, ToolError, explain, one_line

from .config import Server
from .headers import with_helpers_headers
from .transports import over_http, over_stdio

_MAX_PAGES = {"tools": 100, "prompts": 10, "resources": 3}  # resources can be a whole drive, and each search lists them
_CLOSE_SECS = 2

Page = TypeVar("Page", bound=PaginatedResult)


class Connection:
    """The link to one server, and what is known of it."""

    def __init__(self, app: App, name: str, server: Server) -> None:
        self.name, self.server = name, server
        self.needs_sign_in = False
        self.missing_scopes: tuple[str, ...] = ()  # the rights that it last found lacking
        self.problem = ""  # why the last try to connect failed
        self.cause = ""  # of the last failure of any kind, without the server's name or advice for the model
        self.instructions = ""  # the server's own
        self._app = app
        self._tools: dict[str, Tool] = {}
        self._evidence = ""  # what its transport saw that may explain a failure
        self._connecting = asyncio.Lock()
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None

    @property
    def has_failed(self) -> bool:
        """Whether it could not be reached, or wants a sign-in."""
        return bool(self.problem) or self.needs_sign_in

    async def tools(self) -> dict[str, Tool]:
        """What the server offers now."""
        pages = await self._pages("tools", Client.list_tools)
        self._tools = {tool.name: tool for page in pages for tool in page.tools if self.server.offers(tool.name)}
        return self._tools

    async def resources(self) -> list[Resource | ResourceTemplate]:
        pages = await self._pages("resources", Client.list_resources)
        patterns = await self._pages("resources", Client.list_resource_templates)
        found: list[Resource | ResourceTemplate] = [resource for page in pages for resource in page.resources]
        return found + [template for page in patterns for template in page.resource_templates]

    async def prompts(self) -> list[Prompt]:
        return [prompt for page in await self._pages("prompts", Client.list_prompts) for prompt in page.prompts]

    async def _pages(self, capability: str, fetch: Callable[..., Awaitable[Page]]) -> list[Page]:
        pages: list[Page] = []
        async with self._talking(self.server.startup_timeout_secs, "startup_timeout_secs") as client:
            cursor = None
            for _ in range(_MAX_PAGES[capability] if getattr(client.server_capabilities, capability) else 0):
                try:
                    pages.append(await fetch(client, cursor=cursor))
                except MCPError as error:
                    if error.code != METHOD_NOT_FOUND:  # many servers have resources and no templates
                        raise
                    break
                if not (cursor := pages[-1].next_cursor):
                    break
        return pages

    async def read(self, uri: str) -> ReadResourceResult:
        async with self._talking(self.server.timeout_secs, "timeout_secs") as client:
            return await client.read_resource(uri)

    async def prompt(self, name: str, arguments: dict[str, str]) -> GetPromptResult:
        async with self._talking(self.server.timeout_secs, "timeout_secs") as client:
            return await client.get_prompt(name, arguments)

    async def tools_with(self, name: str) -> dict[str, Tool]:
        """The last listing if it has this tool, else a new one."""
        return self._tools if name in self._tools else await self.tools()

    async def call(self, name: str, arguments: Json, show: Callable[[str], None]) -> CallToolResult:
        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            count = f"{progress:g} of {total:g}" if total else f"{progress:g}"
            show(f"{message or count}\n")

        async with self._talking(self.server.timeout_secs, "timeout_secs") as client:
            return await client.call_tool(name, arguments, progress_callback=on_progress)

    @asynccontextmanager
    async def _talking(self, seconds: float, setting: str) -> AsyncIterator[Client]:
        """The client, for at most `seconds`, with its failures put into words. `setting` names that limit."""
        client = await self._connect()
        try:
            async with asyncio.timeout(seconds):
                yield client
        except TimeoutError:
            self.cause = f"gave no answer within {seconds:g} s ({setting})"
            raise ToolError(
                f"MCP server {self.name} {self.cause}. "
                "It may have acted all the same, so check before you repeat a change."
            ) from None
        except (ConnectionClosedError, SessionNotFoundError) as error:
            failure = self._failure("was lost, and will be reconnected on the next call", error)
            if client is self._client:
                await self.close()
            raise failure from None
        except (MCPError, OAuthError, ValueError) as error:
            raise self._failure("failed", error) from None

    async def _connect(self) -> Client:
        async with self._connecting:
            if self._client:
                return self._client
            self.problem = self._evidence = ""
            self.needs_sign_in = False
            seconds, ready = self.server.startup_timeout_secs, asyncio.Event()
            holder = self._holder = asyncio.create_task(self._hold(ready))
            try:
                await asyncio.wait_for(ready.wait(), seconds)
            except TimeoutError:
                self.cause = f"did not start within {seconds:g} s (startup_timeout_secs)"
                self.problem = f"MCP server {self.name} {self.cause}."
            finally:
                if not ready.is_set():
                    holder.cancel()
            if not self._client:
                raise ToolError(f"{self.problem} Go on without it, or tell the user.")
            return self._client

    async def _hold(self, ready: asyncio.Event) -> None:
        """Keep the client open. The SDK's task groups must be entered and left by one task."""
        try:
            server = await with_helpers_headers(self._app, self.name, self.server.expanded(self._app.workspace))
            transport = (over_stdio if server.command else over_http)(self._app, server, self._keep_evidence)
            identity = Implementation(name="luxe", version=version("luxe"))
            async with Client(transport, client_info=identity, validate_tool_results=False) as client:
                self._client, self.instructions = client, client.instructions or ""
                ready.set()
                try:
                    await asyncio.Future()
                finally:
                    self._client, self._tools = None, {}
        except Exception as error:
            self.problem = str(self._failure("is not available", error))
            ready.set()

    def _keep_evidence(self, evidence: str) -> None:
        self._evidence = evidence

    def _failure(self, what: str, error: BaseException) -> ToolError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, AuthorizationRequiredError):
            return self._ask_for_sign_in(error)
        why = str(error) if isinstance(error, MCPError | OAuthError) else explain(error)
        self.cause = f"{why.rstrip('.')}. {self._evidence}".strip()
        return ToolError(f"MCP server {self.name} {what}: {self.cause}")

    def _ask_for_sign_in(self, error: AuthorizationRequiredError) -> ToolError:
        """Only the user starts a sign-in, so no browser ever opens in the middle of a turn."""
        self.needs_sign_in = True
        need, words = "a sign-in", [self.name]
        if error.challenge and error.challenge.insufficient_scope:
            self.missing_scopes = error.challenge.scopes
            need, words = "more rights", [self.name, "--scopes", ",".join(self.missing_scopes)]
        how = f"`luxe mcp login {one_line(shlex.join(words), 400)}`"
        self._app.warn(f"MCP server {self.name} needs {need}. Run {how}, or /mcp login in the app.")
        doubt = ' Or it refused the "headers" in mcp.json (HTTP 401).' if self.server.headers else ""
        return ToolError(f"MCP server {self.name} needs {need}, which only the user can give, with {how}.{doubt}")

    async def close(self) -> None:
        """The next use connects again."""
        self._client, self.problem, self.needs_sign_in = None, "", False
        if self._holder:
            self._holder.cancel()
            await asyncio.wait([self._holder], timeout=_CLOSE_SECS)
