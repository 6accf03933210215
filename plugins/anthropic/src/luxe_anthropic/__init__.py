"""Anthropic's Messages protocol."""

import os

from luxe_core import App, Endpoint, Model, Provider, ReplyBuilder, Request, hookimpl

MESSAGES = "anthropic-messages"


@hookimpl
def luxe_start(app: App) -> None:
    app.secrets.hide_variable("ANTHROPIC_AUTH_TOKEN")


@hookimpl
def luxe_providers() -> list[Provider]:
    services = {
        "anthropic": _anthropic(),
        "minimax": Endpoint(MESSAGES, "https://api.minimax.io/anthropic/v1", "$MINIMAX_API_KEY"),
    }
    return [Provider(MESSAGES, _complete, services, _list_models)]


def _anthropic() -> Endpoint:
    """A token and a key go together, as in Anthropic's library, unless the token is plainly for some other gateway."""
    gateway, token, key = (os.environ.get(f"ANTHROPIC_{name}") for name in ("BASE_URL", "AUTH_TOKEN", "API_KEY"))
    url = (gateway or "https://api.anthropic.com").rstrip("/").removesuffix("/v1") + "/v1"
    if not token or (key and not gateway):
        return Endpoint(MESSAGES, url, "$ANTHROPIC_API_KEY")
    return Endpoint(MESSAGES, url, "$ANTHROPIC_API_KEY" if key else "", {"authorization": f"Bearer {token.strip()}"})


async def _complete(request: Request, reply: ReplyBuilder) -> None:
    from .messages import complete

    await complete(request, reply)


async def _list_models(app: App, provider: str, endpoint: Endpoint) -> list[Model]:
    from .listing import list_models

    return await list_models(app, provider, endpoint)
