"""The provider that stands between a session and a guided model. It makes at most one request for each round.

The model has three kinds of round: it says what the prompt needs, it chooses a call, or it drafts a short file.
"""

import re
from collections.abc import Iterator, Sequence

from attrs import evolve

from luxe_core import (
    AssistantMessage,
    Json,
    Message,
    ProviderError,
    ReplyBuilder,
    Request,
    Session,
    ToolCall,
    ToolResult,
    ToolSpec,
    UserMessage,
)

from .. import api_with_schemas, intend, questioned_losses
from ..project import project_files
from .advice import advise, shortfall
from .choices import APPEND, FINISH, schema_of_choices
from .drafts import request_for, saving_call, stop_sequences
from .needs import NEEDS_SCHEMA, need_in, question_about
from .obvious import obvious_calls
from .relay import Relay, add_calls
from .removals import question_about_loss
from .repairs import chosen_call, plan_in, repaired
from .trail import Trail

_STEADY_TEMPERATURE = 0.1
_RETRY_TEMPERATURE = 0.6  # after a failure, when the likeliest reply would be the same mistake again


class Guide:
    """Gives a session its next reply: an obvious step, or else what the model decides."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._server_takes_schemas = True

    async def complete(self, request: Request, reply: ReplyBuilder) -> None:
        trail = Trail(self._session, request.messages, await project_files(self._session))
        is_models_turn = trail.draft or (trail.need is None and self._server_takes_schemas)
        if not is_models_turn and (calls := await obvious_calls(self._session, trail)):
            add_calls(reply, calls)
            reply.stop, reply.asked_model = "end", False
            return

        model = self._session.model
        endpoint = evolve(request.model.endpoint, api=api_with_schemas(model) or model.endpoint.api)
        plain = evolve(request, model=evolve(request.model, endpoint=endpoint))
        provider = self._session.app.providers[endpoint.api]
        if self._server_takes_schemas:
            relay = Relay(reply, may_be_answer=not trail.draft)
            try:
                await provider.complete(_guided(plain, trail), relay.inner)
            except ProviderError as error:
                if error.kind != "fatal" or relay.inner.started:
                    raise
            else:
                _act_on(relay.finish(), relay.held, trail, reply)
                self._question_losses(reply, trail)
                return
        await provider.complete(plain, reply)
        self._question_losses(reply, trail)
        if self._server_takes_schemas:  # the same request has now been taken without one
            self._server_takes_schemas = False
            self._session.app.warn(f"The server of {plain.model.name} refuses JSON schemas, so its replies are free.")

    def _question_losses(self, reply: ReplyBuilder, trail: Trail) -> None:
        questioned = self._session.shared(questioned_losses)
        questioned.clear()
        calls = (part for part in reply.parts if isinstance(part, ToolCall))
        questioned.update(filter(None, (question_about_loss(call, trail) for call in calls)))


def _guided(request: Request, trail: Trail) -> Request:
    """The request for this round. All that differs between the kinds comes last, so that the server's cache holds."""
    ending = next(iter(trail.endings), FINISH.name)
    tools = _with_own_tools(request.tools, ending)
    messages = list(_as_the_model_sees(request.messages))
    body: Json = {"temperature": _RETRY_TEMPERATURE if trail.has_just_failed else _STEADY_TEMPERATURE}
    max_tokens = request.max_tokens or request.model.window // 4  # it can repeat one line until the window is full
    if trail.draft:
        messages += request_for(trail.draft, trail)
        body["stop"] = stop_sequences(trail.draft)
    else:
        if trail.need is None:
            note, schema = question_about(trail.task), NEEDS_SCHEMA
        else:
            advice = advise(trail, ending)
            note, schema = advice.note, schema_of_choices(tools, advice, trail)
        if not isinstance(last := messages[-1], AssistantMessage):
            messages[-1] = evolve(last, notes=(*last.notes, note))
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "call", "schema": schema}}

    users_body = request.options.get("body", {})
    if not isinstance(users_body, dict):  # the provider says what is wrong with it
        return request
    model = evolve(request.model, options=request.model.options | {"body": body | users_body})
    return evolve(request, model=model, tools=tools, messages=messages, max_tokens=max_tokens)


def _with_own_tools(tools: Sequence[ToolSpec], ending: str) -> list[ToolSpec]:
    offered = {tool.name for tool in tools}
    own = [APPEND] if "edit" in offered and APPEND.name not in offered else []
    return [*tools, *own, FINISH] if ending == FINISH.name else [*tools, *own]


def _as_the_model_sees(messages: Sequence[Message]) -> Iterator[Message]:
    """The conversation without the calls to `intend`, which it would imitate, or line numbers, which it would copy."""
    calls: dict[str, ToolCall] = {}
    for message in messages:
        match message:
            case AssistantMessage():
                calls = {call.id: call for call in message.calls}
                if [call.name for call in message.calls] != [intend.name]:
                    yield message
            case ToolResult(name=intend.name) if len(calls) == 1:
                if message.notes:
                    yield UserMessage("", notes=message.notes)
            case ToolResult(name="read", is_error=False):
                text = re.sub(r"(?m)^\d+\t", "", message.text)
                yield evolve(message, text=f"{calls[message.call_id].arguments.get('path')} holds:\n{text}")
            case _:
                yield message


def _act_on(message: AssistantMessage, held: str, trail: Trail, reply: ReplyBuilder) -> None:
    """Complete the session's reply with the calls and words that the model's own stands for."""
    was_cut = message.stop == "length"
    calls = message.calls
    if chosen := chosen_call(held, was_cut=was_cut):
        calls.append(chosen)
    elif calls or message.stop == "refusal":
        reply.text(held)
    elif trail.draft:
        cut_off = ToolCall.parse("write", "{", may_be_cut=True)
        add_calls(reply, [cut_off if was_cut else saving_call(held, trail.draft, trail)])
    elif trail.need is None and held:
        add_calls(reply, [ToolCall("", intend.name, {"to": need_in(held, trail.prompt)})])
    else:
        reply.text(held)
    for call in calls:
        if call.name == FINISH.name:
            answer = str(call.arguments.get("answer", "")).strip() or "(No answer was given.)"
            reply.text(f"{answer}\n\n{shortfall(trail)}".strip())
    add_calls(reply, [repaired(call, plan_in(held), trail) for call in calls if call.name != FINISH.name])
