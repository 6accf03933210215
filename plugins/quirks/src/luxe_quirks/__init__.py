"""Repairs for the ways in which models and services stray from their protocols."""

from functools import cached_property
from typing import TYPE_CHECKING

from attrs import evolve

from luxe_core import App, AssistantMessage, HttpFailure, Image, ProviderError, Request, hookimpl, in_thread

if TYPE_CHECKING:
    from .concessions import Concessions
    from .output_limits import OutputLimits

# The tags between which models write their thinking, when their server does not take it out of the text.
THINKING_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis<|message|>": "<|end|>",
}
_SIGNS_OF_MARKUP = ("{", "<", "[TOOL_", "THINK]", "◁", "```tool", '="')


class _Lessons:
    """What refusals and cut replies have taught. Most runs meet neither, and never import the code for them."""

    def __init__(self, app: App) -> None:
        self.are_any = False
        self._app = app

    @cached_property
    def concessions(self) -> "Concessions":
        from .concessions import Concessions

        return Concessions(self._app)

    @cached_property
    def limits(self) -> "OutputLimits":
        from .output_limits import OutputLimits

        return OutputLimits()


@hookimpl
def luxe_read_error(failure: HttpFailure, error: ProviderError) -> ProviderError:
    from .wordings import read_wording

    return read_wording(failure, error)


@hookimpl
async def luxe_rewrite_image(image: Image) -> Image:
    from .scaling import scaled_to_fit

    return await in_thread(lambda: scaled_to_fit(image))


@hookimpl
def luxe_rewrite_request(request: Request) -> Request:
    lessons = request.session.app.shared(_Lessons)
    if lessons.are_any:
        request = evolve(lessons.concessions.applied_to(request), max_tokens=lessons.limits.limit_for(request))
    return evolve(request, thinking_tags=THINKING_TAGS)


@hookimpl
def luxe_request_refused(request: Request, error: ProviderError) -> Request | None:
    lessons = request.session.app.shared(_Lessons)
    lessons.are_any = True
    return lessons.limits.lowered(request, error) or lessons.concessions.concede(request, error)


@hookimpl
def luxe_after_reply(request: Request) -> None:
    lessons = request.session.app.shared(_Lessons)
    if lessons.are_any:
        lessons.concessions.confirm(request)
        lessons.limits.confirm(request)


@hookimpl(tryfirst=True)
def luxe_rewrite_reply(request: Request, reply: AssistantMessage) -> AssistantMessage:
    if any(sign in reply.text for sign in _SIGNS_OF_MARKUP):
        from .markup import without_markup

        reply = without_markup(request, reply)
    if reply.stop == "length":
        lessons = request.session.app.shared(_Lessons)
        lessons.are_any = True
        lessons.limits.learn_from_cut(request, reply)
    return reply


@hookimpl(specname="luxe_rewrite_reply", trylast=True)  # once calls that were written as text are calls
def luxe_repair_calls(request: Request, reply: AssistantMessage) -> AssistantMessage:
    if not reply.calls:
        return reply
    from .call_repairs import with_repaired_calls

    return with_repaired_calls(request.session, reply)
