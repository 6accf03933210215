"""What a hook's exit code and output mean."""

import json

from attrs import frozen

from luxe_core import Json, clip, one_line, parse_json

_BLOCKING_CODE = 2
_MOST_CHARS = 10_000
_STOPPED = "A hook stopped the turn."
_DECISIONS = {"deny": "deny", "block": "deny", "defer": "deny", "ask": "ask", "allow": "", "approve": "", "": ""}


@frozen
class Answer:
    """One hook's answer. An `allow` is no part of it, since a hook lifts nothing."""

    failure: str = ""  # why there is no answer
    decision: str = ""  # "deny", "ask" or nothing
    reason: str = ""
    context: str = ""  # for the model
    message: str = ""  # for the user
    plain_text: str = ""  # output that is not JSON
    new_input: Json | None = None
    new_output: str | None = None  # takes the place of a call's result
    stop: str = ""  # why the turn must end

    @property
    def objection(self) -> str:
        """The reason that it gives for a refusal. Empty if it does not refuse."""
        return self.reason if self.decision == "deny" else ""


def read_answer(code: int, stdout: str, stderr: str) -> Answer:
    stdout, stderr = stdout.strip().removeprefix("\ufeff"), _text(stderr)
    data = parse_json(stdout) if stdout.startswith("{") else None
    answer = _from_json(data) if isinstance(data, dict) else None
    if code == _BLOCKING_CODE:
        answer = answer or Answer()
        reason = answer.objection or stderr or _text(stdout)
        return Answer(decision="deny", reason=reason, message=answer.message, stop=answer.stop)
    if answer and (code == 0 or answer != Answer()):
        return answer
    if code != 0:
        last_line = (stderr or stdout).rpartition("\n")[2]
        return Answer(failure=f"exited with code {code}: {one_line(last_line, 200)}".removesuffix(": "))
    if stdout.startswith("{") or '"permissionDecision"' in stdout:
        return Answer(failure=f"printed something that is not one JSON object: {one_line(stdout, 80)}")
    return Answer(plain_text=_text(stdout))


def _from_json(data: Json) -> Answer:
    specific = data.get("hookSpecificOutput") or {}
    if not isinstance(specific, dict):
        return Answer(failure='gave a "hookSpecificOutput" that is not an object')
    fields = data | specific  # people often leave the inner object out
    get = fields.get
    decision, reason = get("permissionDecision") or get("decision"), get("permissionDecisionReason") or get("reason")
    stop = (_text(get("stopReason")) or _STOPPED) if get("continue") is False else ""
    if isinstance(decision, dict):  # as PermissionRequest has it
        stop = _STOPPED if decision.get("interrupt") else stop
        reason = decision.get("message")
        decision = decision.get("behavior")
    decision = str(decision or "").lower()
    if decision not in _DECISIONS:
        return Answer(failure=f'gave the unknown decision "{one_line(decision, 40)}"')
    if not isinstance(get("updatedInput"), dict | None):
        return Answer(failure='gave an "updatedInput" that is not an object')
    return Answer(
        decision=_DECISIONS[decision],
        reason=_text(reason),
        context=_text(get("additionalContext")),
        message=_text(get("systemMessage")),
        new_input=get("updatedInput"),
        new_output=_as_result(get("updatedToolOutput", get("updatedMCPToolOutput"))),
        stop=stop,
    )


def _as_result(output: object) -> str | None:
    """The text in what a hook gives in the shape of a `tool_response`."""
    match output:
        case None | str():
            return output
        case {"stdout": str(stdout), "stderr": str(stderr)}:
            return f"{stdout}\n{stderr}".strip()
        case {"stdout": str(text)} | {"output": str(text)}:
            return text
    return json.dumps(output, ensure_ascii=False)


def _text(value: object) -> str:
    return clip(str(value or "").strip(), _MOST_CHARS)
