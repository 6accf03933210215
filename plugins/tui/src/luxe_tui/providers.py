"""Adding a service's key, or a server, to the user's models.json."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from luxe_core import App, Json, LuxeError, read_json, write_json

from .menu import Item, Menu
from .panel import Pending

if TYPE_CHECKING:
    from .app import LuxeApp


async def _ask_for_text(
    ui: LuxeApp, title: str, hint: str, as_item: Callable[[str], Item | None], *, secret: bool = False
) -> str | None:
    pending = Pending[str]()
    menu = Menu(ui.palette.console, pending.give, (), hint=hint, typed_item=as_item, secret=secret)
    return await ui.panel.run(title, menu, pending)


async def _ask_for_key(ui: LuxeApp, provider: str, *, optional: bool = False) -> str | None:
    def as_item(key: str) -> Item | None:
        if key:
            return Item("Save it", f"in {ui.luxe.models.path}, for your eyes only", key)
        return Item("It needs no key", value="") if optional else None

    return await _ask_for_text(ui, f"Key for {provider}", "Paste the key", as_item, secret=True)


async def add_key(ui: LuxeApp, provider: str) -> bool:
    key = await _ask_for_key(ui, provider)
    if key:
        _save_provider(ui.luxe, provider, {"api_key": key})
    return bool(key)


def _address_item(address: str) -> Item | None:
    return Item(f"Add the server at {address}", value=address) if address else None


async def add_server(ui: LuxeApp, address: str) -> None:
    if not address:
        hint = "An OpenAI-compatible server, like http://127.0.0.1:8000/v1"
        address = await _ask_for_text(ui, "Address", hint, _address_item) or ""
    if not address:
        return
    url = _base_url(address)
    provider = _name_for(ui.luxe, url)
    key = await _ask_for_key(ui, provider, optional=True)
    if key is not None:
        _save_provider(ui.luxe, provider, {"base_url": url, "api_key": key} if key else {"base_url": url})
        ui.conversation.tell(f'Added {url} to {ui.luxe.models.path}, as "{provider}".')


def _base_url(address: str) -> str:
    """People give a bare host and port, or the whole address of a request."""
    url = address if "://" in address else f"http://{address}"
    url = url.rstrip("/").removesuffix("/chat/completions")
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in url
    except ValueError:
        is_address = False
    if not is_address:
        raise LuxeError(f'"{address}" is not an address like http://127.0.0.1:8000/v1.')
    return url if parts.path else f"{url}/v1"


def _name_for(app: App, url: str) -> str:
    """A provider's name that is free, or that already stands for this address."""
    endpoints = app.models.endpoints
    name, number = "server", 1
    while name in endpoints and endpoints[name].base_url != url:
        number += 1
        name = f"server{number}"
    return name


def _save_provider(app: App, provider: str, values: Json) -> None:
    data = read_json(app.models.path)
    data.setdefault("providers", {}).setdefault(provider, {}).update(values)
    write_json(app.models.path, data, private=True)
    app.models.reload()
