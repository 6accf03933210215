"""What other plugins may ask about rules: the `AskingRules` and `CallMatching` services."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from luxe_core import App, CallPattern, Effect, PermissionRule
from luxe_guard import added_rules
from luxe_guard.settings import PermissionSettings

if TYPE_CHECKING:
    from luxe_guard.policy import Policy


def every_rule(app: App) -> Iterator[PermissionRule]:
    """Those of config.json, and then those that other plugins have found."""
    yield from _own_rules(app)
    yield from added_rules(app)


def _own_rules(app: App) -> Iterator[PermissionRule]:
    settings = app.settings(PermissionSettings)
    for table in ("bash", "read", "edit", "tools"):
        for pattern, decision in getattr(settings, table).items():
            yield PermissionRule(CallPattern(table, pattern), decision, "config.json")


def subject_of(calls: CallPattern) -> str:
    return f"{calls.table}: {calls.pattern}"


class Rulebook:
    """Answers for one workspace."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._policies: dict[tuple[CallPattern, ...], Policy] = {}

    def describe(self) -> Iterator[str]:
        return (subject_of(rule.calls) for rule in _own_rules(self._app) if rule.decision == "ask")

    def describe_needing_yes(self) -> Iterable[str]:
        return dict.fromkeys(rule.source for rule in added_rules(self._app) if rule.decision == "ask")

    def any_part(self, patterns: Iterable[CallPattern], tool: str, effects: Iterable[Effect]) -> bool:
        from luxe_guard.policy import Policy

        patterns = tuple(patterns)
        if patterns not in self._policies:
            rules = [PermissionRule(calls, "deny", "") for calls in patterns]
            self._policies[patterns] = Policy(self._app, PermissionSettings(), rules)
        return self._policies[patterns].judge_by_deny_rules(tool, effects).decision == "deny"

    def every_command(self, patterns: Iterable[str], script: str) -> bool:
        from luxe_guard.approving.allowance import Allowance

        allowance = Allowance(self._app, [CallPattern("bash", pattern) for pattern in patterns])
        return allowance.covers_script(script, None, readers_too=False)
