"""What a person asks of one run."""

from pathlib import Path

from attrs import fields, frozen

from luxe_core import App

_REMEMBERED_WITH_THE_PLAN = ("file", "goal", "branch")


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

    def flags_to_repeat(self, app: App) -> tuple[str, ...]:
        """The flags that take the plan up again in the same place, on the same model and within the same limits."""
        given = {one.name: value for one in fields(Options) if (value := getattr(self, one.name)) != one.default}
        shared = app.options
        given |= {
            "model": app.models.named(),
            "thinking": shared.thinking,
            "mode": shared.mode,
            "on_ask": shared.on_ask,
        }
        flags = [f"--add-dir={app.resolve(folder)}" for folder in shared.add_dir or ()]
        for name, value in given.items():
            if value and name not in _REMEMBERED_WITH_THE_PLAN:
                flag = f"--{name.replace('_', '-')}"
                flags.append(flag if value is True else f"{flag}={value}")
        return tuple(flags)
