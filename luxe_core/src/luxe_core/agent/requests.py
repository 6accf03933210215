"""Asking a model for one reply: the hooks around it, the tries and the bill."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from attrs import evolve

from ..basics.errors import ProviderError
from ..spec import hooks
from ..spec.events import Retrying, Spent
from ..spec.messages import AssistantMessage, Message, Part, Text, ToolCall, estimate_tokens, portable_id
from ..spec.models import Model, Request
from ..spec.reply import ReplyBuilder
from ..system.deadlines import paused
from .retries import Retries

if TYPE_CHECKING:
    from .session import Session

_MOST_CONCESSIONS = 12  # so that a plugin that always has another request to offer cannot hold a turn for ever


async def next_reply(session: Session, *, allow_tools: bool) -> AssistantMessage:
    """The next reply in the conversation, streamed as events."""
    history = session.history
    request = await _request(session, history.messages, history.tokens, allow_tools, max_tokens=None)
    return await _ask(request, history.tokens, is_aside=False)


async def reply_aside(session: Session, messages: Sequence[Message], max_tokens: int | None) -> AssistantMessage:
    """A silent reply to other messages than the history's, with no tool calls."""
    size = session.history.fixed_tokens + sum(map(estimate_tokens, messages))
    request = await _request(session, messages, size, allow_tools=False, max_tokens=max_tokens)
    return await _ask(request, size, is_aside=True)


async def _request(
    session: Session, messages: Sequence[Message], size: int, allow_tools: bool, max_tokens: int | None
) -> Request:
    model, history = await session.selection.prepare(), session.history
    limit = _output_limit(model, size, max_tokens)
    return Request(session, model, session.thinking, history.system, history.tools, messages, allow_tools, limit)


def _output_limit(model: Model, prompt_tokens: int, wanted: int | None) -> int | None:
    """The lowest of what is wanted, what the model can write, and what the window has room for."""
    limits = [limit for limit in (wanted, model.max_tokens) if limit]
    if not limits:
        return None
    room = model.window - prompt_tokens * 11 // 10  # the prompt's size is an estimate
    return min(*limits, max(room, model.window // 16))


async def _ask(request: Request, size: int, is_aside: bool) -> AssistantMessage:
    """Try a request until it gives a whole reply, or until there is to be no other try."""
    session, model, plugins = request.session, request.model, request.session.app.plugins
    retries = Retries(session)
    while True:
        builder = ReplyBuilder((lambda delta: None) if is_aside else session.emit)
        try:
            sent = await _stream(request, builder)
            await plugins.call_async(hooks.luxe_after_reply, request=sent, usage=builder.usage, sent=size)
            reply = builder.finish(model.name)
            reply = await plugins.rewrite_async(hooks.luxe_rewrite_reply, request=sent, reply=reply)
            session.app.models.answered.add(model.provider)
            return _with_usable_ids(reply, session.history.call_ids)
        except asyncio.CancelledError:
            said = builder.text_so_far
            if said.strip() and not is_aside:
                session.emit(AssistantMessage((Text(said),), model.name, stop="cancelled"))
            raise
        except ProviderError as error:
            error.args = (session.app.mask(f"{model.name}: {error}"),)
            wait = Retrying(str(error), retries.next_delay(error))
        finally:
            if builder.usage.total or builder.stop:
                cost = model.cost.of(builder.usage) if model.cost else None
                session.emit(Spent(model.name, builder.usage, cost))
        session.emit(wait)
        with paused():
            await asyncio.sleep(wait.seconds)


async def _stream(asked: Request, builder: ReplyBuilder) -> Request:
    """Have the provider stream a reply. Returns the request that it took, which plugins may have changed."""
    app, history = asked.session.app, asked.session.history
    first = request = await app.plugins.rewrite_async(hooks.luxe_rewrite_request, request=asked)
    concessions = 0
    while True:
        try:
            with paused():
                await app.providers[request.model.endpoint.api].complete(request, builder)
            break
        except ProviderError as error:
            if error.kind != "fatal" or builder.started or concessions == _MOST_CONCESSIONS:
                raise
            lesser = await app.plugins.call_async(hooks.luxe_request_refused, request=request, error=error)
            if not lesser:
                raise
            app.log(f"{request.model.name}: {error}")
            request = lesser[0]
            concessions += 1
    # History only grows, so whatever in it was refused would fail every later request too.
    if request.messages is not first.messages and first.messages is history.messages:
        history.messages[:] = request.messages
    return request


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
