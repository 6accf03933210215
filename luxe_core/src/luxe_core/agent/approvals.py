"""Getting a person's answer to a question or to a call that needs approval, or the default when nobody is there."""

from __future__ import annotations

from typing import TYPE_CHECKING

from attrs import evolve

from ..basics.errors import ConfigError
from ..spec.core_settings import AgentSettings
from ..spec.effects import Action, Mode, Verdict, strictest
from ..spec.events import Answered, Decided
from ..spec.rules import StandingApprovals
from ..spec.user import Approval, Decision, Question
from ..system.deadlines import paused

if TYPE_CHECKING:
    from ..host.app import App
    from .session import Session


class Approvals:
    """One session's questions and approvals."""

    def __init__(self, session: Session) -> None:
        self._session = session

    async def ask(self, question: Question) -> tuple[str, ...]:
        user = self._session.user
        if user:
            with paused():
                answer = await user.ask(question)
        else:
            fallback = question.default or question.recommended
            answer = (fallback,) if fallback else ()
        self._session.emit(Answered(question, answer, by_default=not user))
        return answer

    async def approve(self, approval: Approval, action: Action, verdict: Verdict) -> Decision:
        session, user = self._session, self._session.user
        if (action.tool, action.effects) in session.approved_calls:
            return Decision(allowed=True)
        only_the_mode_asks = action.mode.learns and verdict in map(action.mode.judge, action.effects)
        standing = session.app.service(StandingApprovals) if user and only_the_mode_asks else None
        if standing:
            approval = evolve(approval, grants=tuple(standing.offers(action)))
        if user:
            with paused():
                decision = await user.approve(approval)
        else:
            decision = self._decide_unattended(verdict)
        if decision.allowed and decision.for_session:
            session.approved_calls[action.tool, action.effects] = f"{approval.tool}: {approval.summary}"
        if decision.allowed and standing and decision.grant in approval.grants:
            standing.grant(action, decision.grant)
        session.emit(Decided(approval, decision, by_default=not user))
        return decision

    def _decide_unattended(self, verdict: Verdict) -> Decision:
        root = self._session
        while root.parent:
            root = root.parent
        on_ask = root.settings(AgentSettings).on_ask
        refusal = Decision(allowed=False, reason="Nobody is here to approve it. Find another way.")
        # A child cannot ask, so it is refused what its parent would have to ask a person for.
        if root.user or on_ask == "deny":
            return refusal
        if verdict.needs_yes and not on_ask:
            root.app.warn(f"A call was refused with nobody here to ask ({verdict.reason}). --on-ask allow lets it run.")
            return refusal
        return Decision(allowed=True)


def judge_by_mode(app: App, action: Action) -> Verdict:
    """The mode's verdict, without the questions that the user need not be asked."""
    verdicts = []
    for effect in action.effects:
        verdict = action.mode.judge(effect)
        may_be_spared = verdict and verdict.decision == "ask" and action.mode.learns
        standing = app.service(StandingApprovals) if may_be_spared else None
        if not (standing and standing.covers(action, effect)):
            verdicts.append(verdict)
    return strictest(verdicts)


def check_entry(session: Session, mode: Mode) -> None:
    """Raise if the session may not enter this mode."""
    has_answerer = session.user or session.settings(AgentSettings).on_ask
    if mode.asks and not has_answerer:
        raise ConfigError(f"Nobody is here to answer in {mode.name} mode. Pass --on-ask allow or --on-ask deny.")
    if mode.on_enter:
        mode.on_enter(session)
