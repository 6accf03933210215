"""The turn: ask the model, run its calls, and go round until something ends it."""

from __future__ import annotations

import asyncio
import itertools
from contextlib import suppress
from typing import TYPE_CHECKING

from attrs import evolve

from ..basics.errors import ConfigError, ProviderError
from ..basics.text import one_line
from ..spec import hooks
from ..spec.core_settings import AgentSettings, NetworkSettings
from ..spec.events import EndReason, Note, Notice, TurnEnded
from ..spec.messages import AssistantMessage, ToolResult, UserMessage
from .approvals import Approvals
from .briefing import fit_brief, gather_context
from .execution import fit_images
from .history import UNFINISHED
from .inbox import Inbox
from .masking import masked_reply
from .repeats import Repeats
from .requests import next_reply
from .rounds import run_round
from .state import SessionState
from .surroundings import Surroundings

if TYPE_CHECKING:
    from .session import Session

_WRAP_UP = "This turn's tool rounds are used up. Call no tool: say what you did and what is left."
_REPEATING = "You keep making the same calls and getting the same results. Do something else, or this turn ends."
_EXIT_CODES: dict[EndReason, int] = {"done": 0, "tool": 0, "error": 1, "cancelled": 130}
_A_PERSON_IS_NEEDED = 3
_PATIENT_RESENDS = 3
_NO_ACCESS = (401, 403, 404)  # the HTTP statuses for a wrong key, and for a model that the key cannot have
_TOO_LARGE = 413  # an HTTP status, for too many bytes or too many tokens in a minute, whatever the window


def ended(reason: EndReason, text: str = "", detail: str = "") -> TurnEnded:
    """A turn's end, with the exit code that goes with its reason."""
    return TurnEnded(reason, text, detail, _EXIT_CODES.get(reason, _A_PERSON_IS_NEEDED))


def ended_by(error: Exception, session: Session, text: str = "") -> TurnEnded:
    end = TurnEnded("error", text, session.app.report(error), getattr(error, "exit_code", 1))
    if not isinstance(error, ProviderError):
        return end
    return evolve(end, failure=error.kind, no_access=_shows_no_access(error, session))


def _shows_no_access(error: ProviderError, session: Session) -> bool:
    if error.kind == "unreachable":  # a provider that has never answered has more likely a wrong address than an outage
        return session.model.provider not in session.app.models.answered
    return error.kind == "quota" or (error.kind == "fatal" and error.status in _NO_ACCESS)


class Turn:
    """One prompt with all its rounds."""

    def __init__(self, session: Session, state: SessionState, inbox: Inbox, approvals: Approvals) -> None:
        self._session, self._state, self._inbox, self._approvals = session, state, inbox, approvals
        self._plugins = session.app.plugins
        self._last_text = ""

    async def run(self, prompt: UserMessage | None) -> TurnEnded:
        """Always returns, and always leaves each call with a result. With no prompt, it goes on from the history."""
        session = self._session
        try:
            if prompt is not None:
                await self._begin(prompt)
            end = await self._rounds()
        except asyncio.CancelledError:
            end = self._end("cancelled", "Stopped.")
        except Exception as error:
            end = ended_by(error, session, self._last_text)
        self._answer_open_calls(UNFINISHED)
        try:
            _, refusals = await self._plugins.call_all(hooks.luxe_after_turn, session=session, end=end)
            for refusal in refusals:
                session.emit(Notice(f"Plugin {refusal.plugin}: {refusal}", "warning"))
        except asyncio.CancelledError:
            end = self._end("cancelled", "Stopped.")
        session.emit(end)
        return end

    async def _begin(self, prompt: UserMessage) -> None:
        session = self._session
        self._inbox.unsent = prompt
        model = await session.selection.prepare()
        self._inbox.unsent = None
        text = await self._plugins.rewrite_async(hooks.luxe_rewrite_prompt, session=session, prompt=prompt.text)
        typed = prompt.typed if prompt.text in text else ""  # what a plugin took out must not be stored
        # Not sooner, since that hook may have changed the branch or the files.
        surroundings = Surroundings(session) if self._inbox.next_turn_is_the_first else None
        images = await fit_images(session, prompt.images)
        self._plugins.call(hooks.luxe_find_secrets, app=session.app, output="")
        await fit_brief(session, self._state)
        session.emit(UserMessage(session.app.mask(text), images, typed=session.app.mask(typed)))
        self._inbox.turn_begins()
        if surroundings and model.endpoint.base_url:
            with suppress(ConfigError):  # the request will meet it again, if its provider uses this client
                session.app.http.client(model.endpoint.base_url)  # slow to make, so it is made while git works
        await gather_context(session, self._inbox, surroundings)

    async def _rounds(self) -> TurnEnded:
        session, repeats = self._session, Repeats()
        cap = session.settings(AgentSettings).round_cap()
        rounds = 0
        while rounds != cap:
            reply = await self._next_reply(allow_tools=True)
            if isinstance(reply, TurnEnded):
                return reply
            if not reply.calls:
                return self._end_with(reply)
            outputs = await run_round(session, self._approvals, reply.calls)
            pass_on_cancellation()
            if any(output.ends_turn for output in outputs):
                return self._end("tool")
            match repeats.add(reply.calls, outputs):
                case "warn":
                    session.note(_REPEATING)
                case "stop":
                    return self._end("repeating", "Stopped: the model kept repeating the same calls.")
            rounds += 1
        return await self._wrap_up(rounds)

    async def _wrap_up(self, cap: int) -> TurnEnded:
        """At the cap, the model gets one more reply, to say where things stand."""
        self._session.note(_WRAP_UP)
        reply = await self._next_reply(allow_tools=False)
        if isinstance(reply, TurnEnded):
            return reply
        self._answer_open_calls("Not run: no rounds left.", refused=True)
        return self._end("limit", f"Stopped at the cap of {cap} tool rounds (agent.max_tool_iterations).")

    async def _next_reply(self, allow_tools: bool) -> AssistantMessage | TurnEnded:
        """The model's reply, which is now in the history, or the end of the turn if there can be none."""
        session = self._session
        for overflows in itertools.count():
            await session.selection.prepare()
            await fit_brief(session, self._state)
            await self._plugins.call_async(hooks.luxe_before_request, session=session)
            if session.stopping is not None:
                return self._end("stopped", session.stopping)
            await gather_context(session, self._inbox)
            for text in self._inbox.take_notes():
                session.emit(Note(session.app.mask(text)))
            if session.history.tokens > session.model.usable_window:
                break
            try:
                reply = await next_reply(session, allow_tools=allow_tools)
            except ProviderError as error:
                if error.kind != "overflow":
                    raise
                if error.status == _TOO_LARGE and not error.window:
                    if await self._may_resend_large_request(overflows):
                        continue
                    return self._end("context", f"Stopped: the request is too large. {error}")
                session.selection.limit_window(error.window)
                if overflows or not await session.make_room():
                    break
            else:
                masked = masked_reply(session.app.secrets, reply)
                self._last_text = masked.text
                session.emit(masked)
                return reply
        size = f"about {session.history.tokens:,} tokens, in a window of {session.model.window:,}"
        return self._end("context", f"Stopped: the context is full ({size}). Compact it or start a new session.")

    async def _may_resend_large_request(self, earlier_refusals: int) -> bool:
        """Make room if that can be done. A patient run tries again even if not: a refusal costs nothing, and behind
        a router the next server may have other limits."""
        is_patient = self._session.settings(NetworkSettings).is_patient
        if earlier_refusals >= (_PATIENT_RESENDS if is_patient else 1):
            return False
        return await self._session.make_room() or is_patient

    def _answer_open_calls(self, text: str, refused: bool = False) -> None:
        for call in self._session.history.open_calls[:]:
            self._session.emit(ToolResult(call.id, call.name, text, is_error=True, refused=refused))

    def _end_with(self, reply: AssistantMessage) -> TurnEnded:
        match reply.stop:
            case "length":
                return self._end("limit", "The reply was cut off by the model's output limit.")
            case "refusal":
                detail = f"The provider declined to finish this reply. {one_line(reply.refusal, 400)}".strip()
                return evolve(self._end("error", detail), failure="declined")
        return self._end("done")

    def _end(self, reason: EndReason, detail: str = "") -> TurnEnded:
        return ended(reason, self._last_text, detail)


def pass_on_cancellation() -> None:
    """Raise a cancellation of this task that was absorbed on the way, as it is to let a file write finish."""
    task = asyncio.current_task()
    if task and task.cancelling():
        raise asyncio.CancelledError
