"""Seeing that an agent gets nowhere."""

from typing import Literal

from luxe_core import ToolCall, ToolResult

_WARN_AT_IDLE_TURNS, _STUCK_AT_IDLE_TURNS = 3, 5


class Idleness:
    """Counts a phase's turns that leave the files as they have been before."""

    def __init__(self) -> None:
        self.seen_trees: set[str] = set()
        self._idle_turns, self._has_polled = 0.0, False
        self._open_calls: dict[str, str] = {}
        self._last_results: dict[str, int] = {}

    def called(self, call: ToolCall) -> None:
        self._open_calls[call.id] = f"{call.name}{sorted(call.arguments.items())}"

    def answered(self, result: ToolResult) -> None:
        """The same call with a new result is a poll of something that moves."""
        call, digest = self._open_calls.pop(result.call_id, ""), hash(result.text)
        self._has_polled |= self._last_results.get(call, digest) != digest
        self._last_results[call] = digest

    def after_turn(self, tree: str) -> Literal["warn", "stuck"] | None:
        if tree not in self.seen_trees:
            self._idle_turns = 0
        else:  # a poll earns patience, but not for ever: a test run's output also differs each time
            self._idle_turns += 0.5 if self._has_polled else 1
        self._has_polled = False
        self.seen_trees.add(tree)
        if self._idle_turns >= _STUCK_AT_IDLE_TURNS:
            return "stuck"
        return "warn" if self._idle_turns >= _WARN_AT_IDLE_TURNS else None
