"""OpenAI's two protocols, Chat Completions and Responses, and the hosted services that speak them."""

from luxe_core import App, Endpoint, Model, Provider, ReplyBuilder, Request, hookimpl

from .services import CHAT, RESPONSES, chat_services, responses_services


@hookimpl
def luxe_start(app: App) -> None:
    app.secrets.hide_variable("AZURE_OPENAI_API_KEY")  # also when a token is used in its place


@hookimpl
def luxe_providers() -> list[Provider]:
    return [
        Provider(CHAT, _complete_chat, chat_services(), _list_models, default=True),
        Provider(RESPONSES, _complete_responses, responses_services(), _list_models),
    ]


async def _complete_chat(request: Request, reply: ReplyBuilder) -> None:
    from . import chat, dialect

    await dialect.complete_and_learn(chat.complete, request, reply)


async def _complete_responses(request: Request, reply: ReplyBuilder) -> None:
    from . import dialect, responses

    await dialect.complete_and_learn(responses.complete, request, reply)


async def _list_models(app: App, provider: str, endpoint: Endpoint) -> list[Model]:
    from .listing import list_models

    return await list_models(app, provider, endpoint)
