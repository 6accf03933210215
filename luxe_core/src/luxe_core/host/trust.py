"""Which of a project's settings the user has agreed to.

A yes is tied to a hash of the value, and through `ConsentFile` to the repository.
"""

import json
from typing import Any

from ..system.consent_file import ConsentFile
from ..system.workspace import Workspace

_VERSION = 1
_FILE = "trust.json"


class Trust:
    """The user's answers to what one project's files ask for."""

    def __init__(self, workspace: Workspace, *, everything: bool) -> None:
        self.asked: dict[str, Any] = {}  # all that the project's files want trusted
        self.pending: dict[str, Any] = {}  # the part of that which is not
        self._everything = everything
        shared_path = workspace.repository_state_dir / _FILE
        self._shared_file = ConsentFile(shared_path, workspace)
        # A yes that an early release stored for a linked worktree is in that worktree's own state.
        self._files = [ConsentFile(path, workspace) for path in {workspace.state_dir / _FILE, shared_path}]
        self._granted = {grant for file in self._files for grant in _digests_in(file).items()}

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
        self._shared_file.write({"version": _VERSION, "settings": _digests_in(self._shared_file) | digests})
        self._granted.update(digests.items())

    def revoke(self) -> None:
        """Forget every yes."""
        for file in self._files:
            file.path.unlink(missing_ok=True)


def _digests_in(file: ConsentFile) -> dict[str, str]:
    digests: dict[str, str] = file.read().get("settings", {})
    return digests


def _digest(value: Any) -> str:
    from hashlib import sha256

    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
