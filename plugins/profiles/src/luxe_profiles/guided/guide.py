"""The provider that stands between a session and a guided model. It makes at most one request for each round."""

import json
import re
from collections.abc import Iterator, Sequence

from attrs import evolve

from luxe_core import (
    AssistantMessage,
    Event,
    Json,
    Message,
    ProviderError,
    Reasoning,
    ReplyBuilder,
    Request,
    Session,
    TextDelta,
    ThinkingDelta,
    ToolCall,
    ToolResult,
)

from .. import api_with_schemas
from ..project import project_files
from .advice import advise
from .choices import APPEND, FINISH, schema_of_choices
from .obvious import obvious_calls
from .repairs import chosen_call, repaired
from .trail import Trail

_STEADY_TEMPERATURE = 0.1
_RETRY_TEMPERATURE = 0.6  # after a failure, when the likeliest reply would be the same mistake again


class Guide:
    """Gives a session its next reply: an obvious step, or else the model's choice among the calls that make sense."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._server_takes_schemas = True

    async def complete(self, request: Request, reply: ReplyBuilder) -> None:
        trail = Trail(self._session, request.messages, await project_files(self._session))
        if calls := await obvious_calls(self._session, trail):
            _add_calls(reply, calls)
            reply.stop, reply.asked_model = "end", False
            return

        model = self._session.model
        endpoint = evolve(request.model.endpoint, api=api_with_schemas(model) or model.endpoint.api)
        plain = evolve(request, model=evolve(request.model, endpoint=endpoint))
        provider = self._session.app.providers[endpoint.api]
        if self._server_takes_schemas:
            relay = _Relay(reply)
            try:
                await provider.complete(self._constrained(plain, trail), relay.inner)
            except ProviderError as error:
                if error.kind != "fatal" or relay.inner.started:
                    raise
            else:
                relay.finish(trail)
                return
        await provider.complete(plain, reply)
        if self._server_takes_schemas:  # the same request has now been taken without one
            self._server_takes_schemas = False
            self._session.app.warn(f"The server of {plain.model.name} refuses JSON schemas, so its replies are free.")

    def _constrained(self, request: Request, trail: Trail) -> Request:
        """The request with the guide's tools, its advice, and a schema that only a sensible call fits."""
        offered = {tool.name for tool in request.tools}
        ending = next(iter(trail.endings), FINISH.name)
        tools = list(request.tools)
        if "edit" in offered and APPEND.name not in offered:
            tools.append(APPEND)
        if ending == FINISH.name:
            tools.append(FINISH)

        advice = advise(trail, ending)
        *earlier, last = _without_line_numbers(request.messages)
        if not isinstance(last, AssistantMessage):
            last = evolve(last, notes=(*last.notes, advice.note))

        schema = schema_of_choices(tools, advice, trail)
        body: Json = {
            "temperature": _RETRY_TEMPERATURE if trail.has_just_failed else _STEADY_TEMPERATURE,
            "response_format": {"type": "json_schema", "json_schema": {"name": "call", "schema": schema}},
        }
        users_body = request.options.get("body", {})
        if not isinstance(users_body, dict):  # the provider says what is wrong with it
            return request
        model = evolve(request.model, options=request.model.options | {"body": body | users_body})
        max_tokens = request.max_tokens or model.window // 4  # it can repeat one line until the window is full
        return evolve(request, model=model, tools=tools, messages=[*earlier, last], max_tokens=max_tokens)


def _without_line_numbers(messages: Sequence[Message]) -> Iterator[Message]:
    """The model would copy the numbers into files. It gets each file's name instead, to tell results apart."""
    calls: dict[str, ToolCall] = {}
    for message in messages:
        if isinstance(message, AssistantMessage):
            calls = {call.id: call for call in message.calls}
        if isinstance(message, ToolResult) and message.name == "read" and not message.is_error:
            text = re.sub(r"(?m)^\d+\t", "", message.text)
            yield evolve(message, text=f"{calls[message.call_id].arguments.get('path')} holds:\n{text}")
        else:
            yield message


class _Relay:
    """Passes a reply on as it streams, but holds back text that is JSON, since that is a call and not for the user."""

    def __init__(self, outer: ReplyBuilder) -> None:
        self.inner = ReplyBuilder(self._pass_on)
        self._outer = outer
        self._held = ""
        self._is_prose = False

    def _pass_on(self, delta: Event) -> None:
        if isinstance(delta, ThinkingDelta):
            self._outer.thinking(delta.text)
        if not isinstance(delta, TextDelta):
            return
        self._held += delta.text
        start = self._held.lstrip()[:1]
        if self._is_prose or start not in ("", "{"):  # the server does not hold the model to the schema
            self._is_prose = True
            self._outer.text(self._held)
            self._held = ""

    def finish(self, trail: Trail) -> None:
        """Complete the outer reply with what was held back."""
        outer, inner = self._outer, self.inner
        outer.usage, outer.stop = inner.usage, inner.stop
        outer.cost, outer.refusal = inner.cost, inner.refusal
        message = inner.finish("")
        for part in message.parts:
            if isinstance(part, Reasoning) and part.signed:
                outer.sign(part.signed)
        calls = message.calls
        if chosen := chosen_call(self._held, was_cut=message.stop == "length"):
            calls.append(chosen)
        else:
            outer.text(self._held)
        for call in calls:
            if call.name == FINISH.name:
                outer.text(str(call.arguments.get("answer", "")).strip() or "(No answer was given.)")
        _add_calls(outer, [repaired(call, trail) for call in calls if call.name != FINISH.name])


def _add_calls(reply: ReplyBuilder, calls: Sequence[ToolCall]) -> None:
    for index, call in enumerate(calls):
        # A call whose arguments could not be read is passed on with unreadable ones, so that it is never run.
        arguments = "{" if call.problem else json.dumps(call.arguments)
        reply.call(index, id=call.id, name=call.name, arguments=arguments)
