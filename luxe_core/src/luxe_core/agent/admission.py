"""Deciding whether a call may run: its arguments, its effects, the judges' verdict and the user's approval."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable
from copy import deepcopy
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import evolve

from ..basics.data import Json
from ..basics.errors import LuxeError, ToolError
from ..basics.text import clip, suggest
from ..spec import hooks
from ..spec.effects import Action, Change, Effect, Read, Run, Write, only_reads
from ..spec.events import ToolStarted
from ..spec.messages import ToolCall
from ..spec.tools import Tool, parameters_of
from ..spec.user import Approval
from .approvals import Approvals
from .call import Call
from .masking import masked_call, strings_in

if TYPE_CHECKING:
    from .session import Session

MAX_DIFF_CHARS = 200_000


class RefusedError(LuxeError):
    """A call was understood, and not allowed to run."""


class Admitted(NamedTuple):
    """A call that may run."""

    tool: Tool
    call: Call

    @property
    def only_reads(self) -> bool:
        """A call with no effects may still change the session, so it keeps its place in the order."""
        return bool(self.call.effects) and only_reads(self.call.effects)


class Rejected(NamedTuple):
    """A call that will not run, and why."""

    call: Call
    error: Exception


async def admit(
    session: Session, approvals: Approvals, request: ToolCall, limit: int, *, announce: bool = True
) -> Admitted | Rejected:
    """Announce a call, and take it through each check."""
    call = Call(session, request.id, request.name, {}, limit)
    tool = session.tools.get(request.name)
    try:
        try:
            tool, request = await _understand(session, tool, request)
        finally:  # people see the call as it will be judged, and they see it however this went
            shown = masked_call(session.app.secrets, request)
            if announce:
                session.emit(ToolStarted(shown, session.app.mask(tool.summary(shown.arguments)) if tool else ""))
        call = evolve(call, arguments=tool.parse(request.arguments))
        call = evolve(call, effects=await effects_of(tool, call))
        _refuse_masks(tool, call, request.arguments)
        await _authorise(approvals, tool, call, shown.arguments)
    except Exception as error:
        return Rejected(call, error)
    return Admitted(tool, call)


def call_with_arguments(function: Callable[..., Any], call: Call) -> Any:
    """Call one of a tool's functions with those of the arguments that it names."""
    known = {**call.arguments, "call": call}
    return function(**{name: known[name] for name in parameters_of(function) if name in known})


async def _understand(session: Session, tool: Tool | None, request: ToolCall) -> tuple[Tool, ToolCall]:
    """The tool, and the call as plugins rewrite it."""
    if not tool:
        offered = [spec.name for spec in session.history.tools]
        hint = suggest(request.name, offered) or f" The tools are: {', '.join(offered)}."
        raise ToolError(f'There is no tool "{request.name}".{hint}')
    if request.problem:
        raise ToolError(f"This call was not run. {request.problem}")
    try:
        arguments = await session.app.plugins.rewrite_async(
            hooks.luxe_rewrite_call,
            session=session,
            tool=tool,
            arguments=deepcopy(request.arguments),  # a copy, so that no plugin can change the history
        )
    except LuxeError as error:
        raise RefusedError(f"Not run: {error}") from error
    if arguments == request.arguments:
        return tool, request
    return tool, evolve(request, arguments=arguments)


async def effects_of(tool: Tool, call: Call) -> tuple[Effect, ...]:
    if tool.effects is None:
        return (Change(f"anything ({tool.name} declares no effects)"),)
    declared = call_with_arguments(tool.effects, call)
    if inspect.isawaitable(declared):
        declared = await declared
    return tuple(_with_real_path(effect, call) for effect in declared)


def _with_real_path(effect: object, call: Call) -> Effect:
    if not isinstance(effect, Effect):
        raise TypeError(f"{call.name} declared something that is not an effect")
    if isinstance(effect, Read | Write):
        return type(effect)(call.path(effect.path))
    return effect


def _refuse_masks(tool: Tool, call: Call, given: Json) -> None:
    """A mask must not reach a file, a command or a server as if it were the value."""
    secrets = call.app.secrets
    if tool.takes_masks or all(isinstance(effect, Read) for effect in call.effects):
        return
    if any(map(secrets.stands_for_secret, strings_in(given))):
        raise RefusedError(
            f"Not run: {secrets.mask_text} stands for a secret that you cannot see, and is not its value. Refer to "
            "the variable instead, as in $NAME, or have the program load it. If you mean the text itself, spell it "
            "another way."
        )


async def _authorise(approvals: Approvals, tool: Tool, call: Call, given: Json) -> None:
    verdict = call.session.judge(tool.name, call.effects)
    if verdict.decision == "ask":
        mask = call.app.mask
        approval = Approval(tool.name, mask(tool.summary(given)), verdict.reason, _preview(tool, call, given))
        action = Action(tool.name, call.effects, call.session.mode, call.session)
        decision = await approvals.approve(approval, action, verdict)
        if not decision.allowed:
            why = f"The user says: {decision.reason}" if decision.reason and call.session.user else decision.reason
            raise RefusedError(f"Refused: this call needs approval ({verdict.reason}) and got none. {why}")
        verdict = call.session.judge(tool.name, call.effects)  # the mode may have changed during the wait
    if verdict.decision == "deny":
        raise RefusedError(f"Refused: {verdict.reason}")


def _preview(tool: Tool, call: Call, given: Json) -> str:
    """What the user is shown: the tool's own preview, else its scripts, else its arguments."""
    if tool.preview:
        preview = call_with_arguments(tool.preview, call)
    else:
        preview = "\n".join(effect.script for effect in call.effects if isinstance(effect, Run))
    return clip(call.app.mask(preview or json.dumps(given, indent=2, ensure_ascii=False)), MAX_DIFF_CHARS)
