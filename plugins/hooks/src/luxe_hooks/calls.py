"""The hooks around a tool call."""

from attrs import evolve

from luxe_core import (
    Action,
    Call,
    CallMatching,
    Effect,
    Json,
    LuxeError,
    OtherAgents,
    Run,
    Session,
    Tool,
    ToolResult,
    Verdict,
    explain,
    foresee,
    one_line,
    only_reads,
)

from .claude_tools import ToolUse, names_of, uses_of, with_new_input
from .definitions import GUARD_EVENT, Hook
from .firing import Answers, Dispatcher, said_by
from .recording import RECORDING_TOOL


class CallHooks:
    """The hooks around one session's calls.

    A hook can refuse a call, ask about it, change it or add to its result. It can never allow one.
    """

    def __init__(self, session: Session, dispatcher: Dispatcher) -> None:
        self._session, self._dispatcher = session, dispatcher
        self.may_have_changed_files = False
        self._new_results: dict[str, str] = {}  # by the call's id
        self._questions: dict[tuple[str, tuple[Effect, ...]], Verdict] = {}  # by the call's tool and effects

    async def before(self, tool: Tool, arguments: Json) -> Json:
        """The arguments to go on with. Raises `LuxeError` to refuse the call."""
        self._questions.clear()
        has_approval_hooks = any(map(self._dispatcher.hooks_for, ("PermissionRequest", "Notification")))
        if _is_exempt(tool) or not (has_approval_hooks or self._dispatcher.hooks_for(GUARD_EVENT)):
            return arguments
        call = await self._foresee(tool, arguments)
        updated, question = arguments, ""
        for use in uses_of(call):
            for hook, answer in await self._guard(call, use):
                if answer.decision == "ask":
                    question = answer.reason or f"{hook} asks first"
                if answer.new_input is not None:
                    updated = with_new_input(call, updated, use, answer.new_input)
        if updated != arguments:
            call = await self._foresee(tool, updated)
        if question:
            self._questions[call.name, call.effects] = Verdict("ask", one_line(question, 400), needs_yes=True)
        if has_approval_hooks and self._session.judge(call.name, call.effects).decision == "ask":
            await self._before_asking(call)
        return updated

    def verdict(self, action: Action) -> Verdict | None:
        """The question that a hook wants asked about a call, if one does."""
        return self._questions.get((action.tool, action.effects))

    async def _foresee(self, tool: Tool, arguments: Json) -> Call:
        try:
            return await foresee(self._session, tool, arguments)
        except OSError as error:
            raise LuxeError(explain(error)) from error

    async def _guard(self, call: Call, use: ToolUse) -> Answers:
        """The answers of the PreToolUse hooks. Raises `LuxeError` if one refuses or fails."""
        answers = await self._run(GUARD_EVENT, call, use)
        for hook, answer in answers:
            if answer.context:
                self._session.note(said_by(hook, answer.context))
            if answer.plain_text:
                self._session.app.warn(f"Luxe ignores what {hook} prints, since it is not JSON.")
        self._refuse_if_denied(answers)
        for hook, answer in answers:
            if answer.failure:
                raise LuxeError(f"{hook} {answer.failure.rstrip('.')}. A guard that fails refuses. Tell the user.")
        return answers

    def _refuse_if_denied(self, answers: Answers) -> None:
        for hook, answer in answers:
            if answer.stop:
                self._session.stop(answer.stop)
            if answer.stop or answer.decision == "deny":
                why = answer.reason or answer.stop or "it gave no reason"
                raise LuxeError(f"a {hook.event} hook in {hook.source.name} refused this call: {why}")

    async def _before_asking(self, call: Call) -> None:
        for use in uses_of(call):
            self._refuse_if_denied(await self._run("PermissionRequest", call, use))
        if self._session.user:
            self._dispatcher.notify("permission_prompt", f"Luxe needs your permission to use {call.name}")

    async def after(self, call: Call, result: ToolResult) -> str | None:
        """What the hooks have to add to the result."""
        self._questions.pop((call.name, call.effects), None)
        event = "PostToolUseFailure" if result.is_error else "PostToolUse"
        tool = self._session.tools[call.name]
        self.may_have_changed_files |= tool.kind == "delegate" or not only_reads(call.effects)
        if _is_exempt(tool) or not self._dispatcher.hooks_for(event):
            return None
        remarks, new_output = [], None
        for use in {use.effects: use for use in uses_of(call)}.values():  # once for a file, however many its edits
            fields = {"error": result.text} if result.is_error else {"tool_response": _response(use, result)}
            for hook, answer in await self._run(event, call, use, **fields):
                if answer.stop:
                    self._session.stop(answer.stop)
                remarks += [said_by(hook, text) for text in (answer.objection, answer.context) if text]
                if answer.new_output is not None:
                    new_output = answer.new_output
        remarks = list(dict.fromkeys(remarks))
        if new_output is not None:
            self._new_results[call.id] = "\n\n".join([new_output or "(no output)", *remarks])
        return "\n\n".join(remarks) or None

    def rewrite(self, call: Call, result: ToolResult) -> ToolResult | None:
        """The result that a hook gave in place of the call's own, as one does to redact it."""
        text = self._new_results.pop(call.id, None)
        return None if text is None else evolve(result, text=call.app.mask(text))

    async def _run(self, event: str, call: Call, use: ToolUse, **more: object) -> Answers:
        hooks = [
            hook for hook in self._dispatcher.hooks_for(event, names_of(call, use)) if self._applies(hook, call, use)
        ]
        fields: Json = {"tool_name": use.name, "tool_input": use.input, "tool_use_id": call.id, **more}
        match use.effects:
            case [Run(cwd=cwd)] if cwd:
                fields["cwd"] = str(cwd)
        return await self._dispatcher.run(hooks, fields)

    def _applies(self, hook: Hook, call: Call, use: ToolUse) -> bool:
        """Whether the call meets the hook's `if`. In any doubt it does, and the hook decides."""
        app = self._session.app
        others, matching = app.service(OtherAgents), app.service(CallMatching)
        if not (hook.condition and others and matching):
            return True
        rule = others.read_rule(hook.condition, restricts=True)
        return not rule.calls or matching.any_part(rule.calls, call.name, use.effects)


def _is_exempt(tool: Tool) -> bool:
    """Whether a tool is kept from hooks. A guard that fails must not keep an agent from saying that it is stuck."""
    return tool.concludes or tool.name == RECORDING_TOOL


def _response(use: ToolUse, result: ToolResult) -> Json:
    """The fields that hooks commonly read from a result. `output` is always the whole text."""
    if use.name == "Bash":
        return {"output": result.text, "stdout": result.text, "stderr": "", "interrupted": False}
    if "file_path" in use.input:
        return {"output": result.text, "filePath": use.input["file_path"], "success": True}
    return {"output": result.text}
