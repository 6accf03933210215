"""Messages to and from a server's process, through pygls."""

import asyncio
import logging
import threading
from collections.abc import Callable, Mapping
from typing import Any

from cattrs import Converter
from lsprotocol.converters import get_converter
from lsprotocol.types import CancelParams
from pygls.client import JsonRPCClient
from pygls.exceptions import JsonRpcException
from pygls.io_ import run_async
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage

from luxe_core import Json, LuxeError, Process, one_line

# The protocol's codes for "ask again": RequestCancelled, ContentModified and ServerCancelled.
_ASK_AGAIN = (-32800, -32801, -32802)
_PAUSE_SECS = 0.05
_EXIT_SECS = 0.5

logging.getLogger("pygls").setLevel(logging.ERROR)  # it warns of each notification that Luxe has no use for


class ServerError(LuxeError):
    """A server has ended, or has refused a request."""


def _converter() -> Converter:
    """Leaves each payload as plain JSON. pygls's typed messages drop a whole reply for one field that they do not
    expect, such as one in ty's capabilities, and its request then waits for ever."""

    def notification(data: Json, _: type) -> JsonRPCNotification:
        params = CancelParams(data["params"]["id"]) if data["method"] == "$/cancelRequest" else data.get("params")
        return JsonRPCNotification(data["method"], data["jsonrpc"], params)

    def request(data: Json, _: type) -> JsonRPCRequestMessage:
        return JsonRPCRequestMessage(data["id"], data["method"], data["jsonrpc"], data.get("params"))

    def response(data: Json, _: type) -> JsonRPCResponseMessage:
        return JsonRPCResponseMessage(data["id"], data["jsonrpc"], data.get("result"))

    converter = get_converter()
    converter.register_structure_hook(JsonRPCNotification, notification)
    converter.register_structure_hook(JsonRPCRequestMessage, request)
    converter.register_structure_hook(JsonRPCResponseMessage, response)
    return converter


class Channel:
    """The line to one process. Luxe's runner starts that, so pygls's own way to start one is not used."""

    def __init__(self, process: Process, handlers: Mapping[str, Callable[[Any], Any]]) -> None:
        self._process = process
        client = JsonRPCClient(converter_factory=_converter)
        self._protocol = client.protocol
        for method, handler in handlers.items():
            self._protocol.fm.add_builtin_feature(method, handler)

    async def open(self) -> None:
        reader, self._writer = await self._process.streams()
        self._protocol.set_writer(self._writer)
        self._reading = asyncio.create_task(run_async(threading.Event(), reader, self._protocol))
        self._reading.add_done_callback(lambda task: task.cancelled() or task.exception())  # `until` reports it

    @property
    def is_open(self) -> bool:
        return not self._reading.done() and self._process.code is None

    def notify(self, method: str, params: Json) -> None:
        if self.is_open:
            self._protocol.notify(method, params)

    async def request(self, method: str, params: Json) -> Any:
        while True:
            try:
                return await self.until(self._protocol.send_request_async(method, params))
            except JsonRpcException as error:
                if error.code not in _ASK_AGAIN:
                    raise ServerError(f"it refused {method}: {error.message}") from None
            await asyncio.sleep(_PAUSE_SECS)

    async def until(self, awaited: asyncio.Future[Any]) -> Any:
        """The future's result. Raises `ServerError` if the server ends first."""
        try:
            await asyncio.wait([awaited, self._reading], return_when=asyncio.FIRST_COMPLETED)
            if awaited.done():
                return awaited.result()
        finally:
            awaited.cancel()
        raise ServerError(await self.last_words())

    async def last_words(self) -> str:
        await self._process.wait(_EXIT_SECS)
        how = "it closed its output" if self._process.code is None else f"it exited with code {self._process.code}"
        stderr = one_line(self._process.take_output(), 200)
        return f"{how} ({stderr})" if stderr else how

    async def close(self) -> None:
        """It holds nothing that needs saving, so it is not asked."""
        self._reading.cancel()
        self._writer.close()
        await self._process.kill()
