"""Running a call that was admitted, between its hooks, and making a result of whatever happens."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from copy import deepcopy
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import evolve

from ..basics.errors import LuxeError, explain
from ..basics.text import clip
from ..spec import hooks
from ..spec.effects import Effect, Read, Write
from ..spec.messages import Image, ToolResult
from ..spec.tools import Output
from ..system.threads import in_thread
from .admission import MAX_DIFF_CHARS, Admitted, RefusedError, call_with_arguments
from .call import Call

if TYPE_CHECKING:
    from .session import Session

MAX_RESULT_CHARS = 99_000  # with its notes, a result stays under 100,000
_WRITE_GRACE_SECS = 10


class Finished(NamedTuple):
    """What a tool gave, and what the model is told."""

    output: Output
    result: ToolResult


async def execute(admitted: Admitted) -> Finished:
    call = admitted.call
    a_copy = evolve(call, arguments=deepcopy(call.arguments))  # so that what runs is what was judged
    try:
        await call.app.plugins.call_async(hooks.luxe_before_tool, call=a_copy, effects=call.effects)
    except LuxeError as error:
        return await failed(call, RefusedError(f"Not run: {error}"))
    try:
        returned = await _invoke(admitted)
        output = returned if isinstance(returned, Output) else Output(str(returned))
        if output.images:
            output = evolve(output, images=await fit_images(call.session, output.images))
    except (Exception, SystemExit) as error:
        output = _error_output(call, error)

    whole = _whole_result(call, output)
    shown = _cut(whole, call.limit)
    added = await _remarks(hooks.luxe_after_tool, call, shown)
    added += await _remarks(hooks.luxe_tool_finished, call, shown)
    if added:
        whole = evolve(whole, text="\n\n".join([whole.text, *added]))
    limit = min(call.limit + sum(map(len, added)), MAX_RESULT_CHARS)
    return Finished(output, _cut(await _redacted(call, whole), limit))


async def failed(call: Call, error: Exception) -> Finished:
    """The end of a call that never ran."""
    output = _error_output(call, error)
    result = evolve(_whole_result(call, output), refused=isinstance(error, RefusedError))
    return Finished(output, _cut(await _redacted(call, result), call.limit))


async def _invoke(admitted: Admitted) -> Any:
    tool, call = admitted
    writes = any(isinstance(effect, Write) for effect in call.effects)
    work: Awaitable[Any]
    if not inspect.iscoroutinefunction(tool.run):
        work = in_thread(lambda: call_with_arguments(tool.run, call))
    elif writes and all(isinstance(effect, Read | Write) for effect in call.effects):
        work = asyncio.ensure_future(_without_exit(call_with_arguments(tool.run, call)))
    else:
        return await call_with_arguments(tool.run, call)
    try:
        return await asyncio.shield(work)
    except asyncio.CancelledError:
        if not writes:
            raise
        # A stop lets a file write finish, and the model is told that it did.
        return await asyncio.wait_for(work, _WRITE_GRACE_SECS)


async def _without_exit(work: Awaitable[Any]) -> Any:
    """In a task of its own, a tool's `sys.exit` would end the event loop."""
    try:
        return await work
    except SystemExit as error:
        raise RuntimeError(explain(error)) from error


async def _remarks(
    hook: Callable[[Call, tuple[Effect, ...], ToolResult], str | None], call: Call, result: ToolResult
) -> list[str]:
    """What plugins have to add to a result. The call has run, so a refusal is only one more remark."""
    answers, refusals = await call.app.plugins.call_all(hook, call, call.effects, result)
    return [call.app.mask(str(remark)) for remark in (*answers, *refusals)]


async def _redacted(call: Call, result: ToolResult) -> ToolResult:
    try:
        rewritten = await call.app.plugins.rewrite_async(hooks.luxe_rewrite_result, call=call, result=result)
    except LuxeError as error:
        text = call.app.mask(f"The result is withheld: {error}")
        return ToolResult(call.id, call.name, text, is_error=True, refused=result.refused)
    if rewritten is result:
        return result
    return evolve(rewritten, call_id=call.id, name=call.name)  # each call must keep its one result


def _error_output(call: Call, error: BaseException) -> Output:
    if not isinstance(error, LuxeError | OSError):
        call.app.log(f"The tool {call.name} crashed", error)
    return Output(explain(error).strip(), is_error=True)


def _whole_result(call: Call, output: Output) -> ToolResult:
    mask = call.app.mask
    text = mask(output.text) or "(no output)"
    return ToolResult(call.id, call.name, text, output.images, output.is_error, diff=mask(output.diff))


def _cut(result: ToolResult, limit: int) -> ToolResult:
    if len(result.text) <= limit and len(result.diff) <= MAX_DIFF_CHARS:
        return result
    return evolve(result, text=clip(result.text, limit), diff=clip(result.diff, MAX_DIFF_CHARS))


async def fit_images(session: Session, images: tuple[Image, ...]) -> tuple[Image, ...]:
    """The images as plugins rewrite them. Raises `LuxeError` if one is still too large."""
    fitted = [await session.app.plugins.rewrite_async(hooks.luxe_rewrite_image, image=image) for image in images]
    for image in fitted:
        if image.is_too_heavy:
            raise LuxeError(
                f"The image is {len(image.data) * 3 // 4:,} bytes; an image may be 3,750,000. Scale it down."
            )
    return tuple(fitted)
