"""Ollama, LM Studio and llama.cpp: telling which one is at an address, and learning its models' real windows."""

from contextlib import suppress

from luxe_core import App, Endpoint, ProviderError

from ..addresses import USUAL_ORIGINS
from ..services import service_at
from .base import UNUSABLE_ANSWER, Server
from .llamacpp import LlamaCpp
from .lmstudio import LmStudio, OlderLmStudio
from .ollama import Ollama

__all__ = ["UNUSABLE_ANSWER", "LlamaCpp", "Ollama", "identify_server"]

# llama.cpp has at times imitated Ollama's list of models, so it is tried first.
_KINDS = (LlamaCpp, Ollama, LmStudio, OlderLmStudio)


async def identify_server(app: App, provider: str, endpoint: Endpoint) -> Server | None:
    """The server behind an endpoint, if it is of one of these kinds.

    Raises `ProviderError` if the provider is `ollama`, `lmstudio` or `llamacpp`, and nothing is listening.
    """
    if not endpoint.base_url or service_at(endpoint.base_url):
        return None
    for kind in _KINDS:
        server = kind(app, provider, endpoint)
        try:
            await server.probe()
        except ProviderError as error:
            if error.kind == "unreachable" and provider in USUAL_ORIGINS:
                raise ProviderError(f"{provider}: {error}", error.kind) from error
            if error.kind in ("unreachable", "passing"):  # the other probes would fare no better
                return None
            continue
        with suppress(*UNUSABLE_ANSWER):
            if server.is_this_kind():
                return server
    return None
