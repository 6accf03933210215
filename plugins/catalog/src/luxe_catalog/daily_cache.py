"""Facts about models, kept on disk for the day.

The price library is slow to import, and its prices change only on set dates.
"""

import time
from contextlib import suppress
from importlib.metadata import version

from luxe_core import App, ConfigError, Json, Model, read_json, write_json

from .prices import from_record, to_record

_FORMAT_VERSION = 2
_DAMAGED = (ConfigError, LookupError, TypeError, ValueError)


class DailyCache:
    """The cache file. One that is damaged, or is from another day or another library, counts as empty."""

    def __init__(self, app: App) -> None:
        self._path = app.cache_dir / "catalog.json"
        self._stamp = [_FORMAT_VERSION, version("genai-prices"), time.strftime("%Y-%m-%d", time.gmtime())]
        self._records: Json = {}
        with suppress(*_DAMAGED):
            stored = read_json(self._path)
            if stored["stamp"] == self._stamp:
                self._records = dict(stored["records"])

    def get(self, key: str, model: Model) -> Model | None:
        """`model` with the facts that are stored under `key`, or None if there are none."""
        with suppress(*_DAMAGED):
            return from_record(model, self._records[key])
        return None

    def put(self, key: str, facts: Model) -> None:
        self._records[key] = to_record(facts)
        with suppress(OSError):
            write_json(self._path, {"stamp": self._stamp, "records": self._records}, private=True)
