"""Permission rules that one plugin finds and another enforces."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from .effects import Action, Effect
from .user import Grant

if TYPE_CHECKING:
    from ..agent.session import Session


class CallPattern(NamedTuple):
    """Picks out calls by what they do, as a key of a table in `permissions` does.

    The patterns of `fetch`, which is no such table, are for the host of a `Fetch` effect's URL.
    """

    table: Literal["bash", "read", "edit", "tools", "fetch"]
    pattern: str


class PermissionRule(NamedTuple):
    """A rule from outside config.json. `source` is for people: the rule as it was written, and its file."""

    calls: CallPattern
    decision: Literal["allow", "ask", "deny"]
    source: str


class PermissionRules(Protocol):
    """Service: more rules for the guard to enforce, such as those written for another agent."""

    def rules(self) -> Iterable[PermissionRule]:
        """Those that hold, so no `allow` that lacks trust.

        An `ask` or a `deny` holds against every `allow`. An `allow` only spares the user a mode's question.
        An `ask` gives a verdict that `needs_yes`.
        """


class CallMatching(Protocol):
    """Service: the guard's own matching, so that no other plugin need read a shell script."""

    def any_part(self, patterns: Iterable[CallPattern], tool: str, effects: Iterable[Effect]) -> bool:
        """Whether `deny` rules with these patterns would refuse the call. True if it cannot be read."""

    def every_command(self, patterns: Iterable[str], script: str) -> bool:
        """Whether `allow` rules with these `bash` patterns would cover the whole script. False if it cannot be read."""


class Permission(NamedTuple):
    """A rule or a standing approval, as people are shown it."""

    decision: Literal["allow", "ask", "deny"]
    subject: str  # such as "bash: npm run test *"
    source: str
    revoke: Callable[[], object] | None = None  # None for what only an edit to its file can change


class StandingApprovals(Protocol):
    """Service: what a mode that `learns` need not ask about. It lifts no plugin's verdict."""

    def covers(self, action: Action, effect: Effect) -> bool:
        """Whether one of the action's effects is harmless, or has been allowed already."""

    def offers(self, action: Action) -> Sequence[Grant]:
        """What the user could allow, so as not to be asked about calls like this one."""

    def grant(self, action: Action, grant: Grant) -> None:
        """Remember one of the action's offers, which the user has chosen."""

    def permissions(self, session: Session) -> Sequence[Permission]:
        """All that holds in a session, the rules included."""
