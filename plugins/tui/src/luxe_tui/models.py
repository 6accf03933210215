"""The model picker."""

from __future__ import annotations

from typing import TYPE_CHECKING

from luxe_core import App, Catalog, Model, read_json, write_json

from .figures import short
from .menu import Item, Menu
from .panel import Pending

if TYPE_CHECKING:
    from .app import LuxeApp

_HINT = "Type to filter, or any PROVIDER/ID"


def _model_item(model: Model) -> Item:
    window = f"{short(model.context_window)} context" if model.context_window else ""
    price = f"${model.cost.input:g} in, ${model.cost.output:g} out" if model.cost else ""
    return Item(model.name, " · ".join(filter(None, (window, price, model.note))))


def _items(app: App, found: list[Model]) -> list[Item]:
    """Models, then the keys that can be set, which have no `/` in their value."""
    listed = {name: Item(name) for name in filter(None, (app.models.default, *app.models.listed))}
    keyless = [
        Item(f"Add a key for {name}", f"or set {endpoint.api_key[1:]}", name)
        for name, endpoint in app.models.endpoints.items()
        if not app.models.has_key(endpoint)
    ]
    stored = [
        Item(f"Replace the key for {name}", "", name)
        for name, endpoint in app.models.endpoints.items()
        if endpoint.api_key[:1] not in ("", "$", "!")
    ]
    return [*(listed | {model.name: _model_item(model) for model in found}).values(), *keyless, *stored]


def _typed_model(text: str) -> Item | None:
    return Item(text, "use this id") if all(text.partition("/")) and " " not in text else None


async def _choose(ui: LuxeApp) -> str | None:
    """What is known at once is listed at once; the services' own lists join it when they have answered."""
    app, pending, catalog = ui.luxe, Pending[str](), ui.luxe.service(Catalog)
    current, hint = ui.conversation.session.selection.name, "Looking for models…" if catalog else _HINT
    menu = Menu(ui.palette.console, pending.give, _items(app, []), current=current, hint=hint, typed_item=_typed_model)

    async def look(catalog: Catalog) -> None:
        menu.fill(_items(app, await catalog.available()), _HINT)

    looking = [ui.start(look(catalog))] if catalog else []
    try:
        return await ui.panel.run("Model", menu, pending)
    finally:
        for task in looking:
            task.cancel()


async def _add_key(ui: LuxeApp, provider: str) -> bool:
    models, pending = ui.luxe.models, Pending[str]()

    def save(key: str) -> Item | None:
        return Item("Save it", f"in {models.path}, for your eyes only", key) if key else None

    menu = Menu(ui.palette.console, pending.give, (), hint="Paste the key", typed_item=save, secret=True)
    if key := await ui.panel.run(f"Key for {provider}", menu, pending):
        data = read_json(models.path)
        data.setdefault("providers", {}).setdefault(provider, {})["api_key"] = key
        write_json(models.path, data, private=True)
        models.reload()
    return bool(key)


async def pick_model(ui: LuxeApp, name: str | None = None) -> bool:
    """Switch to the model with this name, or to one that the user picks. False if they pick none."""
    models = ui.luxe.models
    while not name:
        if not (chosen := await _choose(ui)):
            return False
        if "/" in chosen:
            name = chosen
        else:
            await _add_key(ui, chosen)
    model = models.find(name)
    if not models.has_key(model.endpoint) and not await _add_key(ui, model.provider):
        return False
    ui.conversation.choose(model=name)
    return True
