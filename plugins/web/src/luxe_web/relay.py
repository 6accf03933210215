"""A SOCKS5 relay, so that the browser's connections go only to addresses that were judged."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress

from luxe_core import ToolError

from .addresses import Reach

_CONNECT_BY_NAME = b"\x05\x01\x00\x03"  # Chromium sends even an address as a name
_NO_LOGIN = b"\x05\x00"
_CONNECTED = b"\x05\x00\x00\x01" + bytes(6)
_CONNECT_SECS = 10

Link = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@asynccontextmanager
async def relay(reach: Reach, report: Callable[[str], None]) -> AsyncIterator[str]:
    """Run the relay, and yield its address. `report` is told of each connection that was refused or failed."""
    tasks: list[asyncio.Task[None]] = []

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, ValueError):
            host, port = await _read_destination(reader, writer)
            try:
                far_reader, far_writer = await _connect(await reach.resolve(host), host, port)
            except ToolError as error:
                report(str(error))
                return
            writer.write(_CONNECTED)
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))

    server = await asyncio.start_server(lambda *link: tasks.append(asyncio.create_task(serve(*link))), "127.0.0.1")
    try:
        yield f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()
        for task in tasks:
            task.cancel()


async def _read_destination(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> tuple[str, int]:
    _, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(_NO_LOGIN)
    if await reader.readexactly(len(_CONNECT_BY_NAME)) != _CONNECT_BY_NAME:
        raise ValueError("not a request to connect")
    (name_length,) = await reader.readexactly(1)
    host = await reader.readexactly(name_length)
    return host.decode(), int.from_bytes(await reader.readexactly(2), "big")


async def _connect(addresses: list[str], host: str, port: int) -> Link:
    for address in addresses:
        with suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, port), _CONNECT_SECS)
    raise ToolError(f"Cannot connect to {host}:{port}. Check that its server is running.")


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
