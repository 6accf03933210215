"""Google's Gemini protocol."""

import os

from luxe_core import App, Endpoint, Model, Provider, ReplyBuilder, Request, hookimpl

GEMINI = "google-gemini"
_KEY_VARIABLES = ("GEMINI_API_KEY", "GOOGLE_API_KEY")  # in order of preference


@hookimpl
def luxe_start(app: App) -> None:
    # The core hides the variable that is in use. The other may hold a key too.
    for variable in _KEY_VARIABLES:
        app.secrets.hide_variable(variable)


@hookimpl
def luxe_providers() -> list[Provider]:
    origin = os.environ.get("GOOGLE_GEMINI_BASE_URL") or "https://generativelanguage.googleapis.com"
    services = {"google": Endpoint(GEMINI, f"{origin.rstrip('/')}/v1beta", f"${_key_variable()}")}
    return [Provider(GEMINI, _complete, services, _list_models)]


def _key_variable() -> str:
    """The first variable that is set, or else the one that an error should tell the user to set."""
    for variable in _KEY_VARIABLES:
        if os.environ.get(variable):
            return variable
    return _KEY_VARIABLES[0]


async def _complete(request: Request, reply: ReplyBuilder) -> None:
    from .generate import complete

    await complete(request, reply)


async def _list_models(app: App, provider: str, endpoint: Endpoint) -> list[Model]:
    from .listing import list_models

    return await list_models(app, provider, endpoint)
