"""A throwaway headless Chromium, driven through the DevTools protocol on its pipes."""

import asyncio
import itertools
import json
import os
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from luxe_core import App, Json, Process, ToolError

_FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--hide-scrollbars",
    "--mute-audio",
    "--use-mock-keychain",
    "--password-store=basic",
    "--disable-gpu",
    "--disable-quic",
    "--disable-extensions",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-features=AutofillServerCommunication,OptimizationHints,Translate",  # these would use the page's proxy
    # Those do not stop all its calls home. With these, nothing gets out but through the page's own proxy.
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_ON_DESCRIPTORS_3_AND_4 = ("/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "browser")
_INSTEAD = "For the page's text, use web_fetch."
_MAX_MESSAGE_BYTES = 64_000_000

Listener = Callable[[str, Json], None]


class Browser:
    """The connection to a running browser."""

    def __init__(self, stdin: asyncio.StreamWriter) -> None:
        self.listener: Listener = lambda name, parameters: None  # gets each event
        self._stdin, self._ids = stdin, itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Json]] = {}

    def tell(self, method: str, session: str = "", **parameters: Any) -> int:
        """Send a command, to a page's `session` or to the browser, without waiting."""
        number = next(self._ids)
        message = {"id": number, "method": method, "params": parameters}
        if session:
            message["sessionId"] = session
        self._stdin.write(json.dumps(message).encode() + b"\0")
        return number

    async def ask(self, method: str, session: str = "", **parameters: Any) -> Json:
        """Send a command, and wait for its result."""
        number = self.tell(method, session, **parameters)
        self._waiting[number] = asyncio.get_running_loop().create_future()
        message = await self._waiting[number]
        if "error" in message:
            raise ToolError(f"The browser failed at {method}: {message['error'].get('message')}. {_INSTEAD}")
        result: Json = message["result"]
        return result

    async def listen(self, stdout: asyncio.StreamReader, process: Process) -> None:
        """Runs for as long as the browser does, and then raises."""
        with suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            while True:
                message = json.loads((await stdout.readuntil(b"\0"))[:-1])
                if "method" in message:
                    self.listener(message["method"], message["params"])
                elif (reply := self._waiting.pop(message["id"], None)) and not reply.done():
                    reply.set_result(message)
        await process.wait(1)
        last_words = process.take_output()
        raise ToolError(f"The browser ended early. The user can check web.browser. {_INSTEAD}\n{last_words}")


@asynccontextmanager
async def open_browser(app: App, program: str) -> AsyncIterator[Browser]:
    # Chromium's own sandbox is the tighter one, but can be set up neither by root nor inside Luxe's.
    as_root = os.geteuid() == 0
    flags = (*_FLAGS, "--no-sandbox") if as_root else _FLAGS
    with tempfile.TemporaryDirectory(prefix="luxe-", ignore_cleanup_errors=True) as folder:
        process = app.runner.start(
            [*_ON_DESCRIPTORS_3_AND_4, program, *flags, f"--user-data-dir={folder}"],
            env=dict.fromkeys(("XDG_CONFIG_HOME", "TMPDIR"), folder),
            limit=1500,
            confined=as_root,
            talk=True,
        )
        try:
            stdout, stdin = await process.streams(_MAX_MESSAGE_BYTES)
            async with asyncio.TaskGroup() as group:
                browser = Browser(stdin)
                listening = group.create_task(browser.listen(stdout, process))
                yield browser
                listening.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            await process.kill()
