"""Reaching the Temporal server."""

import asyncio

from temporalio.client import Client
from temporalio.envconfig import ClientConfig

from luxe_core import App, ConfigError, LuxeError, one_line

_CONNECT_SECS = 30


async def connect(app: App, server: str) -> Client:
    """The namespace, TLS and the API key come from the `TEMPORAL_*` variables and the profile that the SDK reads."""
    if not server.rpartition(":")[2].isdecimal() or "/" in server or "@" in server:
        raise ConfigError("--temporal takes HOST:PORT, as in 127.0.0.1:7233.")
    try:
        settings = ClientConfig.load_client_connect_config()
    except (RuntimeError, ValueError, OSError) as error:
        raise ConfigError(f"Temporal's settings cannot be read: {one_line(str(error), 300)}") from None
    app.secrets.add(settings.get("api_key") or "")
    settings["target_host"] = server
    try:
        async with asyncio.timeout(_CONNECT_SECS):
            return await Client.connect(**settings)
    except (RuntimeError, ValueError, TimeoutError) as error:
        cause = one_line(str(error), 300) or "it did not answer"
        raise LuxeError(f"Temporal cannot be reached at {server}: {cause}.") from None
