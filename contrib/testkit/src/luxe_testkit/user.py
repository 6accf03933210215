"""A person who answers from a list."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from luxe_core import Approval, Decision, Question


class ScriptedUser:
    """Stands in for a person, as a session's `user`.

    It gives its answers in order: an option's label for a question, and a `Decision` for an approval.
    """

    def __init__(self, *answers: str | tuple[str, ...] | Decision) -> None:
        self._answers = list(answers)
        self.questions: list[Question] = []
        self.approvals: list[Approval] = []

    async def ask(self, question: Question) -> tuple[str, ...]:
        self.questions.append(question)
        answer = self._answers.pop(0)
        assert isinstance(answer, str | tuple), f"expected an approval, got {question}"
        return (answer,) if isinstance(answer, str) else answer

    async def approve(self, approval: Approval) -> Decision:
        self.approvals.append(approval)
        decision = self._answers.pop(0)
        assert not isinstance(decision, str | tuple), f"expected a question, got {approval}"
        return decision
