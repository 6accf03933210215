"""Every model that can be used now, gathered from each service's own list."""

import asyncio
import re

from attrs import evolve

from luxe_core import App, Endpoint, LuxeError, Model, ProviderError, explain, in_thread

from .addresses import USUAL_ORIGINS, is_usual_address
from .facts import fill_gaps
from .prices import look_up
from .servers import UNUSABLE_ANSWER, identify_server
from .services import service_of


async def available(app: App) -> list[Model]:
    providers = [
        provider
        for provider, endpoint in app.models.endpoints.items()
        if endpoint.api in app.providers and app.models.has_key(endpoint)
    ]
    # The embedded engine's models come last, since they may need a download.
    providers.sort(key=lambda provider: (provider == "local", provider))
    groups = await asyncio.gather(*(_models_of(app, provider) for provider in providers))
    return [model for group in groups for model in group]


async def _models_of(app: App, provider: str) -> list[Model]:
    """One provider's models. Those that the user has named are listed even if the service cannot be asked."""
    models = {name: app.models.find(name) for name in _names_in_use(app, provider)}
    try:
        reported = await _ask_for_list(app, provider, await app.models.unlock(provider))
    except (LuxeError, *UNUSABLE_ANSWER) as error:
        reported = []
        if models or not _is_simply_not_running(provider, error):
            app.warn(f"Cannot list the models of {provider}: {explain(error).removeprefix(f'{provider}: ')}")
    for model in reported:
        configured = app.models.find(model.name)
        filled = fill_gaps(configured, model)
        models[model.name] = evolve(
            filled, note=model.note, is_local=model.is_local, needs_download=model.needs_download
        )
    described = await in_thread(lambda: [_with_published_facts(models[name]) for name in sorted(models)])
    return sorted(described, key=_newest_and_strongest_first)


def _newest_and_strongest_first(model: Model) -> tuple[bool, float, float]:
    """Models that the table knows come first. Among them, the version in the name decides, and then the price."""
    if model.default_thinking is None:
        return True, 0, 0
    version = re.search(r"(?<![\d.])(\d)(?:[-.](\d))?(?!\d)", model.id)
    number = float(f"{version[1]}.{version[2] or 0}") if version else 0
    return False, -number, -(model.cost.input if model.cost else 0)


def _names_in_use(app: App, provider: str) -> list[str]:
    remembered_name, _thinking = app.models.remembered()
    names = (*app.models.listed, app.models.default, remembered_name)
    return [name for name in names if name and name.startswith(f"{provider}/")]


def _is_simply_not_running(provider: str, error: Exception) -> bool:
    """Most people run none of the usual local servers, so that is worth no warning."""
    return provider in USUAL_ORIGINS and isinstance(error, ProviderError) and error.kind == "unreachable"


async def _ask_for_list(app: App, provider: str, endpoint: Endpoint) -> list[Model]:
    if server := await identify_server(app, provider, endpoint):
        windows = await server.windows()
        return [
            Model(provider, name, endpoint, window, note="local", is_local=True) for name, window in windows.items()
        ]
    if is_usual_address(provider, endpoint):  # something else has that port, such as a web application on 8080
        return []
    list_models = app.providers[endpoint.api].models
    return await list_models(app, provider, endpoint) if list_models else []


def _with_published_facts(model: Model) -> Model:
    is_complete = model.context_window and model.cost
    service = service_of(model)
    if is_complete or not service or model.is_local:
        return model
    return fill_gaps(model, look_up(model, service))
