"""Signing in to a server. The SDK does the discovery, the registration, PKCE and the refreshing."""

import os
import subprocess
import sys
import threading
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import httpx2
from mcp.client.oauth import (
    Challenge,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    UserAuth,
    authorize_in_browser,
)

from luxe_core import App, ConfigError, LuxeError, explain, one_line, readable_no_proxy

from .config import Server
from .tokens import TokenStore

_WAIT_SECS = 600
# A server that has forgotten a client never sends the browser back. The SDK registers anew after an unfinished try.
IF_FORGOTTEN = "If that page says that the client is unknown or invalid, stop this and sign in once more."


def http_client(url: str, **options: Any) -> httpx2.AsyncClient:
    """A client for the server at `url`. One on this machine is never reached through a proxy."""
    with readable_no_proxy():
        return httpx2.AsyncClient(trust_env=httpx2.URL(url).host not in ("localhost", "127.0.0.1", "::1"), **options)


def _auth(app: App, server: Server, issuer: str | None) -> UserAuth:
    """It has no way to ask the user, so a request that needs a sign-in raises `AuthorizationRequiredError`."""
    given = server.oauth
    client = None
    if given.clientId and issuer:
        client = RegisteredClient(issuer=issuer, client_id=given.clientId, client_secret=given.clientSecret or None)
    settings = ServerSettings(
        client=client,
        scopes=(given.scopes.split() if isinstance(given.scopes, str) else given.scopes) or None,
        redirect_uri=f"http://localhost:{given.callbackPort}/callback" if given.callbackPort else None,
        allow_fixed_redirect_uri=bool(given.callbackPort),
    )
    oauth = OAuthApp(
        "Luxe",
        store=TokenStore(app),
        server_settings={server.url: settings},
        http_client_factory=lambda: http_client(server.url),
    )
    return oauth.auth(server.url, user_id="user")


async def stored_auth(app: App, server: Server) -> UserAuth:
    """Sends the stored token, and refreshes it. A client's secret goes only to where the user signed in."""
    issuer = await _stored_issuer(app, server) if server.oauth.clientId else None
    return _auth(app, server, issuer)


async def _stored_issuer(app: App, server: Server) -> str | None:
    tokens = await _auth(app, server, None).get_tokens()
    return tokens.authorization_server.issuer if tokens else None


class Visit:
    """A sign-in that waits for the user's browser."""

    def __init__(self, address: str, listener: str) -> None:
        self.address = address  # the authorization server's page
        self._listener = httpx2.URL(listener)

    def open_browser(self) -> None:
        """Only where there is a desktop: a browser for terminals would take this one over."""
        if sys.platform == "darwin" or any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))):
            quiet: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            opening = [sys.executable, "-I", "-m", "webbrowser", str(self._listener)]
            browser = subprocess.Popen(opening, start_new_session=True, **quiet)  # the user's, so it may outlive Luxe
            threading.Thread(target=browser.wait, daemon=True).start()

    async def come_back_from(self, address: str) -> bool:
        """Take the address that a browser on another machine ended up at. False if it is not this sign-in's."""
        try:
            async with http_client(str(self._listener)) as client:
                reply = await client.get(self._listener.copy_with(raw_path=httpx2.URL(address.strip()).raw_path))
        except (httpx2.HTTPError, httpx2.InvalidURL):
            return False
        return reply.is_success


async def sign_in(
    app: App, name: str, server: Server, show: Callable[[Visit], Awaitable[None]], *, more_scopes: Sequence[str]
) -> None:
    """Returns when the user has signed in. Raises `LuxeError` if they have not."""

    async def open_url(listener: str) -> None:
        # The SDK gives an address on this machine that leads on to the real one, which is of more use over SSH.
        async with http_client(listener) as client:
            address = (await client.get(listener)).headers["location"]
        await show(Visit(one_line(address, 8000), listener))

    server = _remote(app, name, server)
    challenge = None
    if more_scopes:  # as the server itself asks for them, so that they add to those that are granted
        challenge = Challenge(
            server_url=server.url, params={"error": "insufficient_scope", "scope": " ".join(more_scopes)}
        )
    try:
        issuer = None
        if server.oauth.clientId:
            issuer = (await _auth(app, server, None).discover()).authorization_server.issuer
        await authorize_in_browser(_auth(app, server, issuer), challenge, open_url=open_url, timeout=_WAIT_SECS)
    except PreRegistrationRequiredError as error:
        raise ConfigError(
            f"{name} takes only clients that were registered beforehand. Register one at {one_line(error.issuer)} with "
            "the redirect address http://localhost:PORT/callback, and add the server with --client-id and "
            "--callback-port."
        ) from None
    except (OAuthError, ValueError) as error:
        raise LuxeError(f"The sign-in to {name} failed: {_why(error)}") from None


async def is_signed_in(app: App, server: Server) -> bool:
    """As far as the stored tokens tell. Nobody is contacted."""
    try:
        return bool(await _auth(app, server.expanded(app.workspace), None).get_tokens())
    except (OAuthError, ConfigError, ValueError):
        return False


async def sign_out(app: App, name: str, server: Server) -> str:
    """Forget the tokens, and have them revoked. Returns what to tell the user."""
    server = _remote(app, name, server)
    try:
        auth = await stored_auth(app, server)
        if not await auth.get_tokens():
            return f"You are not signed in to {name}."
        was_revoked = await auth.delete_tokens()
    except (OAuthError, ValueError) as error:
        raise LuxeError(f"Signing out of {name} failed: {_why(error)}") from None
    return f"Signed out of {name}." if was_revoked else f"Signed out of {name} here. It did not revoke the tokens."


def _remote(app: App, name: str, server: Server) -> Server:
    if not server.url:
        raise ConfigError(f'{name} is a program, and has no sign-in. Give it its key in "env".')
    if server.has_own_authorization:
        raise ConfigError(f'{name} has an Authorization among its "headers", which is sent in place of any sign-in.')
    try:
        return server.expanded(app.workspace)
    except ConfigError as error:
        raise ConfigError(f"{name}: {error}.") from None


def _why(error: Exception) -> str:
    if not isinstance(error, OAuthError):
        return explain(error)
    if error.reason == "insecure_server_url":  # the SDK's advice is for programmers
        return "its address must start with https://."
    details = [error.description, str(error.__cause__) if isinstance(error.__cause__, LuxeError) else None]
    return one_line(". ".join(part.rstrip(".") for part in (str(error), *details) if part), 400) + "."
