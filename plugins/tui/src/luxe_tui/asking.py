"""The person at the terminal, as the agent's `User`.

A question can appear under the user's fingers at any moment. So it takes the keyboard only once the composer is
empty and no key is on its way, and one that asks for consent takes nothing but a deliberate choice.
"""

from __future__ import annotations

import asyncio
import time
from typing import TYPE_CHECKING

from attrs import evolve
from textual import events
from textual.geometry import Size
from textual.widget import Widget

from luxe_core import Approval, Decision, Option, Question, one_line

from . import luxe_question_widget
from .cards import Card, NoticeCard
from .numbered import NumberedChoices
from .panel import Answer, Pending

if TYPE_CHECKING:
    from .app import LuxeApp

REACTION_SECS = 0.35
"""A question of consent takes no key sooner than this after it appears, or after the last key."""

_HINTS_FOR_TYPING = {Decision(allowed=True): "Or type y", Decision(allowed=False): "Or type why, and the agent is told"}
_YES = ("y", "yes")
_POLL_SECS = 0.05
_PASTE_SECS = 0.02  # nobody types two keys in this time


class Person:
    """Puts the agent's questions and approvals on the screen, one at a time."""

    def __init__(self, ui: LuxeApp) -> None:
        self._ui = ui
        self.typed_answer: NumberedChoices | None = None  # set while the composer is where a question is answered
        self._consent: Pending[Answer] | None = None  # set while the question on the screen asks for consent
        self._armed_at: float | None = None  # when it took the keyboard
        self._must_choose = False  # enter alone does not take its current option
        self._entered_at = 0.0  # when enter last reached it
        self._was_pasted = False  # text followed that enter at once, so it was a line break in a paste
        self.drafts_aside: list[str] = []  # they return to the composer once the question is answered

    async def ask(self, question: Question) -> Answer:
        return await self._show_and_wait("Question", question)

    async def approve(self, approval: Approval) -> Decision:
        # The call being judged is the last that started. Its card shows the preview, however long that is.
        card = next(reversed(self._ui.conversation.feed.running.values()), None)
        subject = one_line(f"{approval.tool} {approval.summary}", 60)
        choices = approval.choices()
        options = tuple(Option(one.label, _HINTS_FOR_TYPING.get(choices[one], one.reason)) for one in choices)
        question = Question(f"Allow {subject}? {approval.reason}", options, consent=True)
        if card:
            card.set_preview(approval.preview)
        else:
            self._ui.conversation.tell(approval.preview)
        try:
            return _as_decision(" ".join(await self._show_and_wait("Approval", question)), choices)
        finally:
            if card:
                card.set_preview("")

    def sent_a_message(self) -> None:
        """A message in place of consent is a no. The agent hears it at once, and can ask again."""
        if self._consent:
            self._consent.give(None)

    def set_draft_aside(self) -> None:
        """Empty the composer until the question is answered."""
        self.drafts_aside.append(self._ui.composer.text)
        self._ui.composer.put("")

    def holds_back(self, key: events.Key) -> bool:
        """Whether this is an enter that would give consent, and was not aimed at the question."""
        if not self._consent or self._armed_at is None:
            return False
        self._watch_for_paste(key)
        if key.is_printable or key.key in ("up", "down"):
            self._must_choose = False
        if key.key != "enter" or self.typed_answer:
            return False
        if self._must_choose:
            self._ui.status.flash("Choose first: type a number, or use ↑ and ↓.")
        return self._must_choose or key.time < self._armed_at

    def _watch_for_paste(self, key: events.Key) -> None:
        """Some pastes arrive as plain keys, such as those of tmux's paste-buffer."""
        if key.key == "enter" and not self._must_choose:
            self._entered_at = key.time
        elif key.is_printable and key.time - self._entered_at < _PASTE_SECS:
            self._was_pasted = True

    async def _show_and_wait(self, title: str, question: Question) -> Answer:
        ui, pending = self._ui, Pending[Answer]()
        question, card = _fit_to_screen(question, ui.size)
        offered = ui.luxe.plugins.call(luxe_question_widget, question=question, answer=pending.give)
        widget: Widget = offered[0] if offered else NumberedChoices(ui.palette.console, question, pending)
        if question.document:
            from .plan.approving import DocumentCard, DocumentKeys

            card = DocumentCard(ui, question)
            widget = DocumentKeys(ui, card, widget) if offered else widget
        was_in_a_menu = bool(ui.panel.pending) and not ui.activity.asking
        if was_in_a_menu:  # the panel shows one thing at a time
            ui.panel.border_subtitle = "A question is waiting · esc shows it"
            ui.alert(question.question)
        async with ui.panel.showing(title, widget, pending):
            if card:
                ui.conversation.feed.add(card)
            self._consent = pending if question.consent else None
            ui.wait_for_user(question.question)
            try:
                was_writing = await self._wait_for_keyboard(question, pending, needs_composer=not offered)
                # Someone in the middle of saying something may press enter once more, without looking.
                self._must_choose = was_writing or was_in_a_menu or ui.conversation.has_waiting
                self._armed_at, self._entered_at, self._was_pasted = time.monotonic(), 0.0, False
                if isinstance(widget, NumberedChoices):
                    self.typed_answer = widget
                ui.panel.arm()
                answer = await pending.result or ()
                if answer and question.consent:
                    await asyncio.sleep(_POLL_SECS)  # for the rest of a paste to arrive
                if self._was_pasted:
                    ui.status.flash("Pasted text is not taken as an answer.")
                    return ()
                return answer
            finally:
                self.typed_answer = self._consent = self._armed_at = None
                ui.frame.remove_class("unused")
                ui.give_back("\n".join(self.drafts_aside))
                self.drafts_aside = []
                ui.wait_for_user(None)

    async def _wait_for_keyboard(self, question: Question, pending: Pending[Answer], needs_composer: bool) -> bool:
        """Leave the keys to the composer until it is empty and they have paused. True if it held a draft."""
        ui, shown = self._ui, time.monotonic()
        was_writing = False
        while not pending.result.done():
            has_draft = bool(ui.composer.text) or ui.is_away
            was_writing = was_writing or has_draft
            ui.frame.set_class(not (has_draft or needs_composer), "unused")
            hint = _draft_hint(question) if has_draft else ""
            if ui.panel.border_subtitle != hint:
                ui.panel.border_subtitle = hint
            pause = REACTION_SECS if question.consent or was_writing else 0
            has_paused = time.monotonic() >= max(shown, ui.last_key) + pause
            if has_paused and not has_draft and not ui.composer.message_queue_size:
                break
            await asyncio.wait([pending.result], timeout=_POLL_SECS)
        return was_writing


def _fit_to_screen(question: Question, screen: Size) -> tuple[Question, Card | None]:
    """The question for the panel, and a card for what must be read above it, where the user can scroll."""
    if question.document:  # which is the card
        return question, None
    lines = question.question.strip().split("\n")
    rows = sum(1 + len(line) // max(1, screen.width) for line in lines)
    if rows <= screen.height // 3:
        return question, None
    return evolve(question, question=one_line(lines[0], 200)), NoticeCard(question.question, "?", "none")


def _draft_hint(question: Question) -> str:
    effect = "sends your draft instead" if question.consent else "sends your draft"
    return f"enter {effect} · ctrl+c sets it aside, to answer"


def _as_decision(answer: str, choices: dict[Option, Decision]) -> Decision:
    if answer.strip().lower() in _YES:
        return Decision(allowed=True)
    by_label = {option.label: decision for option, decision in choices.items()}
    return by_label.get(answer, Decision(allowed=False, reason=answer))
