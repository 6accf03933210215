"""The `StandingApprovals` service."""

from collections.abc import Iterator
from functools import partial

from luxe_core import Action, App, CallPattern, ConfigError, Effect, Grant, Permission, Session, explain, only_reads
from luxe_guard import added_rules
from luxe_guard.approving.allowance import ALL_EDITS, Allowance
from luxe_guard.approving.stored import StoredApprovals
from luxe_guard.rulebook import every_rule, subject_of

_MOST_PREFIXES = 4  # more could not be read at a glance
_FOR_SESSION, _FOR_GOOD = "Allow for this session", "Always allow"
_ALL_EDITS = Grant("Allow all edits", "In the workspace, for this session")


def _allowed_for_session(session: Session) -> dict[CallPattern, None]:
    """In the order given. They are not in the log, which the agent can write to."""
    return session.parent.shared(_allowed_for_session) if session.parent else {}


class Standing:
    """One workspace's standing approvals."""

    def __init__(self, app: App) -> None:
        self._app, self._stored = app, StoredApprovals(app)

    def _allowance(self, session: Session | None) -> Allowance:
        by_rules = [rule.calls for rule in added_rules(self._app) if rule.decision == "allow"]
        for_session = session.shared(_allowed_for_session) if session else {}
        return Allowance(self._app, [*by_rules, *self._stored.allowed(), *for_session])

    def covers(self, action: Action, effect: Effect) -> bool:
        return self._allowance(action.session).covers(action.tool, effect)

    def _wanted(self, action: Action) -> list[CallPattern]:
        """The patterns that would spare this question, or none if only a part of it could be spared."""
        allowance, wanted = self._allowance(action.session), []
        for effect in action.effects:
            if only_reads([effect]) or allowance.covers(action.tool, effect):
                continue
            if (patterns := allowance.wanting(action.tool, effect)) is None:
                return []
            wanted += patterns
        return list(dict.fromkeys(wanted))

    def offers(self, action: Action) -> list[Grant]:
        return self._offers_for(self._wanted(action))

    def _offers_for(self, wanted: list[CallPattern]) -> list[Grant]:
        if wanted == [ALL_EDITS]:
            return [_ALL_EDITS]
        named = ", ".join(calls.pattern for calls in wanted)
        holds_a_secret = self._app.mask(named) != named
        if not 0 < len(wanted) <= _MOST_PREFIXES or ALL_EDITS in wanted or holds_a_secret:
            return []
        return [Grant(_FOR_SESSION, named, is_for_session=True), Grant(_FOR_GOOD, f"{named}, in this project")]

    def grant(self, action: Action, grant: Grant) -> None:
        wanted = self._wanted(action)
        if grant not in self._offers_for(wanted):  # something was revoked meanwhile, so it would be more than was shown
            return
        if grant.label == _FOR_GOOD:
            try:
                self._stored.add(wanted)
                return
            except (ConfigError, OSError) as error:
                self._app.warn(f"This is allowed for this session only. {explain(error)}")
        if action.session:
            action.session.shared(_allowed_for_session).update(dict.fromkeys(wanted))

    def permissions(self, session: Session) -> list[Permission]:
        rules = [Permission(rule.decision, subject_of(rule.calls), rule.source) for rule in every_rule(self._app)]
        return [*self._revocable(session), *rules]

    def _revocable(self, session: Session) -> Iterator[Permission]:
        for_session = session.shared(_allowed_for_session)
        for calls in for_session:
            subject = "all edits in the workspace" if calls == ALL_EDITS else subject_of(calls)
            yield Permission("allow", subject, "this session", partial(for_session.pop, calls, None))
        for call, summary in session.approved_calls.items():
            yield Permission("allow", summary, "this session", partial(session.approved_calls.pop, call, None))
        for calls in self._stored.allowed():
            yield Permission("allow", subject_of(calls), "always, in this project", partial(self._stored.remove, calls))
