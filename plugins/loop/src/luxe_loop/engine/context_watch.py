"""Keeping a builder's conversation within the model's window."""

from luxe_core import Session

from .limits import Halt

_MOST_COMPACTIONS_IN_A_ROW = 4


class ContextWatch:
    """The judge of whether a session has room for its next request."""

    def __init__(self, pause_percent: float) -> None:
        self._pause_percent = pause_percent
        self.was_compacted = False  # since the last request
        self._compactions_in_a_row = 0

    async def make_room(self, session: Session) -> Halt | None:
        """Compact if that is due. Returns the halt, if it does not help."""
        mark = session.model.usable_window * self._pause_percent / 100
        if session.history.tokens > mark and not self.was_compacted:
            await session.make_room()
        self._compactions_in_a_row = self._compactions_in_a_row + 1 if self.was_compacted else 0
        self.was_compacted = False
        if session.history.tokens > mark:
            percent = 100 * session.history.tokens // session.model.usable_window
            return Halt("paused", f"paused: the context is {percent}% full (--pause-percent)")
        if self._compactions_in_a_row >= _MOST_COMPACTIONS_IN_A_ROW:
            return Halt("paused", "paused: the context is full again after each compaction")
        return None
