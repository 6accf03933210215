"""What a person does to a run from its screen: telling it things, answering it, ending it and taking it up again."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from luxe_core import LuxeError, Option, Question, one_line
from luxe_core.runs import PhaseView, Starter

from ..diffs import show_diff
from ..panel import Answer
from .desk import Desk
from .waiting import wait_in

if TYPE_CHECKING:
    from .following import Night

_QUESTION_CHARS = 300  # the phase's cards have the whole of it
_NOT_NOW = Option("Not now", "Or type your answer, and it goes on")
_SEE = Option("See its changes")
_RETRY = Option("Try again", "With its work so far, and nothing new to go on")
_ACCEPT = Option("Accept it as it is", "It stays unverified")
_CARRY_ON = Option("Keep running")
_PAUSE = Option("Pause", "After the current step")
_STOP = Option("Stop now", "Its commands are ended, and nothing is undone")
_TELL_AND_GO = Option("Tell the loop, and go on", "It is taken up where it stopped")
_TELL_LATER = Option("Keep it for the loop's next start")
_CONVERSE = Option("Send it to the conversation", "The loop stays as it is")


class Steering:
    """Asks the user what they want of the run, and does it.

    `say` puts a line on the screen, and `choose` makes a phase the chosen one.
    """

    def __init__(
        self, night: Night, desk: Desk, say: Callable[[str], None], choose: Callable[[PhaseView | None], None]
    ) -> None:
        self._night, self._runs, self._desk, self._say, self._choose = night, night.runs, desk, say, choose
        self._answered_a_closing_run = False  # which ends without taking the answer, and is then started again
        self._is_asking_the_others = False  # one parked phase has its answer, and the start waits for the rest
        self._showing_changes = asyncio.Lock()

    async def _ask(
        self, title: str, text: str, *options: Option, still_holds: Callable[[], bool], free_text: bool = False
    ) -> str:
        question = Question(text, options, free_text=free_text, consent=True)
        return " ".join(await self._desk.ask(question, title, still_holds))

    def _is_running(self) -> bool:
        return self._night.run.is_running

    def _is_at_rest(self) -> bool:
        return not self._night.run.is_running

    def _is_parked(self, phase: PhaseView) -> bool:
        return any(one.number == phase.number and one.status == "parked" for one in self._night.run.phases)

    def owes_a_start(self) -> bool:
        """Asked at each change of the run: whether it has just ended, too soon to take an answer that it was given."""
        run, was_answered = self._night.run, self._answered_a_closing_run
        is_unread = was_answered and bool(run.unread)
        self._answered_a_closing_run = is_unread and run.state == "running"
        return is_unread and run.state == "paused"

    async def show_changes(self, phase: PhaseView) -> None:
        if self._showing_changes.locked():  # enter was pressed again while the diff was being made
            return
        async with self._showing_changes:
            if not (diff := await self._runs.diff(phase.number)):
                raise LuxeError(f"Phase {phase.label} has changed no files.")
            await show_diff(self._night.ui, f"Phase {phase.label}: {phase.title}".removesuffix(": "), diff)

    async def send(self, text: str, phase: PhaseView | None) -> bool:
        """Pass a message to the run, or to one of its open phases. False if it is for the conversation after all."""
        if phase and phase.status == "parked" and self._night.run.is_running:
            await self._give_answer(phase, text)
            return True
        answer = _TELL_LATER.label
        if not self._night.run.is_running:
            whom = f"phase {phase.label}" if phase else "the loop"
            asked = f"What should become of your message for {whom}? No run is going."
            options = (_TELL_AND_GO, _TELL_LATER, _CONVERSE)
            answer = await self._ask("Message", asked, *options, still_holds=self._is_at_rest)
        if answer in (_TELL_AND_GO.label, _TELL_LATER.label):
            self._runs.tell(text, phase.number if phase else None)
        elif answer != _CONVERSE.label:
            self._desk.field.put(text)
        if answer == _TELL_AND_GO.label:
            await self.go_on(again=True)
        return answer != _CONVERSE.label

    async def answer(self, phase: PhaseView) -> None:
        """Put a parked phase's question to the user."""
        self._choose(phase)
        title, text = f"Phase {phase.label} is parked", one_line(phase.question, _QUESTION_CHARS)
        options, is_parked = (_NOT_NOW, _SEE, _RETRY, _ACCEPT), partial(self._is_parked, phase)
        while (answer := await self._ask(title, text, *options, still_holds=is_parked, free_text=True)) == _SEE.label:
            try:
                await self.show_changes(phase)
            except LuxeError as error:
                self._say(str(error))
        if answer == _ACCEPT.label:
            if self._night.run.is_running:
                raise LuxeError("A phase can be accepted only between runs. Pause the loop first, with ctrl+p.")
            self._say(f"Accepting phase {phase.label}…")
            await self._runs.accept(phase.number)
            self._say("")
            self._choose(None)
        elif answer not in ("", _NOT_NOW.label):
            await self._give_answer(phase, "Try again." if answer == _RETRY.label else answer)

    async def _give_answer(self, phase: PhaseView, text: str) -> None:
        self._runs.tell(text, phase.number)
        self._choose(None)
        run = self._night.run
        if run.is_running:
            # A run with work in hand takes the answer itself, unless a person or a limit ends it, which must hold.
            self._answered_a_closing_run = not any(other.status == "working" for other in run.phases)
            return
        # A start takes every parked phase up, so the others are asked about first.
        if self._is_asking_the_others:
            return
        self._is_asking_the_others = True
        try:
            for other in run.phases:
                if other.number != phase.number and self._is_parked(other) and self._is_at_rest():
                    await self.answer(other)
        finally:
            self._is_asking_the_others = False
        if self._is_at_rest():  # else another window has started it meanwhile
            await self.go_on(again=True)

    async def go_on(self, *, again: bool) -> None:
        """Start the run. That takes a few seconds, and goes on if the user leaves this screen meanwhile."""
        self._answered_a_closing_run = False
        night, desk = self._night, self._desk

        async def ask(question: Question) -> Answer:
            if not desk.is_attached:
                return await night.in_the_conversation.ask(question)
            return await desk.ask(question, still_holds=self._is_at_rest)

        async def wait(text: str, work: asyncio.Future[Any]) -> None:
            await wait_in(desk.panel if desk.is_attached else night.ui.panel, text, work)

        start = asyncio.create_task(night.begin((), Starter(ask, night.ui.conversation.tell, wait), again=again))
        try:
            await asyncio.shield(start)
        except asyncio.CancelledError:
            night.ui.start(asyncio.wait_for(start, None))  # if it fails now, the conversation says why
            raise

    async def control(self) -> None:
        """Offer what can be done to the run as a whole."""
        run = self._night.run
        if run.state == "finished":
            raise LuxeError("Every phase is done.")
        if not run.is_running:
            await self.go_on(again=False)
            return
        options = (_CARRY_ON, _STOP) if run.state == "pausing" else (_CARRY_ON, _PAUSE, _STOP)
        asked = "Pause or stop the loop? You can go on later."
        if not (answer := await self._ask("The loop", asked, *options, still_holds=self._is_running)):
            return
        self._answered_a_closing_run = False
        if answer == _STOP.label:
            self._runs.stop()
        else:
            self._runs.pause(answer == _PAUSE.label)
