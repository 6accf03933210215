"""Keeping what the user has agreed to, so that it holds only for the repository that it was meant for."""

from contextlib import suppress
from pathlib import Path

from ..basics.data import Json
from .files import read_json, write_json
from .git import first_commit
from .identity import birthmark
from .workspace import Workspace


class ConsentFile:
    """A JSON file in a workspace's state, of what the user has allowed there.

    It holds in the repository's worktrees, and in a new clone at the same path. For another repository that takes
    over the folder, it is empty.
    """

    def __init__(self, path: Path, workspace: Workspace) -> None:
        self.path = path
        self._checkout = workspace.main_checkout
        self._from_another_repository: Json = {}  # the content last found to be so, which spares asking git again

    def read(self) -> Json:
        """Its content. Raises `ConfigError` if that is no JSON object."""
        stored = read_json(self.path)
        if not stored.get("first_commit") or stored.get("birthmark") == birthmark(self._checkout):
            return stored
        if stored == self._from_another_repository or stored["first_commit"] != first_commit(self._checkout):
            self._from_another_repository = stored
            return {}
        with suppress(OSError):  # with the new clone's birthmark, so that the next read need not ask git
            self.write(stored)
        return stored

    def write(self, content: Json) -> None:
        """Replace its content, and note which repository that is for."""
        repository = {"birthmark": birthmark(self._checkout), "first_commit": first_commit(self._checkout)}
        write_json(self.path, content | repository, private=True)
