"""One server: connected on first use, and again after it has died."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version

from mcp import Client, MCPError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types import CallToolResult, Implementation, Tool

from luxe_core import App, Json, ToolError, explain

from .config import Server
from .transports import over_http, over_stdio

_MAX_PAGES = 100
_CLOSE_SECS = 2


class Connection:
    """The link to one server, and what is known of it."""

    def __init__(self, app: App, name: str, server: Server) -> None:
        self.name = name
        self.problem = ""  # why the last try to connect failed
        self.instructions = ""  # the server's own
        self._app, self._server = app, server
        self._tools: dict[str, Tool] = {}
        self._evidence = ""  # what its transport saw that may explain a failure
        self._connecting = asyncio.Lock()
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None

    async def tools(self) -> dict[str, Tool]:
        """What the server offers now."""
        found: dict[str, Tool] = {}
        async with self._talking(self._server.startup_timeout_secs, "startup_timeout_secs") as client:
            cursor = None
            for _ in range(_MAX_PAGES if client.server_capabilities.tools else 0):
                page = await client.list_tools(cursor=cursor)
                found |= {tool.name: tool for tool in page.tools}
                if not (cursor := page.next_cursor):
                    break
        self._tools = found
        return found

    async def tools_with(self, name: str) -> dict[str, Tool]:
        """The last listing if it has this tool, else a new one."""
        return self._tools if name in self._tools else await self.tools()

    async def call(self, name: str, arguments: Json, show: Callable[[str], None]) -> CallToolResult:
        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            count = f"{progress:g} of {total:g}" if total else f"{progress:g}"
            show(f"{message or count}\n")

        async with self._talking(self._server.timeout_secs, "timeout_secs") as client:
            return await client.call_tool(name, arguments, progress_callback=on_progress)

    @asynccontextmanager
    async def _talking(self, seconds: float, setting: str) -> AsyncIterator[Client]:
        """The client, for at most `seconds`, with its failures put into words. `setting` names that limit."""
        client = await self._connect()
        try:
            async with asyncio.timeout(seconds):
                yield client
        except TimeoutError:
            raise ToolError(
                f"MCP server {self.name} gave no answer within {seconds:g} s ({setting}). "
                "It may have acted all the same, so check before you repeat a change."
            ) from None
        except (ConnectionClosedError, SessionNotFoundError) as error:
            failure = self._failure("was lost, and will be reconnected on the next call", error)
            if client is self._client:
                await self.close()
            raise failure from None
        except (MCPError, ValueError) as error:
            raise self._failure("failed", error) from None

    async def _connect(self) -> Client:
        async with self._connecting:
            if self._client:
                return self._client
            self.problem = self._evidence = ""
            seconds, ready = self._server.startup_timeout_secs, asyncio.Event()
            holder = self._holder = asyncio.create_task(self._hold(ready))
            try:
                await asyncio.wait_for(ready.wait(), seconds)
            except TimeoutError:
                self.problem = f"MCP server {self.name} did not start within {seconds:g} s (startup_timeout_secs)."
            finally:
                if not ready.is_set():
                    holder.cancel()
            if not self._client:
                raise ToolError(f"{self.problem} Go on without it, or tell the user.")
            return self._client

    async def _hold(self, ready: asyncio.Event) -> None:
        """Keep the client open. The SDK's task groups must be entered and left by one task."""
        try:
            server = self._server.expanded()
            transport = (over_stdio if server.command else over_http)(self._app, server, self._witness)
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

    def _witness(self, evidence: str) -> None:
        self._evidence = evidence

    def _failure(self, what: str, error: BaseException) -> ToolError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        why = str(error) if isinstance(error, MCPError) else explain(error)
        return ToolError(f"MCP server {self.name} {what}: {why.rstrip('.')}. {self._evidence}".strip())

    async def close(self) -> None:
        self._client = None
        if self._holder:
            self._holder.cancel()
            await asyncio.wait([self._holder], timeout=_CLOSE_SECS)
