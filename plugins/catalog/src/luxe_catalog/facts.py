"""Filling in what models.json leaves unknown about a model: its window, its output limit and its price."""

from contextlib import suppress

from attrs import evolve

from luxe_core import App, Model, ProviderError, in_thread

from .addresses import QUICK_ANSWER_SECS, ask, has_own_servers_address, may_be_own_server
from .services import service_of


async def describe(app: App, model: Model) -> Model:
    """The model with its gaps filled in.

    If models.json gives the window, a hosted service is asked nothing. If the service is unknown, the price library
    is not imported.
    """
    needs_window = not model.context_window
    if needs_window:
        from .servers import identify_server

        if server := await identify_server(app, model.provider, model.endpoint):
            return evolve(model, context_window=await server.open(model.id), is_local=True)
    elif model.is_local or await _is_on_own_server(app, model):
        return evolve(model, is_local=True)
    elif model.cost:
        return model
    if service := service_of(model):
        return fill_gaps(model, await _published_facts(app, model, service, needs_window))
    if needs_window:
        return fill_gaps(model, await _entry_in_own_list(app, model))
    return model


async def _is_on_own_server(app: App, model: Model) -> bool:
    """This delays every start, so it asks once at most. Only llama.cpp is often found at an address of any kind."""
    if has_own_servers_address(model):
        return True
    if not may_be_own_server(model):
        return False
    try:
        return "default_generation_settings" in await ask(app, model.endpoint, "/props", None, QUICK_ANSWER_SECS)
    except (ProviderError, TypeError):  # if it is down, the first request will fail too, and say why
        return False


def fill_gaps(model: Model, facts: Model) -> Model:
    """`model`, with each thing that it leaves unknown taken from `facts`."""
    return evolve(
        model,
        context_window=model.context_window or facts.context_window,
        max_tokens=model.max_tokens or facts.max_tokens,
        cost=model.cost or facts.cost,
    )


async def _entry_in_own_list(app: App, model: Model) -> Model:
    """The model as its service lists it, or unchanged if the service does not."""
    from .servers import UNUSABLE_ANSWER

    list_models = app.providers[model.endpoint.api].models
    if list_models:
        with suppress(*UNUSABLE_ANSWER):
            for listed in await list_models(app, model.provider, model.endpoint):
                if listed.id == model.id:
                    return listed
    return model


async def _published_facts(app: App, model: Model, service: str, needs_window: bool) -> Model:
    """What the price library says of a hosted model, and failing that, the service's own list."""
    from .daily_cache import DailyCache
    from .prices import look_up

    blank = Model(model.provider, model.id, model.endpoint)
    cache = DailyCache(app)
    key = f"{service} {model.endpoint.base_url} {model.id} {needs_window}"
    if cached := cache.get(key, blank):
        return cached
    facts = await in_thread(lambda: look_up(blank, service))
    is_complete = facts.context_window and facts.cost
    if needs_window and not is_complete:
        facts = fill_gaps(facts, await _entry_in_own_list(app, blank))
    # If the window is still missing, the list could not be had, so it is asked for again next time.
    if facts.context_window or not needs_window:
        cache.put(key, facts)
    return facts
