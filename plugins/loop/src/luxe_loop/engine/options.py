"""What a person asks of one run."""

import shlex
from pathlib import Path

from attrs import evolve, fields, frozen

from luxe_core import App

from ..settings import DEFAULT_MAX_TURNS, DEFAULT_PAUSE_PERCENT


@frozen(kw_only=True)
class Options:
    """The arguments of `luxe loop start`, but for those that only concern what is printed."""

    file: Path | None = None  # of the plan
    goal: str | None = None
    max_turns: int = DEFAULT_MAX_TURNS
    max_cost: float | None = None  # in dollars
    max_time: float | None = None  # in seconds
    compact_percent: float | None = None
    pause_percent: float = DEFAULT_PAUSE_PERCENT
    commit: bool = False
    worktree: bool = False
    jobs: int | None = None  # any number implies `worktree`
    branch: str | None = None  # in place of luxe/NAME; it implies `worktree`

    @property
    def wants_own_branch(self) -> bool:
        return self.worktree or self.jobs is not None or self.branch is not None

    def flags_to_repeat(self, app: App) -> tuple[str, ...]:
        """The flags that take the plan up again in the same place, on the same model and within the same limits."""
        flags = evolve(self, file=None, goal=None, branch=None)._flags(app, app.models.named())  # the state has those
        return tuple("=".join(flag) for flag in flags)

    def command_to_start(self, app: App) -> str:
        """The command as a person would type it. A model that the environment names needs no flag."""
        flags = self._flags(app, app.options.model and app.models.named())
        file = [str(self.file)] if self.file else []
        return shlex.join(["luxe", "loop", "start", *file, *(word for flag in flags for word in flag)])

    def command_to_go_on(self, app: App, *, own_branch: bool) -> str:
        """The same, without what the state remembers: the plan, and a branch of its own."""
        rest = evolve(self, file=None, goal=None, branch=None, worktree=False, commit=self.commit and not own_branch)
        return rest.command_to_start(app)

    def _flags(self, app: App, model: str | None) -> list[tuple[str, ...]]:
        """Each that differs from its default, with its value if it takes one."""
        shared = app.options
        given = {one.name: value for one in fields(Options) if (value := getattr(self, one.name)) != one.default}
        given |= {"file": None, "model": model, "thinking": shared.thinking, "mode": shared.mode}
        given |= {"on_ask": shared.on_ask, "max_time": self.max_time and _as_typed(self.max_time)}
        flags: list[tuple[str, ...]] = [("--add-dir", str(app.resolve(folder))) for folder in shared.add_dir or ()]
        for name, value in given.items():
            if value:
                flag = f"--{name.replace('_', '-')}"
                text = f"{value:g}" if isinstance(value, float) else str(value)
                flags.append((flag,) if value is True else (flag, text))
        return flags


def _as_typed(seconds: float) -> str:
    unit, size = next(((unit, size) for unit, size in (("h", 3600), ("m", 60)) if seconds % size == 0), ("s", 1))
    return f"{seconds / size:g}{unit}"
