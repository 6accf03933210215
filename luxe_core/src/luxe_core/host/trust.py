"""Which of a project's settings the user has agreed to.

A yes is tied to a hash of the value, and to the repository: it holds in all of its worktrees and in a new clone at
the same path, but not for another repository that takes over the folder.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..system.files import read_json, write_json
from ..system.git import first_commit
from ..system.identity import birthmark
from ..system.workspace import Workspace

_VERSION = 1
_FILE = "trust.json"


class Trust:
    """The user's answers to what one project's files ask for."""

    def __init__(self, workspace: Workspace, *, everything: bool) -> None:
        self.asked: dict[str, Any] = {}  # all that the project's files want trusted
        self.pending: dict[str, Any] = {}  # the part of that which is not
        self._checkout, self._everything = workspace.main_checkout, everything
        self._shared_file = workspace.repository_state_dir / _FILE
        # A yes that an early release stored for a linked worktree is in that worktree's own state.
        self._files = {workspace.state_dir / _FILE, self._shared_file}
        self._granted = {grant for file in self._files for grant in self._read(file).items()}

    def allows(self, name: str, value: Any) -> bool:
        """Whether the project's JSON `value` for `name` may be used."""
        self.asked[name] = value
        if self._everything or (name, _digest(value)) in self._granted:
            return True
        self.pending[name] = value
        return False

    @property
    def is_given(self) -> bool:
        """Whether the user has said yes to anything of this project's, even if that has changed since."""
        return self._everything or bool(self._granted)

    def grant(self, values: dict[str, Any]) -> None:
        """Remember a yes to these. It takes effect at `App.reload`."""
        digests = {name: _digest(value) for name, value in values.items()}
        self._write(self._shared_file, self._read(self._shared_file) | digests)
        self._granted.update(digests.items())

    def revoke(self) -> None:
        """Forget every yes."""
        for file in self._files:
            file.unlink(missing_ok=True)

    def _read(self, file: Path) -> dict[str, str]:
        """The digests in a file, unless they were given for another repository."""
        stored = read_json(file)
        digests: dict[str, str] = stored.get("settings", {})
        if not stored.get("first_commit") or stored.get("birthmark") == birthmark(self._checkout):
            return digests
        if stored["first_commit"] != first_commit(self._checkout):
            return {}
        with suppress(OSError):  # so that the next start need not ask git
            self._write(file, digests)
        return digests

    def _write(self, file: Path, digests: dict[str, str]) -> None:
        repository = {"birthmark": birthmark(self._checkout), "first_commit": first_commit(self._checkout)}
        write_json(file, {"version": _VERSION, **repository, "settings": digests})


def _digest(value: Any) -> str:
    from hashlib import sha256

    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
