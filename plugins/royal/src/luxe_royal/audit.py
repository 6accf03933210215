"""The audit log: a JSON line before each call runs, and another when it has ended."""

import json
import os
import re
import time
from pathlib import Path
from typing import Any

from luxe_core import App, Event, Json, Session, ToolResult, ToolStarted, clip, unstructure

_VERSION = 1
_MAX_ARGUMENT_CHARS = 20_000
# Secrets that Luxe was never told of, known by what stands before them or by their shape.
_SECRET = re.compile(
    r"""
    (?P<before>
        (?:key|token|secret|password|passwd) ["']? (?:=|:[ ]?) ["']?   # a setting
        | \b(?:bearer|basic)[ ]                                        # an Authorization header
        | ://[^\s/:@]+: (?=[^\s/@]+@)                                  # the user in a URL
    ) [^\s"'@&]{6,}
    | \b(?:sk-|gh[pousr]_|github_pat_|xox[abp]-|AKIA) [\w-]{16,}
    """,
    re.IGNORECASE | re.VERBOSE,
)


def log_file(app: App) -> Path:
    return app.state_dir / "audit.jsonl"


class Audit:
    """Writes one session's lines."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._unlogged: dict[str, Json] = {}  # each call's arguments as the model sent them, until they are logged

    def running(self, call_id: str, tool: str, arguments: Json) -> None:
        """Raises if the line cannot be written, which stops the call."""
        self._write(call_id, tool, "started", self._unlogged.pop(call_id, arguments))

    def observe(self, event: Event) -> None:
        if isinstance(event, ToolStarted):
            self._unlogged[event.call.id] = event.call.arguments
        elif isinstance(event, ToolResult):
            self._write(event.call_id, event.name, _status(event), self._unlogged.pop(event.call_id, {}))

    def _write(self, call_id: str, tool: str, status: str, arguments: Json) -> None:
        entry = {
            "version": _VERSION,
            "time": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
            "session": self._session.id,
            "call": call_id,
            "tool": tool,
            "status": status,
            "arguments": {name: self._masked(value) for name, value in arguments.items()},
        }
        with open(log_file(self._session.app), "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
            log.write(json.dumps(entry) + "\n")

    def _masked(self, value: Any) -> str:
        text = value if isinstance(value, str) else json.dumps(unstructure(value), ensure_ascii=False)
        return _SECRET.sub(r"\g<before>[masked]", clip(self._session.app.mask(text), _MAX_ARGUMENT_CHARS))


def _status(result: ToolResult) -> str:
    if result.refused:
        return "refused"
    return "failed" if result.is_error else "done"
