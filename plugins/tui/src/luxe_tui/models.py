"""The model picker."""

from __future__ import annotations

from difflib import get_close_matches
from typing import TYPE_CHECKING

from luxe_core import App, Catalog, Model

from .figures import short
from .menu import Item, Menu
from .panel import Pending
from .providers import add_key, add_server

if TYPE_CHECKING:
    from .app import LuxeApp

_HINT = "Type to filter, or any PROVIDER/ID"
# An item's value is a model's name, or one of these followed by a provider or an address.
_ADD_KEY, _ADD_SERVER = "key ", "server "
# People look for a model by its own name, not its maker's. The first few services are offered before the rest.
_KNOWN_FOR = {
    "anthropic": "Claude Opus Sonnet Haiku",
    "openai": "GPT ChatGPT Codex",
    "google": "Gemini",
    "openrouter": "Claude GPT Gemini Qwen Kimi GLM Llama",
    "xai": "Grok",
    "mistral": "Devstral Codestral",
}
_OFFERED_FIRST = 4


async def pick_model(ui: LuxeApp, name: str = "") -> bool:
    """Switch to the model with this name, or to one that the user picks. False if they pick none."""
    models = ui.luxe.models
    chosen = await _confirmed(ui, name) if name else await _choose_model(ui)
    if not chosen:
        return False
    model = models.find(chosen)
    if not models.has_key(model.endpoint) and not await add_key(ui, model.provider):
        return False
    ui.conversation.choose(model=chosen)
    return True


async def _confirmed(ui: LuxeApp, name: str) -> str | None:
    """A name that its service does not list is most likely a slip, though it may be an alias."""
    app = ui.luxe
    provider, catalog = app.models.find(name).provider, app.service(Catalog)
    if not catalog or name in (app.models.default, *app.models.listed):
        return name
    ui.status.flash(f"Asking {provider} for its models…")
    offered = [model.name for model in await catalog.available() if model.provider == provider]
    ui.status.flash("")
    if not offered or name in offered:
        return name
    nearest = [Item(one) for one in get_close_matches(name, offered, n=5, cutoff=0)]
    return await ui.choose(f"{provider} does not list {name}", [*nearest, Item(f"Use {name} anyway", value=name)])


async def _choose_model(ui: LuxeApp) -> str | None:
    """The list comes back after a key or a server is added, with its models in it."""
    while chosen := await _show_list(ui):
        if chosen.startswith(_ADD_KEY):
            await add_key(ui, chosen.removeprefix(_ADD_KEY))
        elif chosen.startswith(_ADD_SERVER):
            await add_server(ui, chosen.removeprefix(_ADD_SERVER))
        else:
            return chosen
    return None


async def _show_list(ui: LuxeApp) -> str | None:
    """What is known at once is listed at once; the services' own lists join it when they have answered."""
    app, pending, catalog = ui.luxe, Pending[str](), ui.luxe.service(Catalog)
    current = ui.conversation.session.selection.name
    hint = "Looking for models…" if catalog else _HINT
    menu = Menu(ui.palette.console, pending.give, _items(app, []), current=current, hint=hint, typed_item=_typed_item)

    async def look() -> None:
        if catalog:
            menu.fill(_items(app, await catalog.available()), _HINT)

    looking = ui.start(look())
    try:
        return await ui.panel.run("Model", menu, pending)
    finally:
        looking.cancel()


def _items(app: App, found: list[Model]) -> list[Item]:
    """What can be used now, then the usual ways to get a model, then downloads, then the rarer services."""
    ready = {name: Item(name) for name in (app.models.default, *app.models.listed) if name}
    ready |= {model.name: _model_item(model) for model in found if not model.needs_download}
    downloads = [_model_item(model) for model in found if model.needs_download and model.name not in ready]
    keys = _key_items(app)
    server = Item("Add a server by its address", "llama.cpp, vLLM, a gateway…", _ADD_SERVER, "url http custom local")
    return [*ready.values(), *keys[:_OFFERED_FIRST], server, *downloads, *keys[_OFFERED_FIRST:]]


def _model_item(model: Model) -> Item:
    window = f"{short(model.context_window)} context" if model.context_window else ""
    price = f"${model.cost.input:g} in, ${model.cost.output:g} out" if model.cost else ""
    return Item(model.name, " · ".join(fact for fact in (window, price, model.note) if fact))


def _key_items(app: App) -> list[Item]:
    endpoints = app.models.endpoints
    missing, stored = [], []
    for name in dict.fromkeys([*_KNOWN_FOR, *endpoints]):
        if name not in endpoints:
            continue
        key, known_for = endpoints[name].api_key, _KNOWN_FOR.get(name, "")
        if not app.models.has_key(endpoints[name]):
            missing.append(Item(f"Add a key for {name}", f"or set {key.removeprefix('$')}", _ADD_KEY + name, known_for))
        elif key and not key.startswith(("$", "!")):
            stored.append(Item(f"Replace the key for {name}", "", _ADD_KEY + name))
    return missing + stored


def _typed_item(text: str) -> Item | None:
    if " " in text:
        return None
    if "://" in text:
        return Item(f"Add the server at {text}", value=_ADD_SERVER + text)
    provider, _, model_id = text.partition("/")
    return Item(text, "use this id") if provider and model_id else None
