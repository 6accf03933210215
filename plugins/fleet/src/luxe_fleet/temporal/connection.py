"""Reaching the Temporal server."""

import asyncio
import re

from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.runtime import Runtime, TelemetryConfig

from luxe_core import App, ConfigError, LuxeError, one_line

_CONNECT_SECS = 30
_CAUSES = {
    r"InvalidCertificate\((\w+)": r"its certificate is not accepted (\1). See TEMPORAL_TLS_SERVER_CA_CERT_PATH",
    r"Connection refused": "the connection was refused",
    r'"transport error"': "it closed the connection. It may want TLS (TEMPORAL_TLS), or a client certificate",
}


async def connect(app: App, server: str, *, is_worker: bool = False) -> Client:
    """The namespace, TLS and the API key come from the `TEMPORAL_*` variables and the profile that the SDK reads."""
    if not server.rpartition(":")[2].isdecimal() or "/" in server or "@" in server:
        raise ConfigError("--temporal takes HOST:PORT, as in 127.0.0.1:7233.")
    try:
        settings = ClientConfig.load_client_connect_config()
    except (RuntimeError, ValueError, OSError) as error:
        raise ConfigError(f"Temporal's settings cannot be read: {one_line(str(error), 300)}") from None
    app.secrets.add(settings.get("api_key") or "")
    settings["target_host"] = server
    # The SDK logs each failed call, which belongs in a worker's log but not in a person's table.
    runtime = None if is_worker else Runtime(telemetry=TelemetryConfig(logging=None))
    try:
        async with asyncio.timeout(_CONNECT_SECS):
            return await Client.connect(**settings, runtime=runtime)
    except (RuntimeError, ValueError, TimeoutError) as error:
        raise LuxeError(f"Temporal cannot be reached at {server}: {_cause(error)}.") from None


def _cause(error: Exception) -> str:
    """The SDK's message is a Rust value, nested many times over."""
    for pattern, words in _CAUSES.items():
        if match := re.search(pattern, str(error)):
            return match.expand(words)
    return one_line(str(error), 300) or "it did not answer"
