"""HTTP for providers: shared clients, timeouts and server-sent events."""

from __future__ import annotations

import asyncio
import json
import os
import re
import socket
import ssl
import sys
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from functools import lru_cache
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ..basics.data import Json, to_wire
from ..basics.errors import ConfigError, ProviderError, explain
from ..basics.text import one_line
from ..spec.core_settings import NetworkSettings
from ..spec.models import EventReader, HttpFailure
from .http_errors import standard_error
from .sse import read_events
from .threads import begin_in_thread

if TYPE_CHECKING:
    import httpx

_DRAIN_SECS = 0.25
_LENIENT_JSON = json.JSONDecoder(strict=False)  # which takes control characters inside a string
# Seconds of silence before the first probe (which macOS calls TCP_KEEPALIVE), seconds between probes, and their number.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 20, "TCP_KEEPCNT": 5}


def _import_httpx() -> ModuleType:
    """Import httpx without its command line (rich, pygments) or trio, which it loads wherever it finds them."""
    blocked = [name for name in ("httpx._main", "trio") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(blocked))  # type: ignore[arg-type]
    try:
        import httpcore  # noqa: F401
        import httpx
    finally:
        for name in blocked:
            del sys.modules[name]
    if not find_spec("sniffio"):  # or httpcore searches the path for it four times a request
        sys.modules["sniffio"] = None  # type: ignore[assignment]
    return httpx


def certificates(secure: bool) -> ssl.SSLContext | bool:
    """httpx's `verify`: the authorities that the usual variables name, or else the system's and httpx's own."""
    if not secure:
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # trusts nobody, and so costs nothing to build
    variables = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
    variable = next(filter(os.environ.get, variables), "")
    bundle, folder = os.environ.get(variable), os.environ.get("SSL_CERT_DIR")
    if bundle or folder:
        try:
            return ssl.create_default_context(cafile=bundle, capath=folder or None)
        except OSError as error:  # of the two, only a bundle is read at once
            problem = "It holds no whole certificate in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
            raise ConfigError(f"{variable} names {bundle}, which cannot be used. {problem}.") from error

    import certifi
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(certifi.where())  # a bare container has no store of its own
    return context


@contextmanager
def readable_no_proxy() -> Iterator[None]:
    """Make an httpx client inside this. httpx fails on IPv6 ranges and brackets in NO_PROXY, so those are hidden."""
    originals = {name: os.environ[name] for name in ("NO_PROXY", "no_proxy") if name in os.environ}
    for name, value in originals.items():
        entries = [re.sub(r"^\[(.*)\].*", r"\1", entry.strip()) for entry in value.split(",")]
        os.environ[name] = ",".join(entry for entry in entries if not re.fullmatch(r"[\da-fA-F]*:.*/\d+", entry))
    try:
        yield
    finally:
        os.environ.update(originals)


async def _keep_alive(event: str, details: Json) -> None:
    """Have each new connection probed, so that no router drops it while a model thinks, and a dead one is noticed.

    This follows httpx's trace, since a transport with socket options of its own would ignore the proxy variables.
    """
    if event.endswith("connect_tcp.complete"):
        connection = details["return_value"].get_extra_info("socket")
        with suppress(OSError):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name, value in _KEEP_ALIVE.items():
                if hasattr(socket, name):
                    connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    elif event.endswith("send_request_headers.started"):  # it has its connection, and tracing the rest takes time
        details["request"].extensions.pop("trace", None)


class Http:
    """An application's HTTP clients. Failures come out as `ProviderError`."""

    def __init__(
        self,
        settings: Callable[[], NetworkSettings],
        reinterpret: Callable[[HttpFailure, ProviderError], ProviderError],
    ) -> None:
        self._settings = settings
        self._reinterpret = reinterpret  # lets plugins read a service's own wording
        self._clients: dict[tuple[bool, bool], httpx.AsyncClient] = {}
        self._drains: set[asyncio.Task[None]] = set()

    def client(self, url: str) -> httpx.AsyncClient:
        """A shared client fit for `url`. Plain HTTP to this machine goes through no proxy."""
        parts = urlsplit(url)
        secure = parts.scheme == "https"
        is_loopback = bool(re.fullmatch(r"localhost|::1|127(\.\d+){3}", parts.hostname or ""))
        direct = is_loopback and not secure
        if (secure, direct) not in self._clients:
            self._clients[secure, direct] = self._new_client(secure=secure, direct=direct)
        return self._clients[secure, direct]

    def _new_client(self, *, secure: bool, direct: bool) -> httpx.AsyncClient:
        verify = begin_in_thread(lambda: certificates(secure))  # OpenSSL reads them while Python imports httpx
        limits, library = self._settings(), _import_httpx()
        timeout = library.Timeout(limits.idle_timeout_secs, connect=limits.connect_timeout_secs)
        try:
            with readable_no_proxy():
                client: httpx.AsyncClient = library.AsyncClient(
                    verify=verify.result(), trust_env=not direct, timeout=timeout
                )
        except (OSError, ValueError, ImportError, library.InvalidURL) as error:
            raise ConfigError(f"Check the proxy variables: {explain(error)}") from error
        return client

    def error(self, status: int, body: str, headers: Mapping[str, str] | None = None) -> ProviderError:
        """What a failed request means. Pass the status 200 for an error that was reported inside a stream."""
        failure = HttpFailure(status, body, headers or {})
        return self._reinterpret(failure, standard_error(failure))

    @asynccontextmanager
    async def _open(
        self, url: str, headers: Mapping[str, str], body: bytes | None, **options: Any
    ) -> AsyncIterator[httpx.Response]:
        client = self.client(url)
        import httpx

        await self._finish_drains()  # or their connections would be busy, and a new one takes longer

        method = "GET" if body is None else "POST"
        if body is not None:
            headers = {"content-type": "application/json", "content-length": str(len(body)), **headers}
            options["content"] = _once(body)
        options["extensions"] = {"trace": _keep_alive}
        place = urlsplit(url).netloc.rpartition("@")[2]
        try:
            async with client.stream(method, _parsed(url), headers=headers, **options) as response:
                if response.has_redirect_location:  # not followed, so that the key goes nowhere else
                    problem = f"{place} redirects to {response.headers['location']}. Check base_url."
                    raise ProviderError(problem, "unreachable")
                if not response.is_success:
                    text = (await response.aread()).decode(errors="replace")
                    failure = HttpFailure(response.status_code, text, response.headers)
                    # A look-up is never retried, and one that fails may be holding up the start.
                    raise standard_error(failure) if method == "GET" else self.error(*failure)
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            problem = f"cannot connect to {place} ({str(error) or 'timed out'})."
            if re.search(r"(?i)certificate", problem):  # each system's store has its own wording
                raise ProviderError(f"{problem} If its authority is yours, name it in SSL_CERT_FILE.") from error
            advice = "Check base_url, any proxy, and that it is running."
            raise ProviderError(f"{problem} {advice}", "unreachable") from error
        except httpx.ReadTimeout as error:
            raise ProviderError(f"{place} sent nothing within network.idle_timeout_secs", "passing") from error
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.LocalProtocolError) as error:
            raise ProviderError(f"cannot make a request to {url}: {error}") from error
        except (httpx.HTTPError, ssl.SSLError) as error:  # httpx lets a damaged TLS record through as it is
            raise ProviderError(f"the connection to {place} broke ({explain(error)})", "passing") from error

    async def json(self, url: str, headers: Mapping[str, str], body: Json | None = None, timeout: float = 10) -> Any:
        """GET a JSON document, or POST `body` for one."""
        async with self._open(url, headers, None if body is None else to_wire(body), timeout=timeout) as response:
            return _parse(await response.aread())

    async def events(
        self,
        url: str,
        headers: Mapping[str, str],
        body: bytes,
        closing: Collection[str] = (),
        reader: EventReader | None = None,
    ) -> AsyncIterator[Json]:
        """POST `body` and yield each event's data, up to one whose type is in `closing`.

        `[DONE]` is `{"type": "done"}`, and closes too. A plain JSON reply is one event.
        """
        async with AsyncExitStack() as closing_request:
            response = await closing_request.enter_async_context(self._open(url, headers, body))
            content_type = response.headers.get("content-type", "")
            if "text/html" in content_type:  # a wrong address, or a portal or maintenance page that will go away
                problem = "the reply is a web page. Check base_url, which includes the version."
                raise ProviderError(problem, "unreachable")
            if "application/json" in content_type:
                whole = await response.aread()
                if not whole.startswith(b"data:"):  # some servers label a stream as JSON
                    yield self._event(whole)
                    return
            stream = (reader or read_events)(response.aiter_bytes())
            async for field, data in stream:
                if field == "error":
                    raise self.error(200, data.decode(errors="replace"))
                event = self._event(data)
                yield event
                if event.get("type") in ("done", *closing):
                    break
            drain = asyncio.create_task(_drain(stream, closing_request.pop_all()))
            self._drains.add(drain)
            drain.add_done_callback(self._drains.discard)

    async def _finish_drains(self) -> None:
        if self._drains:
            await asyncio.wait(self._drains)

    def _event(self, data: bytes) -> Json:
        event = {"type": "done"} if data == b"[DONE]" else _parse(data)
        if not isinstance(event, dict) or _reports_error(event):
            raise self.error(200, data.decode(errors="replace"))
        return event

    async def close(self) -> None:
        await self._finish_drains()
        while self._clients:
            await self._clients.popitem()[1].aclose()


@lru_cache(maxsize=16)
def _parsed(url: str) -> httpx.URL:
    """Every round goes to the same address, which httpx would otherwise parse each time."""
    import httpx

    return httpx.URL(url)


async def _drain(stream: AsyncIterator[object], request: AsyncExitStack) -> None:
    """Read a stream to its end, so that its connection can be used again. The reply is whole, so its calls go ahead."""
    with suppress(Exception):
        async with request, asyncio.timeout(_DRAIN_SECS):
            await asyncio.sleep(0)  # they start first
            async for _ in stream:
                pass


async def _once(body: bytes) -> AsyncIterator[bytes]:
    """httpx keeps each request in a reference cycle. Handed over like this, a large body is freed once it is sent."""
    yield body


def _reports_error(event: Json) -> bool:
    return bool(event.get("error")) or "error" in (event.get("type"), event.get("object"))


def _parse(data: bytes) -> Any:
    text = data.decode("utf-8-sig", "replace")
    try:
        return _LENIENT_JSON.decode(text)
    except ValueError:
        raise ProviderError(f"the reply is not JSON: {one_line(text)}", "garbled") from None
