"""Where Ollama, LM Studio and llama.cpp listen unless they are told otherwise."""

import os
from collections.abc import Iterator
from typing import Any

from luxe_core import App, Endpoint, Json, Model

QUICK_ANSWER_SECS = 3
USUAL_ORIGINS = {
    "ollama": "http://127.0.0.1:11434",
    "lmstudio": "http://127.0.0.1:1234",
    "llamacpp": "http://127.0.0.1:8080",
}
_KEY_VARIABLES = {"lmstudio": "LM_API_TOKEN", "llamacpp": "LLAMA_API_KEY"}


def usual_endpoints() -> Iterator[tuple[str, Endpoint]]:
    """A provider for each of the three servers. None of them is contacted here."""
    origins = {} if os.environ.get("LUXE_NO_DISCOVERY") else dict(USUAL_ORIGINS)
    if ollama_host := os.environ.get("OLLAMA_HOST"):
        origins["ollama"] = _ollama_origin(ollama_host)
    for name, origin in origins.items():
        options = {"reasoning_field": "reasoning"} if name == "ollama" else {}
        yield name, Endpoint(base_url=f"{origin}/v1", api_key=_optional_key(name), options=options)


def is_usual_address(provider: str, endpoint: Endpoint) -> bool:
    """Whether this endpoint is only Luxe's guess at where such a server would be."""
    return provider in USUAL_ORIGINS and endpoint.base_url == f"{USUAL_ORIGINS[provider]}/v1"


def may_be_own_server(model: Model) -> bool:
    """Whether it is worth asking what kind of server a model is on. No hosted service is reached over plain HTTP."""
    return model.provider in USUAL_ORIGINS or model.endpoint.base_url.startswith("http://")


def has_own_servers_address(model: Model) -> bool:
    """Whether a model's provider has the name of one of the three servers, or Ollama's or LM Studio's port."""
    origin = model.endpoint.base_url.removesuffix("/v1")
    return model.provider in USUAL_ORIGINS or origin.endswith((":11434", ":1234"))


async def ask(app: App, endpoint: Endpoint, path: str, body: Json | None, timeout: float) -> Any:
    """Ask a server's own API, whose paths lie beside /v1."""
    headers = endpoint.all_headers({"authorization": f"Bearer {endpoint.api_key}"} if endpoint.api_key else {})
    return await app.http.json(endpoint.base_url.removesuffix("/v1") + path, headers, body, timeout)


def _optional_key(name: str) -> str:
    variable = _KEY_VARIABLES.get(name)
    return f"${variable}" if variable and os.environ.get(variable) else ""


def _ollama_origin(ollama_host: str) -> str:
    """Read OLLAMA_HOST as Ollama does: the scheme, the host and the port are each optional."""
    scheme, _, address = ollama_host.strip().strip("\"'").rstrip("/").rpartition("://")
    after_ipv6_host = address.rpartition("]")[2]
    if not scheme and ":" not in after_ipv6_host:
        address += ":11434"
    # A server that listens on every interface is reached on loopback.
    address = address.removeprefix("0.0.0.0").removeprefix("[::]")
    if not address or address.startswith(":"):
        address = f"127.0.0.1{address}"
    return f"{scheme or 'http'}://{address}"
