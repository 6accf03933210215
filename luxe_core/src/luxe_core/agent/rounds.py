"""One round of tool calls: changes run in order, and reads side by side."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine, Sequence
from typing import TYPE_CHECKING

from ..spec.messages import ToolCall, ToolResult
from ..spec.tools import Output
from .admission import Admitted, admit
from .approvals import Approvals
from .execution import MAX_RESULT_CHARS, Finished, execute, failed

if TYPE_CHECKING:
    from .session import Session

_LEAST_RESULT_CHARS = 500
_NEVER_STARTED = "Not run: the turn was stopped first."


async def run_round(session: Session, approvals: Approvals, calls: Sequence[ToolCall]) -> list[Output]:
    """Run a reply's calls. Their results are emitted in the order of the calls."""
    limit = _result_limit(session.model.usable_window, len(calls))
    running: list[asyncio.Task[Finished]] = []
    outputs: list[Output] = []
    unstarted = list(calls)

    def start(work: Coroutine[None, None, Finished]) -> None:
        del unstarted[0]
        running.append(asyncio.create_task(work))

    async def finish_running() -> None:
        while running:
            finished = await running[0]
            del running[0]
            session.emit(finished.result)
            outputs.append(finished.output)

    try:
        for request in calls:
            admission = await admit(session, approvals, request, limit)
            if not isinstance(admission, Admitted):
                start(failed(admission.call, admission.error))
            elif admission.only_reads:
                start(execute(admission))
            else:
                await finish_running()
                start(execute(admission))
                await finish_running()
        await finish_running()
    finally:  # on a cancellation, whatever did finish still gets its true result
        for task in running:
            task.cancel()
        for outcome in await asyncio.gather(*running, return_exceptions=True):
            if isinstance(outcome, Finished):
                session.emit(outcome.result)
        for request in unstarted:
            session.emit(ToolResult(request.id, request.name, _NEVER_STARTED, is_error=True, refused=True))
    return outputs


async def run_aside(session: Session, approvals: Approvals, request: ToolCall) -> ToolResult:
    """Run a call that the model did not make. It is checked like any other, but neither shown nor stored."""
    limit = _result_limit(session.model.usable_window, 1)
    admission = await admit(session, approvals, request, limit, announce=False)
    if isinstance(admission, Admitted):
        return (await execute(admission)).result
    return (await failed(admission.call, admission.error)).result


def _result_limit(window_tokens: int, calls: int) -> int:
    """Characters for each result. At four to a token, a round fills at most half the window, and one call a quarter."""
    share = 2 * window_tokens // max(2, calls)
    return max(_LEAST_RESULT_CHARS, min(MAX_RESULT_CHARS, share))
