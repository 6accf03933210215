"""Deciding when to compact, and putting the summary in place of older work."""

from typing import ClassVar

from attrs import frozen

from luxe_core import LuxeError, Notice, Session, UserMessage, hooks

from .plan import Plan, make_plan
from .sizes import measured_density, tokens_in
from .summary import summarise

_HEADING = "This conversation was compacted to fit the context. Carry on from where it stands."
_GROWTH_BEFORE_NEXT_TRY = 1.125
_DENSITY_AFTER_OVERFLOW = 1.6  # Luxe's estimate has just proved too low, and there is only one more try


@frozen
class CompactedRequests:
    """The user's messages that the last compaction quoted. They are stored apart, so that no model rewrites them."""

    stored_as: ClassVar[str] = "compaction.CompactedRequests"

    texts: tuple[str, ...] = ()


class Compactor:
    """Compacts one session. `threshold` is the size of the context, in tokens, that a compaction should get under."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._next_try_at = 0

    async def compact_if_due(self, threshold: int) -> None:
        """After a try that left the context over the threshold, wait until it has grown or is full."""
        session = self._session
        if session.history.tokens > min(self._next_try_at, session.model.usable_window):
            await self.try_to_compact(threshold)

    async def try_to_compact(self, threshold: int, *, overflowed: bool = False) -> bool:
        """Compact if that helps, and say whether it was done.

        A failure is only a warning: history stays as it was, and the turn goes on for as long as that fits.
        """
        session = self._session
        try:
            plan = self._useful_plan(threshold, least_density=_DENSITY_AFTER_OVERFLOW if overflowed else 1)
            if not plan:
                return False
            await session.app.plugins.call_async(hooks.luxe_before_compaction, session=session, focus=None)
            session.emit(Notice(f"Compacting the context (about {session.history.tokens:,} tokens)…"))
            await self._carry_out(plan, threshold, focus="")
            return True
        except LuxeError as error:
            session.emit(Notice(str(error), "warning"))
            return False
        finally:
            self._next_try_at = int(session.history.tokens * _GROWTH_BEFORE_NEXT_TRY)

    async def compact_on_command(self, threshold: int, focus: str) -> str:
        """Compact for `/compact`, and return what to tell the user."""
        history = self._session.history
        tokens_before = history.tokens
        plan = self._useful_plan(threshold)
        if not plan:
            return "There is nothing to compact."
        await self._session.app.plugins.call_async(hooks.luxe_before_compaction, session=self._session, focus=focus)
        await self._carry_out(plan, threshold, focus)
        self._next_try_at = 0
        return f"Compacted the context from about {tokens_before:,} tokens to {history.tokens:,}."

    def _useful_plan(self, threshold: int, least_density: float = 1) -> Plan | None:
        """A plan, or None if even an empty summary would make no room."""
        session = self._session
        if len(session.history.messages) < 2:
            return None
        density = max(least_density, measured_density(session))
        plan = make_plan(session, threshold, self._requests_quoted_earlier(), density)
        return plan if self._makes_room(plan, _opening_message(plan, summary=""), threshold) else None

    async def _carry_out(self, plan: Plan, threshold: int, focus: str) -> None:
        session = self._session
        try:
            with session.busy_with("Summarising the conversation"):
                summary = await summarise(session, plan, focus)
        except LuxeError as error:
            raise LuxeError(f"The context was not compacted: {error}") from error
        # The summary may be longer than was asked for, so the space is divided again.
        plan = make_plan(session, threshold, self._requests_quoted_earlier(), plan.density, summary)
        opening = _opening_message(plan, summary)
        if not self._makes_room(plan, opening, threshold):
            raise LuxeError("The context was not compacted: the summary would make no room.")
        if plan.requests.were_shortened:
            session.emit(Notice("A message of yours is too long to keep whole: its start and end stay.", "warning"))
        session.put(CompactedRequests(plan.requests.texts))
        session.compact(opening, len(plan.kept))

    def _requests_quoted_earlier(self) -> tuple[str, ...] | None:
        """The user's messages that an earlier compaction quoted, or None if history does not start with one."""
        first = self._session.history.messages[0]
        if not isinstance(first, UserMessage) or not first.text.startswith(_HEADING):
            return None
        stored = self._session.get(CompactedRequests)
        return stored.texts if stored else ()

    def _makes_room(self, plan: Plan, opening: str, threshold: int) -> bool:
        history = self._session.history
        tokens_after = history.fixed_tokens + tokens_in([UserMessage(opening), *plan.kept])
        shrinks_and_fits = tokens_after < min(history.tokens, self._session.model.usable_window)
        return tokens_after <= threshold or shrinks_and_fits


def _opening_message(plan: Plan, summary: str) -> str:
    """The message that history starts with after the compaction."""
    requests = "\n".join(f"<request>\n{text}\n</request>" for text in plan.requests.texts)
    sections = [
        _HEADING,
        f"What the user asked, word for word, oldest first:\n{requests}",
        f"Your own summary of the work, which is not the user's word:\n<summary>\n{summary}\n</summary>",
    ]
    if plan.last_round_excerpt:
        sections.append(f"Your last round, shortened:\n<transcript>\n{plan.last_round_excerpt}\n</transcript>")
    return "\n\n".join(sections)
