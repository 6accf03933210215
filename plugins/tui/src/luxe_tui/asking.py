"""The person at the terminal, as the agent's `User`."""

from __future__ import annotations

import asyncio
import re
import time
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from luxe_core import Approval, Decision, Option, Question

from .hooks import luxe_question_widget
from .paint import Line, Painted, Painter, styled
from .panel import Pending

if TYPE_CHECKING:
    from .app import LuxeApp

REACTION_SECS = 0.35
"""An approval takes no key sooner than this: nobody has read it yet."""
TYPING_PAUSE_SECS = 1.2
"""Someone with a draft keeps the keyboard until they pause for this long."""

_DECISIONS = {
    Option("Allow once"): Decision(allowed=True),
    Option("Allow for this session", "This command or this file, from now on"): Decision(True, for_session=True),
    Option("Refuse", "Or type why, and the agent is told"): Decision(allowed=False),
}


class NumberedChoices(Painted):
    """A question without the picker plugin. It is answered in the composer."""

    def __init__(self, console: Console, question: Question, pending: Pending[tuple[str, ...]]) -> None:
        super().__init__(console)
        self._question, self._pending = question, pending

    def paint(self, painter: Painter) -> list[Line]:
        question = self._question
        lines = painter.prose(styled(question.question, "bold"))
        for number, option in enumerate(question.options, start=1):
            mark = Text(" (recommended)" if option.label == question.recommended else "", "ok")
            lines += painter.marked(
                f"{number}. ", Text.assemble(styled(option.label), mark, styled(f"  {option.reason}", "muted"))
            )
        ways = [("numbers" if question.multiple else "a number", question.options), ("an answer", question.free_text)]
        return [*lines, painter.row(Text(f"Send {' or '.join(way for way, open in ways if open)} below", "muted"))]

    def take(self, text: str) -> None:
        question = self._question
        labels = {str(number): option.label for number, option in enumerate(question.options, start=1)}
        words = re.split(r"[\s,]+", text.strip())
        if all(word in labels for word in words) and (question.multiple or len(words) == 1):
            self._pending.give(tuple(labels[word] for word in dict.fromkeys(words)))
        elif question.free_text:
            self._pending.give((text,))


class Person:
    """`typed_answer` is set while the composer is where a question is answered."""

    def __init__(self, ui: LuxeApp) -> None:
        self._ui = ui
        self.typed_answer: NumberedChoices | None = None

    async def ask(self, question: Question) -> tuple[str, ...]:
        return await self._put("Question", question, 0)

    async def approve(self, approval: Approval) -> Decision:
        ui = self._ui
        # The call being judged is the last that started. Its card shows the preview, however long that is.
        card = next(reversed(ui.conversation.feed.running.values()), None)
        text = f"Allow {approval.tool} {approval.summary}".strip() + f"?\n{approval.reason}"
        if card:
            card.set_preview(approval.preview)
        try:
            answer = await self._put("Approval", Question(text, tuple(_DECISIONS)), REACTION_SECS)
        finally:
            if card:
                card.set_preview("")
        by_label: dict[tuple[str, ...], Decision] = {
            (option.label,): decision for option, decision in _DECISIONS.items()
        }
        return by_label.get(answer) or Decision(allowed=False, reason=" ".join(answer))

    async def _put(self, title: str, question: Question, delay: float) -> tuple[str, ...]:
        ui, pending = self._ui, Pending[tuple[str, ...]]()
        offered = ui.luxe.plugins.call(luxe_question_widget, question=question, answer=pending.give)
        widget = offered[0] if offered else NumberedChoices(ui.palette.console, question, pending)
        async with ui.panel.showing(title, widget, pending):
            ui.wait_for_user(question.question)
            draft = ""
            try:
                await self._hands_off(delay, pending)
                if not offered:
                    self.typed_answer, draft = widget, ui.composer.text
                    ui.composer.put("")
                ui.panel.arm()
                return await pending.result or ()
            finally:
                self.typed_answer = None
                ui.give_back(draft)
                ui.wait_for_user(None)

    async def _hands_off(self, delay: float, pending: Pending[tuple[str, ...]]) -> None:
        """Until then, keys go on landing in the composer, where they were aimed."""
        ui, shown = self._ui, time.monotonic()
        while not pending.result.done():
            pause = TYPING_PAUSE_SECS if ui.composer.text else delay
            if (wait := max(shown + delay, ui.last_key + pause) - time.monotonic()) <= 0:
                return
            await asyncio.wait([pending.result], timeout=wait)
