"""Counting what a builder uses: turns, rounds and money, and the answers that nobody gave."""

from collections.abc import Iterator
from contextlib import contextmanager

from luxe_core import Answered, Decided, Session, Spent, one_line

from ..records.events import AnsweredByDefault
from ..records.state import Progress, Spend
from .context import Run


class Meter:
    """One session's entries in the accounts of its phase and of the run."""

    def __init__(self, run: Run, phase: Progress) -> None:
        self._run, self._phase = run, phase
        self.rounds = 0  # in this turn

    @contextmanager
    def turn(self) -> Iterator[None]:
        """A turn counts from its first reply, so one that only waited or failed is free."""
        self.rounds = 0
        self._run.limits.turns_not_yet_charged += 1
        try:
            yield
        finally:
            if not self.rounds:
                self._run.limits.turns_not_yet_charged -= 1

    def replied(self, session: Session) -> None:
        run, phase = self._run, self._phase
        self.rounds += 1
        if self.rounds == 1:
            run.limits.turns_not_yet_charged -= 1
            run.state.turns += 1
            phase.turns += 1
            if session.id not in phase.sessions:
                phase.sessions.append(session.id)
            run.save()

    def spent(self, spent: Spent) -> None:
        for spend in (self._run.state.spend, self._phase.spend):
            spend.setdefault(spent.model, Spend()).add(spent)
        self._run.is_unsaved = True

    def answered_by_default(self, event: Answered | Decided) -> None:
        if isinstance(event, Answered):
            text = f"asked “{event.question.question}”: took {', '.join(event.answer) or 'no answer'}"
        else:
            approval, outcome = event.approval, "allowed" if event.decision.allowed else "refused"
            text = f"{outcome} unasked: {approval.tool} {approval.summary} ({approval.reason})"
        line = one_line(self._run.app.mask(text), 600)
        self._run.emit(AnsweredByDefault(line), self._phase)
        if line not in self._phase.defaults:
            self._phase.defaults.append(line)
            self._run.is_unsaved = True
