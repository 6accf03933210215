"""One program under a debug adapter: its state, and the requests that move it."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from luxe_core import Call, Json, ToolError

from .protocol import Channel
from .targets import Breakpoint, Target

_OUTPUT_CHARS = 6000
_START_SECS = 60
_CLIENT = {"clientID": "luxe", "pathFormat": "path", "linesStartAt1": True, "columnsStartAt1": True}


class Debuggee:
    """A program that runs under a debug adapter."""

    channel: Channel

    def __init__(self, target: Target, confined: bool, mask: Callable[[str], str]) -> None:
        self.target, self.confined = target, confined
        self.mask = mask  # for whatever is cut short, since a part of a secret could not be recognised later
        self.stop: Json | None = None  # the event that paused it, for as long as it is paused
        self.reported: Json | None = None  # the last such event that the model was shown
        self.ended = False
        self.exit_code: int | None = None
        self._output, self._dropped = "", 0
        self._files: set[Path] = set()
        self._initialised, self._at_rest = asyncio.Event(), asyncio.Event()

    @classmethod
    async def open(cls, call: Call, target: Target) -> Self:
        self = cls(target, call.session.confined, call.app.mask)
        process = call.app.runner.start(target.adapter.command, limit=2000, confined=self.confined, talk=True)
        self.channel = Channel(process, await process.streams(), self._on_event)
        return self

    async def launch(self, breakpoints: Sequence[Breakpoint]) -> list[str]:
        """Start the program. Returns what the adapter had to say of the breakpoints."""
        request, arguments = self.channel.request, self.target.adapter.launch
        abilities = await request("initialize", adapterID=arguments.get("type", "luxe"), **_CLIENT)
        # Some adapters answer launch at once, and some only when the configuration is done.
        launching = asyncio.create_task(request("launch", **{"request": "launch", **arguments}))
        ready = asyncio.create_task(self._initialised.wait())
        try:
            await asyncio.wait([launching, ready], return_when=asyncio.FIRST_COMPLETED)
            if launching.done():
                await launching
            await asyncio.wait_for(ready, _START_SECS)
            remarks = await self.set_breakpoints(breakpoints)
            offered = abilities.get("exceptionBreakpointFilters", ())
            if filters := [one["filter"] for one in offered if one.get("default")]:
                await request("setExceptionBreakpoints", filters=filters)
            if abilities.get("supportsConfigurationDoneRequest"):
                await request("configurationDone")
            await launching
        except (ToolError, TimeoutError) as error:
            why = str(error) or "timed out"
            advice = "Run it with bash to see whether it starts at all."
            raise ToolError(f"The program did not start: {why}\n{self.take_output()}\n{advice}") from None
        finally:
            launching.cancel()
            ready.cancel()
        return remarks

    async def set_breakpoints(self, breakpoints: Sequence[Breakpoint]) -> list[str]:
        """Replace them all. Returns a line for each that is not where it was asked for."""
        remarks = []
        earlier, self._files = self._files, {one.path for one in breakpoints}
        for path in earlier | self._files:
            wanted = [one for one in breakpoints if one.path == path]
            places = [one.for_adapter() for one in wanted]
            reply = await self.channel.request("setBreakpoints", source={"path": str(path)}, breakpoints=places)
            for one, placed in zip(wanted, reply.get("breakpoints") or (), strict=False):
                if not placed.get("verified") and placed.get("reason") != "pending":
                    remarks.append(f"{path.name}:{one.line} is not confirmed. {placed.get('message', '')}".strip())
                elif placed.get("line", one.line) != one.line:
                    remarks.append(f"{path.name}:{one.line} was moved to line {placed['line']}.")
        return remarks

    async def thread(self) -> int:
        """The thread that stopped, or else the first."""
        if self.stop and "threadId" in self.stop:
            return int(self.stop["threadId"])
        if not (threads := (await self.channel.request("threads")).get("threads")):
            raise ToolError("The program has no running thread. Use stop, and launch it again.")
        return int(threads[0]["id"])

    async def resume(self, command: str) -> None:
        thread, self.stop = await self.thread(), None
        self._at_rest.clear()
        await self.channel.request(command, threadId=thread)

    async def wait(self, seconds: float) -> None:
        """Wait until it stops or ends."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._at_rest.wait(), seconds)

    def take_output(self) -> str:
        """The end of what it has printed since this was last called."""
        text = self._output
        if self._dropped:
            text = f"[... {self._dropped:,} characters left out ...]\n{text}"
        self._output, self._dropped = "", 0
        return text.rstrip()

    def _on_event(self, name: str, body: Json) -> None:
        match name:
            case "initialized":
                self._initialised.set()
            case "output" if body.get("category") != "telemetry":
                text = self.mask(self._output + body.get("output", ""))
                self._output = text[-_OUTPUT_CHARS:]
                self._dropped += len(text) - len(self._output)
            case "stopped":
                self.stop = self.stop or body
                self._at_rest.set()
            case "exited":
                self.exit_code = body.get("exitCode")
            case "terminated":
                self.stop, self.ended = None, True
                self._at_rest.set()
