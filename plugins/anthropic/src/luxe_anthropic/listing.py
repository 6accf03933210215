"""Asking a service for its own list of models."""

from urllib.parse import urlencode

from luxe_core import App, Endpoint, Json, Model

from .messages import headers_for

_LARGEST_PAGE = 1000


async def list_models(app: App, provider: str, endpoint: Endpoint) -> list[Model]:
    if not endpoint.options.get("lists_models", True):
        return []
    models: list[Model] = []
    query: Json = {"limit": _LARGEST_PAGE}
    while True:
        page = await app.http.json(endpoint.url(f"/models?{urlencode(query)}"), headers_for(endpoint))
        for entry in page.get("data") or ():
            # A limit of 0 means that the service does not say.
            window = entry.get("max_input_tokens") or None
            max_tokens = entry.get("max_tokens") or None
            models.append(Model(provider, entry["id"], endpoint, window, max_tokens))
        is_same_page_again = page.get("last_id") == query.get("after_id")
        if not page.get("has_more") or is_same_page_again:
            return models
        query["after_id"] = page["last_id"]
