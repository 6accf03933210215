"""Repairing calls whose meaning is plain, though they are spelled for another agent's tools or carelessly.

What is not plain is left as it was sent, and the call is then refused with the names that the tool does take.
"""

import json
import re
from typing import Any

from attrs import evolve

from luxe_core import AssistantMessage, Json, Session, ToolCall, parse_json

from .call_dialects import ARGUMENT_NAMES, CONVERSIONS, REMARKS, TOOL_NAMES

_NAMESPACE = r"^(?:to=)?(?:functions?|tools?|default_api|container)[.:/]"
_LEFTOVERS = r"(?s)(?:<\|.*|:\d+|\(\))$"  # a chat template's own tokens, a call's number, or brackets
_WRAPPERS = ("arguments", "parameters", "args", "input")
_PATCH_IN_SHELL = r"(?s)\s*apply_?patch\s+<<-?\s*(['\"]?)(\w+)\1\s*\n(?P<patch>.*)\n\2\s*"
_EMPTY: tuple[Any, ...] = (None, "", [], {})


def with_repaired_calls(session: Session, reply: AssistantMessage) -> AssistantMessage:
    parts = tuple(_repaired(session, part) if isinstance(part, ToolCall) else part for part in reply.parts)
    return reply if parts == reply.parts else evolve(reply, parts=parts)


def _repaired(session: Session, call: ToolCall) -> ToolCall:
    name = call.name if call.name in session.tools else _tool_meant(session, call.name)
    if name in session.tools:
        call = evolve(call, name=name, arguments=_repaired_arguments(name, call.arguments, _schema(session, name)))
        return _as_patch(call) if name == "bash" and "apply_patch" in session.tools else call
    if "mcp" in session.tools and (direct := re.fullmatch(r"mcp__(.+?)__(.+)", name)):
        return evolve(call, name="mcp", arguments={"tool": f"{direct[1]}/{direct[2]}", "args": call.arguments})
    # The name goes back with every later request, and services refuse one that has other characters.
    return evolve(call, name=re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unnamed")


def _plain(name: str) -> str:
    """A name without what tells filePath, file_path and --file-path apart."""
    return re.sub(r"[-_\s]", "", name).lower()


def _tool_meant(session: Session, sent: str) -> str:
    bare = re.sub(_LEFTOVERS, "", re.sub(_NAMESPACE, "", sent.strip()))
    names = {_plain(other): name for name, others in TOOL_NAMES.items() if name in session.tools for other in others}
    names |= {_plain(name): name for name in session.tools}
    return names.get(_plain(bare), bare)


def _schemas(session: Session) -> dict[str, Json]:
    """Kept, since working one out takes longer than most calls."""
    return {}


def _schema(session: Session, name: str) -> Json:
    schemas = session.shared(_schemas)
    if name not in schemas:
        schemas[name] = session.tools[name].spec().parameters
    return schemas[name]


def _repaired_arguments(tool: str, arguments: Json, schema: Json) -> Json:
    known = schema["properties"]
    for wrapper in _WRAPPERS:
        if list(arguments) == [wrapper] and wrapper not in known and isinstance(arguments[wrapper], dict):
            arguments = arguments[wrapper]
    for convert in CONVERSIONS.get(tool, ()):
        converted = convert(arguments)
        # A plugin may have put a tool of its own under a standard name.
        added, removed = converted.keys() - arguments.keys(), arguments.keys() - converted.keys()
        if added <= known.keys() and removed.isdisjoint(known):
            arguments = converted
    return _repaired_object(tool, arguments, known)


def _repaired_object(tool: str, given: Json, known: Json) -> Json:
    """The object with each value under the tool's own name for it, and without what says nothing."""
    repaired: Json = {}
    for sent, value in given.items():
        name = sent if sent in known else _argument_meant(tool, sent, known)
        if name is None:
            if value not in _EMPTY and _plain(sent) not in REMARKS:
                repaired[sent] = value
        elif name != sent and repaired.get(name, given.get(name)) not in (None, value):
            if value not in _EMPTY:  # a second value for one argument
                repaired[sent] = value
        elif (fitted := _repaired_value(tool, value, known[name])) is not None:
            repaired[name] = fitted
    return repaired


def _argument_meant(tool: str, sent: str, known: Json) -> str | None:
    other_names = ARGUMENT_NAMES.get(tool, {})
    for name in known:
        if _plain(sent) in map(_plain, (name, *other_names.get(name, ()))):
            return name
    return None


def _repaired_value(tool: str, value: Any, schema: Json) -> Any:
    kind = schema.get("type")
    if kind in ("array", "object") and isinstance(value, str) and isinstance(parse_json(value), list | dict):
        value = parse_json(value)
    match kind, value:
        case "array" | "object" | "integer" | "number" | "boolean", "":
            return None
        case "array", list():
            return [_repaired_value(tool, item, schema["items"]) for item in value]
        case "array", dict() if schema["items"].get("type") == "object":
            return [_repaired_value(tool, value, schema["items"])]
        case "array", str() if schema["items"].get("type") == "string" and not value.startswith("["):
            return [value]
        case "object", dict() if "properties" in schema:
            return _repaired_object(tool, value, schema["properties"])
        case "string", int():
            return json.dumps(value)
    return value


def _as_patch(call: ToolCall) -> ToolCall:
    """Models that were trained on patches also send them through the shell, where no such program exists."""
    command = call.arguments.get("command")
    in_shell = re.fullmatch(_PATCH_IN_SHELL, command) if isinstance(command, str) else None
    if not in_shell or call.arguments.get("cwd") not in (None, "", "."):
        return call
    return evolve(call, name="apply_patch", arguments={"input": in_shell["patch"]})
