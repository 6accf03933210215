"""Runs a model on this machine, with no key and no server to set up."""

from collections.abc import Iterator

import click
from attrs import evolve

from luxe_core import App, ConfigError, Endpoint, Model, Provider, ReplyBuilder, Request, Session, hookimpl

_CHAT = "openai-completions"


def _chat_provider(app: App) -> Provider:
    if _CHAT not in app.providers:
        raise ConfigError("Local models need the openai plugin, which speaks their protocol.")
    return app.providers[_CHAT]


def _is_users_own_server(endpoint: Endpoint) -> bool:
    """People also name a server of their own "local" in models.json. It then has an address."""
    return bool(endpoint.base_url)


async def _prepare(session: Session, model: Model) -> Model:
    _chat_provider(session.app)  # if it is missing, say so before anything is downloaded
    if _is_users_own_server(model.endpoint):
        return evolve(model, endpoint=evolve(model.endpoint, api=_CHAT))
    from .engine import Engine

    server = await session.app.shared(Engine).prepare(session, model)
    return evolve(model, context_window=server.window, is_local=True)


async def _complete(request: Request, reply: ReplyBuilder) -> None:
    from .engine import Engine

    app = request.session.app
    async with app.shared(Engine).reserve(request.session, request.model) as endpoint:
        served_model = evolve(request.model, endpoint=endpoint)
        await _chat_provider(app).complete(evolve(request, model=served_model), reply)


async def _list_models(app: App, provider: str, endpoint: Endpoint) -> list[Model]:
    if _is_users_own_server(endpoint) and (list_models := _chat_provider(app).models):
        return await list_models(app, provider, endpoint)
    from .offers import models_on_offer

    return models_on_offer(app, provider, endpoint)


@hookimpl
def luxe_providers() -> Iterator[Provider]:
    yield Provider("local", _complete, {"local": Endpoint("local")}, _list_models, _prepare)


@hookimpl
def luxe_commands() -> Iterator[click.Command]:
    from .cli import local

    yield local
