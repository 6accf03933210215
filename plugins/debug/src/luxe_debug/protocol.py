"""The Debug Adapter Protocol's framing: requests, their replies, and events."""

import asyncio
import itertools
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from luxe_core import Json, Process, ToolError

_REPLY_SECS = 60


class Channel:
    """The connection to an adapter. `on_event` gets each event, and `terminated` if the adapter goes away."""

    def __init__(
        self,
        process: Process,
        streams: tuple[asyncio.StreamReader, asyncio.StreamWriter],
        on_event: Callable[[str, Json], None],
    ) -> None:
        self._process, self._on_event = process, on_event
        self._reader, self._writer = streams
        self._numbers = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Json]] = {}
        self._listening = asyncio.create_task(self._listen())

    async def request(self, command: str, **arguments: Any) -> Json:
        reply: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        number = self._send(type="request", command=command, arguments=arguments)
        self._waiting[number] = reply
        either: list[asyncio.Future[Any]] = [reply, self._listening]
        await asyncio.wait(either, timeout=_REPLY_SECS, return_when=asyncio.FIRST_COMPLETED)
        if not reply.done():
            if self._listening.done():
                raise ToolError(f"The debugger has ended. {self._process.take_output()}\nUse launch to start again.")
            raise ToolError(f"The debugger did not answer {command} within {_REPLY_SECS} s. Use stop to end it.")
        if not (message := reply.result()).get("success"):
            raise ToolError(message.get("message") or f"{command} failed: {message.get('body')}")
        return message.get("body") or {}

    def _send(self, **message: Any) -> int:
        number = next(self._numbers)
        body = json.dumps({"seq": number, **message}).encode()
        self._writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        return number

    async def _listen(self) -> None:
        with suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError, ValueError):
            while length := re.search(rb"(?i)content-length: *(\d+)", await self._reader.readuntil(b"\r\n\r\n")):
                self._receive(json.loads(await self._reader.readexactly(int(length[1]))))
        self._on_event("terminated", {})

    def _receive(self, message: Json) -> None:
        match message:
            case {"type": "response", "request_seq": number} if number in self._waiting:
                self._waiting.pop(number).set_result(message)
            case {"type": "event", "event": name}:
                self._on_event(name, message.get("body") or {})
            case {"type": "request", "seq": number, "command": command}:
                self._send(type="response", request_seq=number, command=command, success=False, message="unsupported")

    async def close(self) -> None:
        await self._process.kill()
        self._listening.cancel()
