"""Anthropic's Messages protocol."""

import os

from luxe_core import App, Endpoint, Model, Provider, ReplyBuilder, Request, hookimpl

MESSAGES = "anthropic-messages"


@hookimpl
def luxe_providers() -> list[Provider]:
    given = os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
    origin = given.rstrip("/").removesuffix("/v1")
    services = {"anthropic": Endpoint(MESSAGES, f"{origin}/v1", "$ANTHROPIC_API_KEY")}
    return [Provider(MESSAGES, _complete, services, _list_models)]


async def _complete(request: Request, reply: ReplyBuilder) -> None:
    from .messages import complete

    await complete(request, reply)


async def _list_models(app: App, provider: str, endpoint: Endpoint) -> list[Model]:
    from .listing import list_models

    return await list_models(app, provider, endpoint)
