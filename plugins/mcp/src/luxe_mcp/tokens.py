"""Where sign-ins are kept: one file in the credentials folder, which only its owner can read."""

import fcntl
import os
import re
import time
from pathlib import Path

from attrs import frozen

from luxe_core import App, ConfigError, read_json, structure, unstructure, write_json

_VERSION = 1
_SECRET = r'"(?:access_token|refresh_token|id_token|client_secret)":\s*"([^"]+)"'


@frozen
class _Entry:
    value: str  # in the SDK's own format
    expires: float | None


def _file(app: App) -> Path:
    return app.credentials_dir / "mcp.json"


def _read(app: App) -> dict[str, _Entry]:
    """The entries that have not expired, by key. Their secrets are masked from now on."""
    stored = read_json(_file(app))
    if stored and stored.get("version") != _VERSION:
        raise ConfigError(f"{_file(app)} was written by a later Luxe. Upgrade, or delete it and sign in again.")
    try:
        entries: dict[str, _Entry] = structure(stored.get("entries", {}), dict[str, _Entry], "entries")
    except ValueError:  # its words could quote a token
        raise ConfigError(f"{_file(app)} is damaged. Delete it, and sign in again.") from None
    for entry in entries.values():
        app.secrets.add(*re.findall(_SECRET, entry.value))
    return {key: entry for key, entry in entries.items() if not entry.expires or entry.expires > time.time()}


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
        entry = _read(self._app).get(str(key))
        return entry.value if entry else None

    async def compare_and_set(self, key: object, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        self._app.secrets.add(*re.findall(_SECRET, value or ""))
        self._app.credentials_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = os.open(self._app.credentials_dir, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)  # held for one small write
            entries = _read(self._app)
            old = entries.pop(str(key), None)
            if (old.value if old else None) != expected:
                return False
            if value is not None:
                entries[str(key)] = _Entry(value, time.time() + ttl if ttl else None)
            write_json(_file(self._app), {"version": _VERSION, "entries": unstructure(entries)}, private=True)
            return True
        finally:
            os.close(folder)
