"""One budget for runs that go on side by side."""

# A run asks again each time it has spent this share. So a fleet asks a thousand times at most, whatever its size,
# and a run that is cut off from the fleet cannot go far.
_SHARE = 1 / 1000
_ROUNDING = 1e-9

OUT_OF_MONEY = "The fleet's budget is spent (--max-cost)."


class Budget:
    """Hands out small allowances. What a run has been allowed counts as spent, until it settles."""

    def __init__(self, limit: float | None, settled: float = 0.0) -> None:
        self._limit = limit
        self.settled = settled  # what the runs that have ended spent
        self._allowed: dict[str, float] = {}  # the total that each of the others may reach

    @property
    def is_spent(self) -> bool:
        return self._limit is not None and self._free(self._limit) < _ROUNDING

    def _free(self, limit: float) -> float:
        return limit - self.settled - sum(self._allowed.values())

    def allow_more(self, name: str, spent: float) -> float:
        """How many dollars a run may add to what it has spent, before it must ask again."""
        assert self._limit is not None
        self._allowed[name] = spent
        more = 0.0 if self.is_spent else min(self._limit * _SHARE, self._free(self._limit))
        self._allowed[name] += more
        return more

    def settle(self, name: str, spent: float) -> None:
        self._allowed.pop(name, None)
        self.settled += spent
