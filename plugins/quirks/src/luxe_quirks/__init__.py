"""Repairs for the ways in which models and services stray from their protocols."""

from luxe_core import AssistantMessage, HttpFailure, ProviderError, Request, hookimpl

from .concessions import Concessions

_SIGNS_OF_A_WRITTEN_CALL = ("{", "<", "[TOOL_CALLS]")


@hookimpl
def luxe_read_error(failure: HttpFailure, error: ProviderError) -> ProviderError:
    from .wordings import read_wording

    return read_wording(failure, error)


@hookimpl
def luxe_rewrite_request(request: Request) -> Request:
    return request.session.app.shared(Concessions).apply(request)


@hookimpl
def luxe_request_refused(request: Request, error: ProviderError) -> Request | None:
    return request.session.app.shared(Concessions).concede(request, str(error))


@hookimpl
def luxe_after_reply(request: Request) -> None:
    request.session.app.shared(Concessions).confirm(request)


@hookimpl
def luxe_rewrite_reply(request: Request, reply: AssistantMessage) -> AssistantMessage:
    may_call = request.allow_tools and reply.stop != "refusal"
    if may_call and not reply.calls and any(sign in reply.text for sign in _SIGNS_OF_A_WRITTEN_CALL):
        from .written_calls import with_written_calls

        return with_written_calls(request, reply)
    return reply


@hookimpl(specname="luxe_rewrite_reply", trylast=True)  # once calls that were written as text are calls
def luxe_repair_calls(request: Request, reply: AssistantMessage) -> AssistantMessage:
    if not reply.calls:
        return reply
    from .call_repairs import with_repaired_calls

    return with_repaired_calls(request.session, reply)
