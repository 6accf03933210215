"""What the user has sent before in this workspace, for the up and down keys and for ctrl+r."""

import re
from contextlib import suppress

from luxe_core import App, ConfigError, read_json, write_json

from .composing.pastes import IMAGE_LABEL

_VERSION = 1
_MOST_KEPT, _LONGEST_KEPT = 200, 10_000


class Recall:
    """The earlier messages, stored for the workspace, and the place among them that the arrow keys have reached."""

    def __init__(self, app: App) -> None:
        self._path, self._mask = app.current_workspace.state_dir / "prompts.json", app.mask
        self._sent: list[str] = []  # in this run, whole and unmasked
        self._trail: list[str] = []  # the draft, then the messages from the newest to the oldest
        self._at = 0

    def _stored(self) -> list[str]:
        with suppress(ConfigError, TypeError):
            return [str(text) for text in read_json(self._path).get("prompts", [])]
        return []

    def newest_first(self) -> list[str]:
        stored_forms = {self._as_stored(text) for text in self._sent if len(text) <= _LONGEST_KEPT}
        from_other_runs = [text for text in self._stored() if text not in stored_forms]
        return list(dict.fromkeys(reversed(from_other_runs + self._sent)))

    def _as_stored(self, text: str) -> str:
        return re.sub(IMAGE_LABEL, "[image]", self._mask(text))  # in a later run, the label is another picture's

    def add(self, text: str) -> None:
        """A message that was sent. A very long one is kept for this run only."""
        self.keep_for_this_run(text)
        if len(text) <= _LONGEST_KEPT:
            self.store(text)

    def keep_for_this_run(self, text: str) -> None:
        self._trail, self._sent = [], [*self._sent, text]

    def store(self, text: str) -> None:
        """The file is read again first, since another Luxe may have added to it."""
        kept = self._as_stored(text)
        prompts = [*(old for old in self._stored() if old != kept), kept][-_MOST_KEPT:]
        with suppress(OSError):
            write_json(self._path, {"version": _VERSION, "prompts": prompts}, private=True)

    def step(self, current: str, by: int) -> str:
        """An older (1) or newer (-1) message. The draft, and edits made on the way, are kept."""
        if not self._trail:
            self._trail, self._at = [current, *self.newest_first()], 0
        self._trail[self._at] = current
        self._at = max(0, min(self._at + by, len(self._trail) - 1))
        return self._trail[self._at]
