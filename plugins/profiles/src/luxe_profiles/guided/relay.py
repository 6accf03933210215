"""Passing a model's reply on to the session, but for the text that is meant for the guide."""

import json
from collections.abc import Sequence

from luxe_core import AssistantMessage, Event, Reasoning, ReplyBuilder, TextDelta, ThinkingDelta, ToolCall


class Relay:
    """Holds back a reply's text. Where words may be an answer, they stream on unless they are JSON."""

    def __init__(self, outer: ReplyBuilder, *, may_be_answer: bool) -> None:
        self.inner = ReplyBuilder(self._pass_on)  # what the model's provider streams into
        self.held = ""  # the text that the session has not been given
        self._outer = outer
        self._may_be_answer = may_be_answer
        self._is_answer = False

    def _pass_on(self, delta: Event) -> None:
        if isinstance(delta, ThinkingDelta):
            self._outer.thinking(delta.text)
        if not isinstance(delta, TextDelta):
            return
        self.held += delta.text
        is_prose = self.held.lstrip()[:1] not in ("", "{")  # the server does not hold the model to the schema
        if self._is_answer or (is_prose and self._may_be_answer):
            self._is_answer = True
            self._outer.text(self.held)
            self.held = ""

    def finish(self) -> AssistantMessage:
        """The model's own reply. What it cost and how it ended go to the outer one."""
        outer, inner = self._outer, self.inner
        outer.usage, outer.stop = inner.usage, inner.stop
        outer.cost, outer.refusal = inner.cost, inner.refusal
        message = inner.finish("")
        for part in message.parts:
            if isinstance(part, Reasoning) and part.signed:
                outer.sign(part.signed)
        return message


def add_calls(reply: ReplyBuilder, calls: Sequence[ToolCall]) -> None:
    for index, call in enumerate(calls):
        # A call whose arguments could not be read is passed on with unreadable ones, so that it is never run.
        arguments = "{" if call.problem else json.dumps(call.arguments)
        reply.call(index, id=call.id, name=call.name, arguments=arguments)
