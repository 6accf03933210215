"""Asking a service for its own list of models."""

from urllib.parse import urlencode

from luxe_core import App, Endpoint, Json, Model

from .generate import headers_for

_LARGEST_PAGE = 1000


async def list_models(app: App, provider: str, endpoint: Endpoint) -> list[Model]:
    """The models that can chat, with their limits."""
    if not endpoint.options.get("lists_models", True):
        return []
    models: list[Model] = []
    query: Json = {"pageSize": _LARGEST_PAGE}
    while True:
        page = await app.http.json(endpoint.url(f"/models?{urlencode(query)}"), headers_for(endpoint))
        for entry in page.get("models", ()):
            if "generateContent" in entry.get("supportedGenerationMethods", ()):
                window = entry.get("inputTokenLimit") or None
                max_tokens = entry.get("outputTokenLimit") or None
                models.append(Model(provider, entry["name"].removeprefix("models/"), endpoint, window, max_tokens))
        next_page = page.get("nextPageToken")
        if not next_page or next_page == query.get("pageToken"):
            return models
        query["pageToken"] = next_page
