"""What a call would do, and the verdicts on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from attrs import field

from ..basics.values import frozen

if TYPE_CHECKING:
    from ..agent.session import Session


def _as_path(path: str | Path) -> Path:
    return Path(path)


@frozen
class Read:
    """Reads a file or folder. Judges get the real, absolute path."""

    path: Path = field(converter=_as_path)


@frozen
class Write:
    """Creates, changes or deletes a file. Judges get the real, absolute path."""

    path: Path = field(converter=_as_path)


@frozen
class Run:
    """Runs a shell script, at the top of the workspace unless `cwd` says otherwise."""

    script: str
    cwd: Path | None = None


@frozen
class Fetch:
    """Only reads something remote."""

    url: str


@frozen
class Change:
    """Alters something remote, or anything at all if the tool declares no effects."""

    target: str


# Anything that a call can do. Modes and judges look at these alone.
Effect = Read | Write | Run | Fetch | Change


def only_reads(effects: Iterable[Effect]) -> bool:
    """Whether these effects leave everything as it is."""
    return all(isinstance(effect, Read | Fetch) for effect in effects)


@frozen
class Verdict:
    """A judge's answer. The agent reads `reason` when it is refused, and the user when asked."""

    decision: Literal["allow", "ask", "deny"]
    reason: str = ""
    needs_yes: bool = False  # for an `ask`: with nobody there it is refused, unless `on_ask` is set to `allow`

    def __attrs_post_init__(self) -> None:
        if self.decision not in _LOOSEST_FIRST:
            raise ValueError(f"a verdict is allow, ask or deny, not {self.decision!r}")

    def __str__(self) -> str:
        return self.decision if self.decision == "allow" else f"{self.decision}: {self.reason}"


_LOOSEST_FIRST = ("allow", "ask", "deny")
_ALLOW = Verdict("allow")


def strictest(verdicts: Iterable[Verdict | None]) -> Verdict:
    """Deny beats ask, which beats allow. Of two that ask, one that `needs_yes` wins. None is no opinion."""
    given = (verdict for verdict in verdicts if verdict)
    return max(given, key=lambda verdict: (_LOOSEST_FIRST.index(verdict.decision), verdict.needs_yes), default=_ALLOW)


@frozen
class Mode:
    """How much the agent may do. Only the user changes a session's mode."""

    name: str
    summary: str  # for the user
    note: str  # declared to the agent on every turn
    judge: Callable[[Effect], Verdict | None] = lambda effect: None  # holds the agent to the note
    rank: int = 50  # lower is stricter
    aliases: tuple[str, ...] = ()
    read_only: bool = False  # it changes none of the project's code
    asks: bool = False  # it needs a person, or an explicit `on_ask`
    guarded: bool = True  # without this, commands are neither judged by the guards nor confined
    on_enter: Callable[[Session], None] | None = None  # raises to refuse entry
    model: str | None = None  # stands in for the session's model, unless the user named one
    thinking: str | None = None  # the same for the thinking level
    default: bool = False  # sessions start in it, unless the user names another
    learns: bool = False  # its judge's questions are skipped where `StandingApprovals` covers the effect


@frozen
class Action:
    """A call as judges see it. There is no session when a command is only being checked."""

    tool: str
    effects: tuple[Effect, ...]
    mode: Mode
    session: Session | None = None
