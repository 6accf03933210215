"""Where a call may lead: the rule on addresses, and the judges' word on each further request."""

import re
import socket
from contextlib import suppress
from fnmatch import fnmatch
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal

import httpx

from luxe_core import Call, Effect, Fetch, ToolError, in_thread

from .settings import WebSettings

Kind = Literal["public", "loopback", "private-network", "link-local", "reserved"]

_HIGHEST_PORT = 65535
_CARRY_IPV4 = (ip_network("64:ff9b::/96"), ip_network("::ffff:0:0/96"))


class UnknownHostError(ToolError):
    """A host's name has no address."""


def kind_of(text: str) -> Kind:
    """What sort of network an IP address is on. An IPv6 address that stands for an IPv4 one is judged as that."""
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        if any(address in network for network in _CARRY_IPV4):
            return kind_of(str(IPv4Address(address.packed[-4:])))
        if address.sixtofour:
            return kind_of(str(address.sixtofour))
        if address.is_site_local:
            return "private-network"
    if address.is_loopback:
        return "loopback"
    if address.is_link_local:
        return "link-local"
    if address.is_multicast or address.is_unspecified or address.is_reserved:
        return "reserved"
    return "public" if address.is_global else "private-network"


def refusal(kind: Kind, *, listed: bool, from_public: bool) -> str | None:
    """Why an address may not be reached. `listed` means that its host is in `web.private_hosts`."""
    if kind == "public" or (listed and kind in ("private-network", "loopback")):
        return None
    if kind == "loopback":
        return "a public page may not lead to this machine" if from_public else None
    advice = {"private-network": ". The user can list the host in web.private_hosts", "reserved": ". Try localhost"}
    return f"that is a {kind} address{advice.get(kind, '')}"


def web_url(given: str) -> httpx.URL:
    """The URL that a model means. A bare host gets `https`, or `http` if it is this machine."""
    text = given.strip()
    if not re.match(r"[A-Za-z][\w+.-]*:(?!\d)", text):
        is_this_machine = re.match(r"localhost|127\.|\[::1\]", text)
        text = f"http://{text}" if is_this_machine else f"https://{text}"
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(text)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) <= _HIGHEST_PORT:
            return url
    raise ToolError(f'"{given}" is not an http or https URL. Give a whole one, or use read for a file.')


class Reach:
    """Holds all the requests of one call, which was allowed for `effect`, to the rules."""

    def __init__(self, call: Call, effect: Effect) -> None:
        self._call = call
        self._accepted = call.session.judge(call.name, [effect])
        # Whether the call began at a public address. For a URL, None until its host has been looked up.
        self._from_public: bool | None = None if isinstance(effect, Fetch) else False

    def judge(self, effect: Effect, url: str) -> None:
        """Raise unless a further request may be made. What would need an approval goes through only if the call
        itself got that same approval."""
        verdict = self._call.session.judge(self._call.name, [effect])
        if verdict.decision != "allow" and verdict != self._accepted:
            why = verdict.reason if verdict.decision == "deny" else "it needs approval, so ask for that URL itself"
            raise ToolError(f"Refused {url}: {why}")

    async def resolve(self, host: str) -> list[str]:
        """The addresses to connect to. Looking the host up again could give others."""
        addresses = await in_thread(lambda: _look_up(host))
        patterns = self._call.session.settings(WebSettings).private_hosts
        listed = any(fnmatch(host.lower(), pattern.lower()) for pattern in patterns)
        for address in addresses:
            if why := refusal(kind_of(address), listed=listed, from_public=bool(self._from_public)):
                raise ToolError(f"Refused {host} ({address}): {why}.")
        if self._from_public is None:
            self._from_public = any(kind_of(address) == "public" for address in addresses)
        return addresses


def _look_up(host: str) -> list[str]:
    try:
        # Browsers take every such name for this machine, and not every resolver does.
        found = socket.getaddrinfo("localhost" if host.endswith(".localhost") else host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UnknownHostError(f"Cannot find the host {host}. Check its spelling; the network may be down.") from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))
