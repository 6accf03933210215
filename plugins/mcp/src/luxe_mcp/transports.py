"""How messages reach a server. A program is started by Luxe's runner, which the SDK's own stdio client would skip."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from luxe_core import App, Confinement

from .config import Server
from .oauth import http_client, stored_auth

MAX_MESSAGE_BYTES = 64_000_000
_STDERR_BYTES = 2000
_EXIT_SECS = 0.5

Streams = tuple[Any, Any]
# Is told what may explain a failure, which the SDK reports only as a closed connection or an error.
Witness = Callable[[str], None]


@asynccontextmanager
async def over_stdio(app: App, server: Server, witness: Witness) -> AsyncIterator[Streams]:
    process = app.runner.start(
        [server.command, *server.args],
        cwd=app.resolve(server.cwd),
        env={"CLAUDE_PROJECT_DIR": str(app.workspace)} | {name: str(value) for name, value in server.env.items()},
        limit=_STDERR_BYTES,
        confined=server.sandbox,
        talk=True,
    )
    stdout, stdin = await process.streams(MAX_MESSAGE_BYTES)
    deliver, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        with deliver, suppress(anyio.BrokenResourceError):
            try:
                async for line in stdout:
                    if message := _parse(app, line):
                        await deliver.send(message)
            except ValueError:
                witness(f"It sent a message of over {MAX_MESSAGE_BYTES // 10**6} MB.")
            else:
                await process.wait(_EXIT_SECS)
                witness(_last_words(app, server, process.code, process.take_output().strip()))

    async def write() -> None:
        with to_send:
            async for sent in to_send:
                stdin.write(sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    pumps = [asyncio.create_task(read()), asyncio.create_task(write())]
    try:
        with incoming, outgoing:
            yield incoming, outgoing
    finally:
        for pump in pumps:
            pump.cancel()
        stdin.close()  # the protocol's way to ask a server to exit
        try:
            await process.wait(_EXIT_SECS)
        finally:
            await process.kill()


def _parse(app: App, line: bytes) -> SessionMessage | None:
    text = line.decode(errors="replace")
    try:
        return SessionMessage(jsonrpc_message_adapter.validate_json(text, by_name=False))
    except ValueError:  # many servers print a banner
        app.log(f"An MCP server wrote something that is no message: {app.mask(text)[:200]!r}")
        return None


def _last_words(app: App, server: Server, code: int | None, stderr: str) -> str:
    confinement = app.service(Confinement) if server.sandbox else None
    may_be_blocked = confinement is not None and confinement.explain(stderr) is not None
    parts = ["It closed its output." if code is None else f"It exited with code {code}."]
    if stderr:
        parts.append(f"Its stderr:\n{stderr}\n")
    if may_be_blocked:
        parts.append('The sandbox may have blocked it. The user can set "sandbox": false for it in mcp.json.')
    return " ".join(parts)


@asynccontextmanager
async def over_http(app: App, server: Server, witness: Witness) -> AsyncIterator[Streams]:
    auth = None if server.has_own_authorization else await stored_auth(app, server)

    async def note_status(response: httpx2.Response) -> None:
        if response.status_code in (401, 403) and not auth:
            witness(f'It answered HTTP {response.status_code}: check its "headers" in mcp.json.')
        elif response.request.method == "POST":
            witness(f"It answered HTTP {response.status_code}." if response.is_error else "")

    def client(*_: object, **__: object) -> httpx2.AsyncClient:
        return http_client(
            server.url,
            auth=auth,
            headers=server.headers,
            timeout=httpx2.Timeout(server.startup_timeout_secs, read=None),
            event_hooks={"response": [note_status]},
        )

    if server.type == "sse":
        async with sse_client(server.url, httpx_client_factory=client, max_sse_event_size=MAX_MESSAGE_BYTES) as streams:
            yield streams
    else:
        async with (
            client() as http,
            streamable_http_client(
                server.url, http_client=http, max_sse_event_size=MAX_MESSAGE_BYTES, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams
