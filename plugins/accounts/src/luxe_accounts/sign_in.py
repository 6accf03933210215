"""Signing in with ChatGPT and out again: OpenID Connect with PKCE, and a client id that is issued to this machine."""

import asyncio
import base64
import hashlib
import secrets
import sys
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt

from luxe_core import App, Json, LuxeError, at_terminal, explain, one_line, read_json

from . import chatgpt_file
from .chatgpt import RESOURCE, post_form, registration_file, save, save_tokens

_ISSUER = "https://auth.openai.com"
_NOT_YET_REGISTERED = "dynamic_agent_client"
_PLAN_SCOPE = "chatgpt.tokens.use.direct"
_SCOPES = f"openid profile email offline_access resource.invoke {_PLAN_SCOPE}"
_USUAL_PORT, _CALLBACK_PATH = 1455, "/auth/callback"
_WAIT_SECS = 600


async def sign_in(app: App, show_address: Callable[[str], None], *, as_new_account: bool) -> str:
    """Have the user sign in at an address, and keep the tokens. Returns the account's e-mail address."""
    issuer = app.models.endpoints["chatgpt"].options.get("issuer", _ISSUER)
    service = await app.http.json(f"{issuer}/.well-known/openid-configuration", {})
    registration = {"host_id": f"urn:uuid:{uuid.uuid4()}", **read_json(registration_file(app))}
    save(registration_file(app), registration)
    client_id = None if as_new_account else registration.get("client_id")
    verifier, state, nonce = (secrets.token_urlsafe(32) for _ in range(3))

    async with _callback(state) as (redirect, arrival):
        query = {
            "client_id": client_id or _NOT_YET_REGISTERED,
            **({} if client_id else {"agent_name_hint": "Luxe"}),
            "ext_agent_host_id": registration["host_id"],
            "response_type": "code",
            "redirect_uri": redirect,
            "scope": _SCOPES,
            "resource": RESOURCE,
            "state": state,
            "nonce": nonce,
            "code_challenge": base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"="),
            "code_challenge_method": "S256",
        }
        show_address(f"{service['authorization_endpoint']}?{urlencode(query)}")
        try:
            reply = await asyncio.wait_for(arrival, _WAIT_SECS)
        except TimeoutError:
            raise LuxeError("Nobody signed in within ten minutes.") from None

    client_id = client_id or reply.get("client_id")
    if "code" not in reply or not client_id:
        why = reply.get("error_description") or reply.get("error") or "it sent no code"
        raise LuxeError(f"ChatGPT did not sign you in: {one_line(why, 300)}")
    fields = {"client_id": client_id, "code": reply["code"], "code_verifier": verifier, "redirect_uri": redirect}
    answer = await post_form(
        app, service["token_endpoint"], {"grant_type": "authorization_code", "resource": RESOURCE, **fields}
    )
    identity = await _verified_identity(app, service, answer, client_id, nonce)
    save(registration_file(app), {**registration, "client_id": client_id})
    if _PLAN_SCOPE not in answer.get("scope", "").split():
        raise LuxeError("You are known to ChatGPT, but it did not let Luxe use a plan. That needs Plus or Pro.")
    endpoints = {name: service.get(name) for name in ("token_endpoint", "revocation_endpoint")}
    save_tokens(app, answer, {"client_id": client_id, **endpoints})
    return str(identity.get("email") or identity["sub"])


async def _verified_identity(app: App, service: Json, answer: Json, client_id: str, nonce: str) -> Json:
    try:
        token = answer["id_token"]
        keys = jwt.PyJWKSet.from_dict(await app.http.json(service["jwks_uri"], {}))
        key = keys[jwt.get_unverified_header(token)["kid"]].key
        claims = jwt.decode(token, key, ["RS256"], audience=client_id, issuer=service["issuer"], leeway=60)
    except (jwt.PyJWTError, KeyError) as error:
        raise LuxeError(f"ChatGPT's answer could not be verified ({explain(error)}).") from None
    if claims.get("nonce") != nonce:
        raise LuxeError("ChatGPT's answer could not be verified (it is for another sign-in).")
    return claims


@asynccontextmanager
async def _callback(state: str) -> AsyncIterator[tuple[str, asyncio.Future[dict[str, str]]]]:
    """An address for the browser to come back to, and what it brings. Over SSH, the user pastes that address here."""
    loop = asyncio.get_running_loop()
    arrival: asyncio.Future[dict[str, str]] = loop.create_future()

    def take(address: str) -> bool:
        fields = dict(parse_qsl(address.strip().partition("?")[2]))
        is_ours = fields.get("state") == state and not arrival.done()
        if is_ours:
            arrival.set_result(fields)
        return is_ours

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError, EOFError, asyncio.LimitOverrunError):
            _method, target, *_ = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split()
            is_ours = urlsplit(target).path == _CALLBACK_PATH and take(target)
            status, text = ("200 OK", "You can go back to Luxe.") if is_ours else ("404 Not Found", "Not this sign-in.")
            writer.write(f"HTTP/1.0 {status}\r\nContent-Type: text/plain\r\n\r\n{text}\n".encode())
        writer.close()

    def read_pasted() -> None:
        line = sys.stdin.readline()
        if not line:
            loop.remove_reader(sys.stdin)
        elif not take(line):
            print("That is not the address that this sign-in led to. Paste all of it.", file=sys.stderr)

    try:
        server = await asyncio.start_server(serve, "127.0.0.1", _USUAL_PORT)
    except OSError:
        server = await asyncio.start_server(serve, "127.0.0.1", 0)
    if at_terminal():
        loop.add_reader(sys.stdin, read_pasted)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}{_CALLBACK_PATH}", arrival
    finally:
        server.close()
        if at_terminal():
            loop.remove_reader(sys.stdin)


async def sign_out(app: App) -> str:
    """Forget the tokens, and have the service revoke them. Returns what to tell the user."""
    path = chatgpt_file(app)
    if not path.exists():
        return "You are not signed in."
    try:
        tokens = read_json(path)
        fields = {
            "token": tokens["refresh_token"],
            "token_type_hint": "refresh_token",
            "client_id": tokens["client_id"],
        }
        await post_form(app, tokens["revocation_endpoint"] or "", fields)
    except (LuxeError, KeyError) as error:
        return f"Signed out here, but ChatGPT was not told ({explain(error)}). Disconnect Luxe in its settings."
    finally:
        path.unlink()
    return "Signed out."
