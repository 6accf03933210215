"""Permission rules that one plugin finds and another enforces."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, Protocol

from .effects import Effect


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

        An `ask` or a `deny` holds against every `allow`. An `allow` counts as one in config.json would.
        """


class CallMatching(Protocol):
    """Service: the guard's own matching, so that no other plugin need read a shell script."""

    def any_part(self, patterns: Iterable[CallPattern], tool: str, effects: Iterable[Effect]) -> bool:
        """Whether `deny` rules with these patterns would refuse the call. True if it cannot be read."""

    def every_command(self, patterns: Iterable[str], script: str) -> bool:
        """Whether `allow` rules with these `bash` patterns would cover the whole script. False if it cannot be read."""
