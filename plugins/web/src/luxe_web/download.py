"""One bounded GET, with each redirect judged and each connection made to an address that was judged."""

import asyncio
import zlib
from urllib.request import getproxies, proxy_bypass

import httpx
from attrs import frozen

from luxe_core import Call, Fetch, ToolError, certificates, explain, readable_no_proxy

from .addresses import Reach, UnknownHostError, kind_of, web_url

MAX_BYTES = 5_000_000
_MAX_REDIRECTS = 10
_DOWNLOAD_SECS = 45
_CONNECT_SECS = 10
_HEADERS = {
    "user-agent": "Mozilla/5.0 (compatible; Luxe)",
    "accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
    "accept-encoding": "gzip",
}


@frozen
class Download:
    """A server's answer to a GET."""

    url: httpx.URL
    status: int
    headers: httpx.Headers
    body: bytes  # decompressed
    cut: bool  # there was more than `MAX_BYTES`


async def download(call: Call, url: httpx.URL) -> Download:
    reach = Reach(call, Fetch(str(url)))
    try:
        async with asyncio.timeout(_DOWNLOAD_SECS):
            for _ in range(_MAX_REDIRECTS + 1):
                got = await _get(url, await _targets(reach, url))
                if not (httpx.codes.is_redirect(got.status) and "location" in got.headers):
                    return got
                url = web_url(str(url.join(got.headers["location"])))
                reach.judge(Fetch(str(url)), f"the redirect to {url}")
    except TimeoutError:
        raise ToolError(
            f"{url} did not arrive within {_DOWNLOAD_SECS} s. Try again later, or another source."
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL, zlib.error) as error:
        why = explain(error).rstrip(".")
        raise ToolError(f"Cannot fetch {url}: {why}. Check the URL, and that its server is running.") from None
    raise ToolError(f"{url} redirects more than {_MAX_REDIRECTS} times, perhaps to sign in. Try another source.")


async def _targets(reach: Reach, url: httpx.URL) -> list[str] | None:
    """The addresses to try, or None if the user's proxy makes the connection."""
    host = url.raw_host.decode()
    proxied = bool(getproxies().keys() & {url.scheme, "all"}) and not proxy_bypass(host)
    try:
        addresses = await reach.resolve(host)
    except UnknownHostError:
        if proxied:  # behind a proxy, outside names often have no address
            return None
        raise
    return None if proxied and kind_of(addresses[0]) == "public" else addresses


async def _get(url: httpx.URL, addresses: list[str] | None) -> Download:
    timeout = httpx.Timeout(None, connect=_CONNECT_SECS)
    verify = certificates(url.scheme == "https")
    direct = httpx.AsyncHTTPTransport(verify=verify) if addresses else None  # given a transport, httpx uses no proxy
    with readable_no_proxy():
        client = httpx.AsyncClient(verify=verify, transport=direct, timeout=timeout)
    async with client:
        *others, last = [url.copy_with(host=address) for address in addresses] if addresses else [url]
        for target in others:
            try:
                return await _receive(client, url, target)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
        return await _receive(client, url, last)


async def _receive(client: httpx.AsyncClient, url: httpx.URL, target: httpx.URL) -> Download:
    """Get `url` from `target`, which may have an address in place of the host's name."""
    headers = {**_HEADERS, "host": url.netloc.decode()}
    extensions = {"sni_hostname": url.raw_host.decode()}
    async with client.stream("GET", target, headers=headers, extensions=extensions) as response:
        # httpx would inflate a whole chunk at once, and a small one can hold gigabytes.
        packed = response.headers.get("content-encoding", "").lower() in ("gzip", "deflate")
        inflate = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress
        body, received = bytearray(), 0
        async for chunk in response.aiter_raw():
            body += inflate(chunk, MAX_BYTES + 1 - len(body)) if packed else chunk
            received += len(chunk)
            if max(len(body), received) > MAX_BYTES:
                break
    cut = max(len(body), received) > MAX_BYTES
    return Download(url, response.status_code, response.headers, bytes(body[:MAX_BYTES]), cut)
