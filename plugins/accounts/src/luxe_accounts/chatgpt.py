"""A ChatGPT plan's tokens: where they are kept, and renewing them.

This follows "Sign in with ChatGPT" for open-source clients: https://developers.openai.com/siwc
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from luxe_core import App, ConfigError, Endpoint, Json, ProviderError, explain, read_json, try_to_lock, write_json

from . import chatgpt_file

RESOURCE = "https://api.openai.com/v1"
_FORMAT_VERSION = 1
_RENEW_EARLY_SECS = 180
_SIGN_IN = "Run `luxe login` to use your ChatGPT plan."


def mask_tokens(app: App) -> None:
    with suppress(ConfigError):  # a damaged file is reported when it is needed
        tokens = read_json(chatgpt_file(app))
        app.secrets.add(*(str(tokens.get(name, "")) for name in ("access_token", "refresh_token")))


def registration_file(app: App) -> Path:
    """This machine's id, and the client id that OpenAI issued to it. They outlast a sign-out."""
    return chatgpt_file(app).with_name("chatgpt-client.json")


def save(path: Path, fields: Json) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_json(path, {**fields, "version": _FORMAT_VERSION}, private=True)


def save_tokens(app: App, answer: Json, earlier: Json) -> Json:
    """Keep what the token endpoint gave, over what was known."""
    tokens = {
        **earlier,
        "access_token": answer["access_token"],
        "refresh_token": answer.get("refresh_token") or earlier["refresh_token"],
        "expires": time.time() + answer["expires_in"],
    }
    save(chatgpt_file(app), tokens)
    return tokens


async def post_form(app: App, url: str, fields: dict[str, str]) -> Json:
    """Ask one of the sign-in service's endpoints. An empty answer is an empty object."""
    client = app.http.client(url)
    import httpx  # only now, since the core imports it in a quicker way

    try:
        response = await client.post(url, data=fields, timeout=30)
        if not response.is_success:
            raise app.http.error(response.status_code, response.text, response.headers)
        return dict(response.json()) if response.content else {}
    except (httpx.HTTPError, OSError, ValueError) as error:
        raise ProviderError(f"cannot reach ChatGPT's sign-in service ({explain(error)})", "unreachable") from None


class ChatGpt:
    """The signed-in account's access token, renewed when it is due."""

    name = "chatgpt"

    def __init__(self, app: App) -> None:
        self._app = app
        self._last_used = self._refused = ""

    async def headers(self, endpoint: Endpoint, url: str, body: bytes) -> dict[str, str]:
        tokens = self._stored()
        if self._is_due(tokens):
            # A refresh token works once, so an interruption must not come between its use and saving the next.
            tokens = await asyncio.shield(self._renewed())
        self._last_used = tokens["access_token"]
        self._app.secrets.add(tokens["access_token"], tokens["refresh_token"])
        return {"authorization": f"Bearer {self._last_used}"}

    def expire(self) -> None:
        self._refused = self._last_used

    def _stored(self) -> Json:
        tokens = read_json(chatgpt_file(self._app))
        if not {"access_token", "refresh_token", "expires", "client_id", "token_endpoint"} <= tokens.keys():
            raise ConfigError(f"You are not signed in. {_SIGN_IN}")
        return tokens

    def _is_due(self, tokens: Json) -> bool:
        return bool(tokens["access_token"] == self._refused or time.time() > tokens["expires"] - _RENEW_EARLY_SECS)

    async def _renewed(self) -> Json:
        async with _only_one_at_a_time(self._app):
            tokens = self._stored()
            if not self._is_due(tokens):  # another session or process got there first
                return tokens
            fields = {name: tokens[name] for name in ("client_id", "refresh_token")}
            try:
                answer = await post_form(
                    self._app, tokens["token_endpoint"], {"grant_type": "refresh_token", "resource": RESOURCE, **fields}
                )
            except ProviderError as error:
                if error.kind == "fatal":
                    raise ConfigError(f"Your sign-in has ended: {error}. {_SIGN_IN}") from None
                raise
            return save_tokens(self._app, answer, tokens)


@asynccontextmanager
async def _only_one_at_a_time(app: App) -> AsyncIterator[None]:
    with chatgpt_file(app).with_suffix(".lock").open("w") as lock:
        while not try_to_lock(lock):
            await asyncio.sleep(0.05)
        yield
