"""Noticing a model that goes round in circles."""

from collections import deque
from collections.abc import Sequence
from typing import Literal

from ..spec.messages import ToolCall
from ..spec.tools import Output

_LONGEST_CYCLE = 4  # in rounds
_WARN_AT, _STOP_AT = 3, 5  # times that a cycle has come round
_PATIENCE_WITH_POLLS = 20  # an agent that is waiting for something gets this many times as long


class Repeats:
    """Compares rounds by their calls and results, so polling that shows progress never counts."""

    def __init__(self) -> None:
        self._fingerprints: deque[int] = deque(maxlen=_LONGEST_CYCLE)
        self._polls: deque[bool] = deque(maxlen=_LONGEST_CYCLE)
        # For each length of cycle, how many rounds in a row have matched the round that far back.
        self._streaks = dict.fromkeys(range(1, _LONGEST_CYCLE + 1), 0)

    def add(self, calls: Sequence[ToolCall], outputs: Sequence[Output]) -> Literal["warn", "stop"] | None:
        """Take in a round, and say what to do about it."""
        asked = tuple(f"{call.name}{sorted(call.arguments.items())}" for call in calls)
        fingerprint = hash((asked, tuple(output.text for output in outputs)))
        for length, earlier in enumerate(reversed(self._fingerprints), start=1):
            self._streaks[length] = self._streaks[length] + 1 if earlier == fingerprint else 0
        self._fingerprints.append(fingerprint)
        self._polls.append(any(output.waited for output in outputs))

        cycles = max(1 + streak / length for length, streak in self._streaks.items())
        if any(self._polls):
            cycles /= _PATIENCE_WITH_POLLS
        if cycles >= _STOP_AT:
            return "stop"
        return "warn" if cycles >= _WARN_AT else None
