"""Asking a service for its own list of models."""

import re

from luxe_core import App, Endpoint, Json, Model, Price

from .dialect import Dialect

_WINDOW_FIELDS = (
    "context_length",  # OpenRouter and Together
    "context_window",  # Groq
    "max_context_length",  # Mistral
    "max_model_len",  # vLLM
)
_NOT_CHAT_TYPES = ("image", "audio", "video")
_NOT_CHAT_NAMES = r"embed|rerank|moderation|whisper|transcribe|\btts\b|realtime|dall-e|gpt-image|\bsora\b"


async def list_models(app: App, provider: str, endpoint: Endpoint) -> list[Model]:
    """The models that can chat, with their windows and prices where the list gives them."""
    dialect = Dialect.from_options(endpoint.options, provider)
    if not dialect.lists_models:
        return []
    url, headers = endpoint.url("/models"), dialect.headers(endpoint)
    if endpoint.auth:
        headers |= await app.models.credentials(endpoint).headers(endpoint, url, b"")
    listing = await app.http.json(url, headers)
    if endpoint.auth and "models" in listing:  # a ChatGPT plan
        shown = [entry for entry in listing["models"] if entry.get("visibility") == "list"]
        return [Model(provider, entry["slug"], endpoint, _window(entry)) for entry in shown]
    # Together sends a bare list.
    entries = listing if isinstance(listing, list) else listing.get("data") or []
    return [
        Model(provider, entry["id"], endpoint, _window(entry), _output_limit(entry), _price(entry))
        for entry in entries
        if _can_chat(entry)
    ]


def _can_chat(entry: Json) -> bool:
    return entry.get("type") not in _NOT_CHAT_TYPES and not re.search(_NOT_CHAT_NAMES, entry["id"])


def _window(entry: Json) -> int | None:
    return next((entry[field] for field in _WINDOW_FIELDS if entry.get(field)), None)


def _output_limit(entry: Json) -> int | None:
    """As Groq and OpenRouter list it. One that leaves no room for a prompt is only the window again."""
    limit = entry.get("max_completion_tokens") or (entry.get("top_provider") or {}).get("max_completion_tokens")
    window = _window(entry)
    return int(limit) if limit and window and limit <= window // 2 else None


def _price(entry: Json) -> Price | None:
    """The price in an entry of OpenRouter's list, which gives dollars per token as strings."""
    try:
        pricing = entry["pricing"]
        price = Price(
            input=_per_million(pricing["prompt"]),
            output=_per_million(pricing["completion"]),
            cache_read=_optional_rate(pricing, "input_cache_read"),
            cache_write=_optional_rate(pricing, "input_cache_write"),
        )
    except (KeyError, TypeError, ValueError):
        return None
    varies = price.input < 0  # a router, which picks another model for each request
    return None if varies else price


def _per_million(dollars_per_token: str) -> float:
    return float(dollars_per_token) * 1e6


def _optional_rate(pricing: Json, field: str) -> float | None:
    rate = pricing.get(field)
    return None if rate in (None, "") else _per_million(rate)
