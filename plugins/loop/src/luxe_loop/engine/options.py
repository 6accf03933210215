"""What a person asks of one run."""

from pathlib import Path

from attrs import frozen


@frozen(kw_only=True)
class Options:
    """The arguments of `luxe loop start`, but for those that only concern what is printed."""

    file: Path | None = None  # of the plan
    goal: str | None = None
    max_turns: int = 50
    max_cost: float | None = None  # in dollars
    max_time: float | None = None  # in seconds
    compact_percent: float | None = None
    pause_percent: float = 90
    commit: bool = False
    worktree: bool = False
    jobs: int | None = None  # any number implies `worktree`
    branch: str | None = None  # in place of luxe/NAME; it implies `worktree`

    @property
    def wants_own_branch(self) -> bool:
        return self.worktree or self.jobs is not None or self.branch is not None
