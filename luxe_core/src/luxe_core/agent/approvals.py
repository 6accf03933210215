"""Getting a person's answer to a question or to a call that needs approval, or the default when nobody is there."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..basics.errors import ConfigError
from ..spec.core_settings import AgentSettings
from ..spec.effects import Effect, Mode
from ..spec.events import Answered, Decided
from ..spec.user import Approval, Decision, Question
from ..system.deadlines import paused

if TYPE_CHECKING:
    from .session import Session


class Approvals:
    """One session's questions and approvals."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._allowed_for_session: set[tuple[str, tuple[Effect, ...]]] = set()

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

    async def approve(self, approval: Approval, effects: tuple[Effect, ...]) -> Decision:
        if (approval.tool, effects) in self._allowed_for_session:
            return Decision(allowed=True)
        user = self._session.user
        if user:
            with paused():
                decision = await user.approve(approval)
        else:
            decision = self._decide_unattended()
        if decision.allowed and decision.for_session:
            self._allowed_for_session.add((approval.tool, effects))
        self._session.emit(Decided(approval, decision, by_default=not user))
        return decision

    def _decide_unattended(self) -> Decision:
        root = self._session
        while root.parent:
            root = root.parent
        # A child cannot ask, so it is refused what its parent would have to ask a person for.
        if root.user or root.settings(AgentSettings).on_ask == "deny":
            return Decision(allowed=False, reason="Nobody is here to approve it. Find another way.")
        return Decision(allowed=True)


def check_entry(session: Session, mode: Mode) -> None:
    """Raise if the session may not enter this mode."""
    has_answerer = session.user or session.settings(AgentSettings).on_ask
    if mode.asks and not has_answerer:
        raise ConfigError(f"Nobody is here to answer in {mode.name} mode. Pass --on-ask allow or --on-ask deny.")
    if mode.on_enter:
        mode.on_enter(session)
