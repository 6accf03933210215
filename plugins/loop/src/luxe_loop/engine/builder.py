"""The agent that builds one phase: its session, its two tools, and its turns."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Annotated, Any

from attrs import frozen

from luxe_core import (
    Answered,
    App,
    AssistantMessage,
    Compacted,
    ConfigError,
    Decided,
    Event,
    Output,
    Retrying,
    Session,
    Spent,
    TextDelta,
    ThinkingDelta,
    Tool,
    ToolResult,
    ToolStarted,
    TurnEnded,
    tool,
)

from ..records.events import AgentActed, Remark
from ..records.state import Progress, ProviderWait
from ..settings import LoopSettings
from .briefing import instructions, prompt
from .context import Run
from .context_watch import ContextWatch
from .idleness import Idleness
from .journal import Notebook
from .limits import Halt
from .meter import Meter
from .options import Options

_LONGEST_WAIT_SECS = 6 * 3600
_ENDS_A_WAIT = (TextDelta, ThinkingDelta, AssistantMessage, Compacted, TurnEnded)


@frozen
class Claim:
    """What the agent said in calling `phase_done`."""

    summary: str
    commit_message: str


def session_settings(options: Options) -> dict[str, Any]:
    settings: dict[str, Any] = {"network.retries": None, "network.max_wait_secs": _LONGEST_WAIT_SECS}
    if options.compact_percent:
        settings["compaction.at"] = options.compact_percent / 100
    return settings


class Builder:
    """A session that is at work on a phase. After `turn`, its attributes say how the turn went."""

    session: Session

    def __init__(self, run: Run, app: App, phase: Progress) -> None:
        self._run, self._app, self._phase = run, app, phase
        self.idleness = Idleness()
        self.assignment: Callable[[], str] = lambda: ""  # what to tell it again after compaction
        self.claim: Claim | None = None
        self.blocked: str | None = None
        self.halt: Halt | None = None
        self.ran_out_of_rounds = False
        self.is_waiting = False  # for the provider, between tries
        self.max_rounds = app.settings(LoopSettings).max_rounds
        self._notebook = Notebook(run.app, app)
        self._meter, self._context = Meter(run, phase), ContextWatch(run.options.pause_percent)
        self._messages_heard = len(run.state.messages)
        self._changing_calls = 0

    @asynccontextmanager
    async def opened(self, model: str | None) -> AsyncIterator[None]:
        """Open its session, and stand in the run's `builders` meanwhile, through which the hooks find it."""
        run, settings = self._run, session_settings(self._run.options)
        if run.checking_secs:
            settings["network.expected_pause_secs"] = run.checking_secs
        resume, run.session_to_resume = run.session_to_resume, None
        self.session = await self._app.open_session(
            model=model,
            mode=run.mode,
            extra_tools=self._tools(),
            instructions=instructions(),
            settings=settings,
            resume=resume,
        )
        run.builders[self.session] = self
        try:
            async with self.session:
                if "phase_done" not in self.session.tools:
                    raise ConfigError("That session is not one of the loop's. Start without --continue or --resume.")
                yield
        finally:
            del run.builders[self.session]
            run.count_usage(self.session)

    def _tools(self) -> list[Tool]:
        @tool(effects=lambda: [], concludes=True)
        async def phase_done(
            summary: Annotated[
                str, "What you did, in a few sentences. If it was sent back, what you did or say to that."
            ],
            commit_message: Annotated[str, "For the whole phase, if you were asked for one."] = "",
        ) -> Output:
            """Claim that this phase is complete, which starts its checks."""
            self.claim = Claim(summary, commit_message)
            return Output("The checks run now.", ends_turn=True)

        @tool(effects=lambda: [], concludes=True)
        async def phase_blocked(reason: Annotated[str, "What stands in the way, and what a person must do."]) -> Output:
            """Give up on this phase, because it cannot go on without a person."""
            self.blocked = reason
            return Output("The phase is set aside for a person.", ends_turn=True)

        return [phase_done, phase_blocked]

    async def turn(self, text: str) -> TurnEnded:
        run = self._run
        self.claim, self.blocked, self.ran_out_of_rounds = None, None, False
        run.journal.tend()
        self._notebook.hand_out()
        try:
            with self._meter.turn():
                return await self.session.send(text)
        finally:
            self.is_waiting = False
            while self._changing_calls:  # those that were cancelled
                self.after_change()
            run.seal.inspect()

    def has_heard_all_messages(self) -> None:
        self._messages_heard = len(self._run.state.messages)

    def missed_messages(self) -> list[str]:
        """What a person has said since this agent's last request, and no other phase's agent will hear."""
        self._run.take_messages()
        state = self._run.state
        is_the_last = len(state.open_phases) == 1
        return [
            message.text
            for message in state.messages[self._messages_heard :]
            if message.phase == self._phase.number or (message.phase is None and is_the_last)
        ]

    # What the hooks pass on

    def on_event(self, session: Session, event: Event) -> None:
        """An event of its own session, or of a sub-agent's or a reviewer's."""
        if isinstance(event, Answered | Decided):
            self._meter.answered_by_default(event)
        self._note_provider_wait(event)
        if session is not self.session:
            self._show_a_reviewers_step(session, event)
            return
        self._run.emit(AgentActed(event), self._phase)
        self.is_waiting = isinstance(event, Retrying)
        match event:
            case Spent():
                self._meter.spent(event)
            case AssistantMessage():
                self._meter.replied(session)
                for call in event.calls:
                    self.idleness.called(call)
            case ToolResult():
                self.idleness.answered(event)
            case Compacted():
                self._context.was_compacted = True
            case Retrying() if self.claim and not session.busy and not self.missed_messages():
                # The reviewer is waiting for its provider. If the run ends meanwhile, the next goes on from the review.
                self._phase.unreviewed_claim = session.app.mask(self.claim.summary)

    def _note_provider_wait(self, event: Event) -> None:
        """For `luxe loop status`, which reads the stored state."""
        run, phase = self._run, self._phase
        if isinstance(event, Retrying):
            now = time.time()
            since = phase.provider_wait.since if phase.provider_wait else now
            phase.provider_wait, run.is_unsaved = ProviderWait(run.line(event.reason), since, now + event.seconds), True
        elif phase.provider_wait and isinstance(event, _ENDS_A_WAIT):
            phase.provider_wait, run.is_unsaved = None, True

    def _show_a_reviewers_step(self, session: Session, event: Event) -> None:
        """Without these a long review looks like a hang. A sub-agent works within a turn, and has a card there."""
        if not isinstance(event, ToolStarted) or self.session.busy:
            return
        used = session.tools.get(event.call.name)
        if used and not used.concludes:
            self._run.emit(Remark(f"the reviewer: {used.name} {event.summary}", minor=True), self._phase)

    def before_compaction(self, session: Session) -> None:
        run = self._run
        if session is not self.session:  # a pause lets a reviewer or a sub-agent finish, but the cost cap holds them
            self._stop(session, run.limits.cost())
        elif halt := run.halt or run.limits.before_a_request():
            self._stop(session, halt)
        elif self._meter.rounds >= self.max_rounds:
            self.ran_out_of_rounds = True
            session.stop(f"Stopped at {self.max_rounds} rounds (loop.max_rounds).")
        else:
            self._pass_on_messages()
            if self._phase.attempt and self._app.runner.busy:
                self._phase.attempt.had_background_job = True

    def _pass_on_messages(self) -> None:
        self._run.take_messages()
        for message in self._run.state.messages[self._messages_heard :]:
            if message.phase in (None, self._phase.number):
                self.session.steer(message.text)
        self.has_heard_all_messages()

    async def after_compaction(self, session: Session) -> None:
        if session is self.session and session.stopping is None:
            self._stop(session, await self._context.make_room(session) or self._run.limits.cost())

    def _stop(self, session: Session, halt: Halt | None) -> None:
        if halt:
            self.halt = halt
            session.stop(halt.why)

    def before_change(self) -> None:
        self._changing_calls += 1
        self._run.seal.enter()

    def after_change(self) -> str | None:
        """Returns what the agent should know of its call."""
        notes = []
        if self._changing_calls:
            self._changing_calls -= 1
            if put_back := self._run.seal.leave():
                notes.append(prompt("frozen", files=" and ".join(put_back)))
        if self._notebook.take_in():
            notes.append(prompt("notes_kept"))
        return "\n".join(notes) or None
