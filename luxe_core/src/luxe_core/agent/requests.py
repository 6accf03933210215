"""Asking a model for one reply: the hooks around it, the tries and the bill."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from attrs import evolve

from ..basics.errors import ConfigError, ProviderError
from ..spec import hooks
from ..spec.core_settings import NetworkSettings
from ..spec.events import Note, Retrying, Spent
from ..spec.messages import (
    AssistantMessage,
    Message,
    Part,
    Reasoning,
    Text,
    ToolCall,
    Usage,
    estimate_tokens,
    portable_id,
)
from ..spec.models import Model, Request
from ..spec.reply import ReplyBuilder
from ..system.deadlines import paused
from .masking import MaskedDeltas
from .retries import Retries
from .timing import Pauses, unless_stalled

if TYPE_CHECKING:
    from .session import Session

_MOST_CONCESSIONS = 12  # so that a plugin that always has another request to offer cannot hold a turn for ever
_WAITING_WOULD_NOT_HELP = ("fatal", "overflow", "quota")
_KEY_REFUSED = (401, 403)
_CUT_WHILE_THINKING = "Your last reply reached the output limit before it said anything. Think less, and act sooner."
_EMPTY = "Your last reply was empty. Call a tool, or give your answer as text."
_CALL_MISSING = "Your last reply ended as if to call a tool, but no call arrived, so nothing ran. Make the call again."


async def next_reply(session: Session, *, allow_tools: bool) -> AssistantMessage:
    """The next reply in the conversation, streamed as events."""
    history = session.history
    request = await _request(session, history.messages, history.tokens, None, allow_tools=allow_tools, is_aside=False)
    return await _Tries(request, history.tokens).run()


async def reply_aside(session: Session, messages: Sequence[Message], max_tokens: int | None) -> AssistantMessage:
    """A silent reply to other messages than the history's, with no tool calls."""
    size = session.history.fixed_tokens + sum(map(estimate_tokens, messages))
    request = await _request(session, messages, size, max_tokens, allow_tools=False, is_aside=True)
    return await _Tries(request, size).run()


async def _request(
    session: Session,
    messages: Sequence[Message],
    size: int,
    max_tokens: int | None,
    *,
    allow_tools: bool,
    is_aside: bool,
) -> Request:
    model, history = await session.selection.prepare(), session.history
    return Request(
        session,
        model,
        session.thinking,
        history.system,
        history.tools,
        messages,
        allow_tools,
        _output_limit(model, size, max_tokens),
        is_aside,
        session.shared(Pauses).expected_after_this_request(),
    )


def _output_limit(model: Model, prompt_tokens: int, wanted: int | None) -> int | None:
    """The lowest of what is wanted, what the model can write, and what the window has room for."""
    limits = [limit for limit in (wanted, model.max_tokens) if limit]
    if not limits:
        return None
    room = model.window - prompt_tokens * 11 // 10  # the prompt's size is an estimate
    return min(*limits, max(room, model.window // 16))


class _Tries:
    """Tries one request until it gives a usable reply, or until there is to be no other try."""

    def __init__(self, request: Request, size: int) -> None:
        self._request, self._size = request, size  # the prompt's expected tokens
        self._session, self._plugins = request.session, request.session.app.plugins
        self._retries = Retries(request.session)
        self._stall_secs = request.session.settings(NetworkSettings).stall_timeout_secs

    async def run(self) -> AssistantMessage:
        session, key_is_new = self._session, False
        while True:
            try:
                return await self._try_once()
            except ProviderError as error:
                key_is_new = error.status in _KEY_REFUSED and not key_is_new and await self._renew_key(error)
                if key_is_new:
                    continue
                error.args = (session.app.mask(f"{self._request.model.name}: {error}"),)
                wait = Retrying(str(error), self._retries.next_delay(error))
                if error.advice:
                    self._tell_model(session.app.mask(error.advice))
            session.emit(wait)
            with paused():
                await asyncio.sleep(wait.seconds)

    async def _try_once(self) -> AssistantMessage:
        session, model = self._session, self._request.model
        request = await self._plugins.rewrite_async(hooks.luxe_rewrite_request, request=self._request)
        deltas = MaskedDeltas(session.app.secrets, (lambda delta: None) if request.is_aside else session.emit)
        builder = ReplyBuilder(deltas.add, self._bill, request.thinking_tags)
        try:
            request = await self._stream(request, builder)
            await self._plugins.call_async(
                hooks.luxe_after_reply, request=request, usage=builder.usage, sent=self._size
            )
            reply = builder.finish(model.name)
            reply = await self._plugins.rewrite_async(hooks.luxe_rewrite_reply, request=request, reply=reply)
        except asyncio.CancelledError:
            deltas.flush()
            said = session.app.mask(builder.text_so_far)
            if said.strip() and not request.is_aside:
                session.emit(AssistantMessage((Text(said),), model.name, stop="cancelled"))
            raise
        finally:
            deltas.flush()
            self._bill(builder)
        session.app.models.answered.add(model.provider)
        if reply.stop == "refusal" and self._retries.has_another_for("declined"):
            raise ProviderError(f"the provider declined to answer. {reply.refusal}".strip(), "declined")
        _require_substance(reply, must_call=builder.promised_a_call and request.allow_tools)
        return _with_usable_ids(reply, session.history.call_ids)

    async def _stream(self, first: Request, builder: ReplyBuilder) -> Request:
        """Have the provider stream a reply. Returns the request that it took, which plugins may have lessened."""
        app, history = self._session.app, self._session.history
        request, concessions = first, 0
        while True:
            try:
                complete = app.providers[request.model.endpoint.api].complete
                with paused():
                    await unless_stalled(complete(request, builder), builder, self._stall_secs)
                break
            except ProviderError as error:
                if error.kind not in _WAITING_WOULD_NOT_HELP or builder.started or concessions == _MOST_CONCESSIONS:
                    raise
                lesser = await self._plugins.call_async(hooks.luxe_request_refused, request=request, error=error)
                if not lesser:
                    raise
                app.log(f"{request.model.name}: {error}")
                request = lesser[0]
                concessions += 1
        # History only grows, so whatever in it was refused would fail every later request too.
        if request.messages is not first.messages and first.messages is history.messages:
            history.messages[:] = request.messages
        return request

    def _bill(self, builder: ReplyBuilder) -> None:
        model, cost = self._request.model, builder.cost
        if builder.asked_model and (builder.usage.total or builder.stop):
            if cost is None and model.cost:
                usage = builder.usage if builder.usage.total else self._estimated_usage(builder)
                cost = model.cost.of(usage, builder.long_cache_writes)
            self._session.emit(Spent(model.name, builder.usage, cost))

    def _estimated_usage(self, builder: ReplyBuilder) -> Usage:
        """For a service that counts no tokens. Taken as free, its requests would never reach a limit on cost."""
        return Usage(self._size, estimate_tokens(AssistantMessage(builder.parts)))

    async def _renew_key(self, refusal: ProviderError) -> bool:
        """Get a new key in place of one that may have expired. False if there is no other to be had."""
        try:
            if not await self._session.selection.renew_key():
                return False
        except ConfigError as error:  # the key's command worked before, so it may well work again
            refusal.args, refusal.kind = (f"{refusal} {error}",), "passing"
            return False
        self._request = evolve(self._request, model=self._session.model)
        return True

    def _tell_model(self, advice: str) -> None:
        """The same request would most likely get the same reply, so the next one says what was wrong with it."""
        *earlier, last = self._request.messages
        if not self._request.is_aside:
            self._session.emit(Note(advice))  # the request's messages are the history's own
        elif not isinstance(last, AssistantMessage):
            self._request = evolve(self._request, messages=[*earlier, evolve(last, notes=(*last.notes, advice))])


def _require_substance(reply: AssistantMessage, must_call: bool) -> None:
    """Raise an error that is retried if the reply gives the turn nothing to go on."""
    if all(isinstance(part, Reasoning) for part in reply.parts):
        if reply.stop == "length":
            problem = "the reply reached the output limit before it said anything"
            raise ProviderError(problem, "garbled", advice=_CUT_WHILE_THINKING)
        raise ProviderError("the reply was empty", "garbled", advice=_CALL_MISSING if must_call else _EMPTY)
    if must_call and reply.stop == "end" and not reply.calls:
        raise ProviderError("the reply announced a tool call, but held none", "garbled", advice=_CALL_MISSING)


def _with_usable_ids(reply: AssistantMessage, used: set[str]) -> AssistantMessage:
    """The reply with a new id for each call whose own is missing or was used before."""
    parts: list[Part] = []
    in_this_reply: set[str] = set()
    for part in reply.parts:
        if isinstance(part, ToolCall):
            if not part.id or part.id in used or part.id in in_this_reply:
                part = evolve(part, id=portable_id(os.urandom(16).hex()))
            in_this_reply.add(part.id)
        parts.append(part)
    return evolve(reply, parts=tuple(parts))
