"""How a run takes part in its session's turns. It is a plugin only for as long as the run lasts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from luxe_core import (
    Answered,
    AssistantMessage,
    Compacted,
    Decided,
    Effect,
    Event,
    Moment,
    Retrying,
    Session,
    Spent,
    ToolResult,
    hookimpl,
    only_reads,
)

from . import prompts
from .limits import Halt
from .state import Spend
from .steps import by_default

if TYPE_CHECKING:
    from .run import Run

_MOST_COMPACTIONS_IN_A_ROW = 4


class RunHooks:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._compacted, self._compactions_in_a_row = False, 0

    @hookimpl
    def luxe_event(self, session: Session, event: Event) -> None:
        run = self._run
        if isinstance(event, Answered | Decided) and (line := by_default(event)) not in run.progress.defaults:
            run.progress.defaults.append(line)
            run.unsaved = True
        if session is not run.session:
            return
        run.steps.event(event)
        run.waiting = isinstance(event, Retrying)
        match event:
            case Spent():
                for spend in (run.state.spend, run.progress.spend):
                    spend.setdefault(event.model, Spend()).add(event)
                run.unsaved = True
            case AssistantMessage():
                run.charge_turn()
                for call in event.calls:
                    run.idleness.called(call)
            case ToolResult():
                run.idleness.answered(event)
            case Compacted():
                self._compacted = True

    @hookimpl(tryfirst=True, specname="luxe_before_request")
    def luxe_before_compaction(self, session: Session) -> None:
        """A pause lets a reviewer or a sub-agent finish, but the cost cap holds them too."""
        limits = self._run.limits
        self._stop(session, limits.each_round() if session is self._run.session else limits.cost())

    @hookimpl(trylast=True)
    async def luxe_before_request(self, session: Session) -> None:
        if session is not self._run.session or session.stopping is not None:
            return
        mark = session.model.usable_window * self._run.options.pause_percent / 100
        if session.history.tokens > mark and not self._compacted:
            await session.make_room()
        self._compactions_in_a_row = self._compactions_in_a_row + 1 if self._compacted else 0
        self._compacted = False
        if session.history.tokens > mark:
            percent = 100 * session.history.tokens // session.model.usable_window
            self._stop(session, Halt(f"paused: the context is {percent}% full (--pause-percent)"))
        elif self._compactions_in_a_row >= _MOST_COMPACTIONS_IN_A_ROW:
            self._stop(session, Halt("paused: the context is full again after each compaction"))
        else:
            self._stop(session, self._run.limits.cost())

    def _stop(self, session: Session, halt: Halt | None) -> None:
        if halt:
            self._run.halt = halt
            session.stop(halt.why)

    @hookimpl
    def luxe_context(self, session: Session, moment: Moment) -> str | None:
        run = self._run
        if session is not run.session or moment != "compaction":
            return None
        return prompts.assignment(run.project.plan.phase(run.progress.number), run.progress, run.background())

    @hookimpl(trylast=True)
    def luxe_before_tool(self, effects: tuple[Effect, ...]) -> None:
        if not only_reads(effects):
            self._run.seal.enter()

    @hookimpl(tryfirst=True)
    def luxe_after_tool(self, effects: tuple[Effect, ...]) -> str | None:
        names = [] if only_reads(effects) else self._run.seal.leave()
        return f"Your change to {' and '.join(names)} was undone: it is frozen during a run." if names else None
