"""Ollama, LM Studio and llama.cpp: telling which one is at an address, and learning its models' real windows."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from luxe_core import App, Endpoint, ProviderError

from ..addresses import QUICK_ANSWER_SECS, USUAL_ORIGINS, ask
from ..services import service_at

if TYPE_CHECKING:
    from .base import Server

# What reading an answer may raise. Whatever listens at an address may answer with anything.
UNUSABLE_ANSWER = (ProviderError, LookupError, TypeError, ValueError, AttributeError)
# One path for each kind. llama.cpp has at times imitated Ollama's list of models, so its own comes first.
_PROBE_PATHS = ("/props", "/api/tags", "/api/v1/models", "/api/v0/models")


async def identify_server(app: App, provider: str, endpoint: Endpoint) -> Server | None:
    """The server behind an endpoint, if it is of one of these kinds.

    Raises `ProviderError` if the provider is `ollama`, `lmstudio` or `llamacpp`, and nothing is listening.
    """
    if not endpoint.base_url or endpoint.auth or service_at(endpoint.base_url):
        return None
    for path in _PROBE_PATHS:
        try:
            answer = await ask(app, endpoint, path, None, QUICK_ANSWER_SECS)
        except ProviderError as error:
            if error.kind == "unreachable" and provider in USUAL_ORIGINS:
                raise ProviderError(f"{provider}: {error}", error.kind) from error
            if error.kind in ("unreachable", "passing"):  # the other probes would fare no better
                return None
            continue
        server = _kind_probed_at(path)(app, provider, endpoint, answer)
        with suppress(*UNUSABLE_ANSWER):
            if server.is_this_kind():
                return server
    return None


def _kind_probed_at(path: str) -> type[Server]:
    from .llamacpp import LlamaCpp
    from .lmstudio import LmStudio, OlderLmStudio
    from .ollama import Ollama

    kinds: list[type[Server]] = [LlamaCpp, Ollama, LmStudio, OlderLmStudio]
    return kinds[_PROBE_PATHS.index(path)]
