"""Anthropic's Messages protocol."""

import os

from luxe_core import App, Endpoint, Model, Provider, ReplyBuilder, Request, hookimpl

MESSAGES = "anthropic-messages"


@hookimpl
def luxe_start(app: App) -> None:
    app.secrets.hide_variable("ANTHROPIC_API_KEY")  # also when a token is used in its place


@hookimpl
def luxe_providers() -> list[Provider]:
    services = {
        "anthropic": _anthropic(),
        "minimax": Endpoint(MESSAGES, "https://api.minimax.io/anthropic/v1", "$MINIMAX_API_KEY"),
    }
    return [Provider(MESSAGES, _complete, services, _list_models)]


def _anthropic() -> Endpoint:
    """A token is for a gateway, so it comes before a key, which is most often Anthropic's own."""
    given = os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
    url = given.rstrip("/").removesuffix("/v1") + "/v1"
    if os.environ.get("ANTHROPIC_AUTH_TOKEN"):
        return Endpoint(MESSAGES, url, "$ANTHROPIC_AUTH_TOKEN", options={"key_header": "authorization"})
    return Endpoint(MESSAGES, url, "$ANTHROPIC_API_KEY")


async def _complete(request: Request, reply: ReplyBuilder) -> None:
    from .messages import complete

    await complete(request, reply)


async def _list_models(app: App, provider: str, endpoint: Endpoint) -> list[Model]:
    from .listing import list_models

    return await list_models(app, provider, endpoint)
