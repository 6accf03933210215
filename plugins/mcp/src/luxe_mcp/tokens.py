"""Where sign-ins are kept: one file in the credentials folder, which only its owner can read."""

import fcntl
import os
import re
import time
from pathlib import Path

from luxe_core import App, ConfigError, Json, read_json, write_json

_VERSION = 1
_SECRET = r'"(?:access_token|refresh_token|id_token|client_secret)":\s*"([^"]+)"'


def _file(app: App) -> Path:
    return app.credentials_dir / "mcp.json"


def _read(app: App) -> Json:
    """The entries that have not expired, by key. Their secrets are masked from now on."""
    stored = read_json(_file(app))
    if stored and stored.get("version") != _VERSION:
        raise ConfigError(f"{_file(app)} was written by a later Luxe. Upgrade, or delete it and sign in again.")
    entries: Json = stored.get("entries", {})
    for entry in entries.values():
        app.secrets.add(*re.findall(_SECRET, entry["value"]))
    return {key: entry for key, entry in entries.items() if not entry["expires"] or entry["expires"] > time.time()}


def mask_stored_tokens(app: App) -> None:
    try:
        _read(app)
    except ConfigError as error:
        app.warn(str(error))


class TokenStore:
    """The SDK's `OAuthStore`. A refresh token may work only once, so processes that share it take turns."""

    def __init__(self, app: App) -> None:
        self._app = app

    async def get(self, key: object, /) -> str | None:
        value: str | None = _read(self._app).get(str(key), {}).get("value")
        return value

    async def compare_and_set(self, key: object, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        self._app.secrets.add(*re.findall(_SECRET, value or ""))
        self._app.credentials_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = os.open(self._app.credentials_dir, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)  # held for one small write
            entries = _read(self._app)
            if entries.pop(str(key), {}).get("value") != expected:
                return False
            if value is not None:
                entries[str(key)] = {"value": value, "expires": ttl and time.time() + ttl}
            write_json(_file(self._app), {"version": _VERSION, "entries": entries}, private=True)
            return True
        finally:
            os.close(folder)
