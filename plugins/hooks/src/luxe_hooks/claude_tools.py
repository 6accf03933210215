"""Luxe's calls as hooks expect them: by the names of Claude Code's tools, with their arguments.

What a call does comes from its effects, so a hook for `Edit` sees each file that any tool changes, and one for
`Bash` each command that any tool runs.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from luxe_core import Call, Change, Effect, Fetch, Json, Read, Run, ToolError, Write, unstructure

# Each tool's name in Claude Code.
_CLAUDE_NAMES = {
    "bash": "Bash",
    "read": "Read",
    "write": "Write",
    "edit": "Edit",
    "grep": "Grep",
    "glob": "Glob",
    "web_fetch": "WebFetch",
    "screenshot": "WebFetch",
    "web_search": "WebSearch",
    "subagent": "Agent",
    "todo": "TodoWrite",
    "question": "AskUserQuestion",
}
# By tool, the arguments that have another name there.
_CLAUDE_ARGUMENTS = {
    "bash": {"background": "run_in_background"},
    "read": {"path": "file_path"},
    "write": {"path": "file_path"},
    "edit": {"path": "file_path"},
    "grep": {"ignore_case": "-i", "context": "-C"},
    "subagent": {"task": "prompt", "agent": "subagent_type"},
    "todo": {"items": "todos"},
}
# A matcher written for one of these takes the tool too.
_OTHER_NAMES = {"Edit": ("MultiEdit",), "Agent": ("Task",)}
_PATCH_SECTION = r"(?ms)^\s?\*\*\* (Add|Update|Delete) File: *([^\n]+?)\s*$(.*?)(?=^\*\*\* \w+ File:|\Z)"


class ToolUse(NamedTuple):
    """A call as one run of a hook sees it. A patch of three files makes three."""

    name: str
    input: Json
    effects: tuple[Effect, ...]  # for a hook's `if`
    other_names: tuple[str, ...] = ()


def claude_name(tool: str) -> str:
    return _CLAUDE_NAMES.get(tool, tool)


def claude_input(tool: str, arguments: Json) -> Json:
    """A call's arguments by their names in Claude Code, whose timeouts are in milliseconds."""
    renamed = _CLAUDE_ARGUMENTS.get(tool, {})
    given = {renamed.get(name, name): value for name, value in unstructure(arguments).items() if value is not None}
    if tool == "bash" and isinstance(given.get("timeout"), int | float):
        given["timeout"] = int(given["timeout"] * 1000)
    return given


def every_name(tools: Iterable[str]) -> list[str]:
    """All that a matcher may call any of these tools."""
    return [name for tool in tools for name in (tool, claude_name(tool), *_OTHER_NAMES.get(claude_name(tool), ()))]


def names_of(call: Call, use: ToolUse) -> tuple[str, ...]:
    """All that a matcher may call one use of a tool."""
    return (use.name, call.name, *_OTHER_NAMES.get(use.name, ()), *use.other_names)


def uses_of(call: Call) -> list[ToolUse]:
    """The calls to Claude Code's tools that would do what this call does."""
    given = claude_input(call.name, call.arguments)
    match call.name, call.effects:
        case "mcp", [Fetch(target) | Change(target)]:
            name = "mcp__" + re.sub(r"[^\w-]", "_", target.removeprefix("mcp:").replace("/", "__", 1))
            return [ToolUse(name, given.get("args", {}), call.effects)]
        case "edit", [*_, Write(path)]:
            edits = given.pop("edits", None) or [{}]
            return [ToolUse("Edit", given | edit | {"file_path": str(path)}, call.effects) for edit in edits]
        case "read" | "write", [Read(path) | Write(path)]:
            given["file_path"] = str(path)
        case "grep" | "glob", [Read(path)]:
            given["path"] = str(path)
        case "subagent", _:
            given["subagent_type"] = given.get("subagent_type") or "Explore"
    by_effect = [] if call.name in _CLAUDE_NAMES else list(_uses_by_effect(call))
    return by_effect or [ToolUse(claude_name(call.name), given, call.effects)]


def _uses_by_effect(call: Call) -> Iterator[ToolUse]:
    patched = _patched_files(call) if call.name == "apply_patch" else {}
    written = [effect.path for effect in call.effects if isinstance(effect, Write)]
    for effect in dict.fromkeys(call.effects):
        match effect:
            case Run(script):
                yield ToolUse("Bash", {"command": script}, (effect,))
            case Write(path):
                name, texts = patched.get(str(path), ("Write", {"content": ""}))
                # A model that patches has no other way to write, so a guard on either tool must see it.
                yield ToolUse(name, {"file_path": str(path), **texts}, (effect,), ("Edit", "MultiEdit", "Write"))
            case Read(path) if path not in written and path.is_file():
                yield ToolUse("Read", {"file_path": str(path)}, (effect,))


def _patched_files(call: Call) -> dict[str, tuple[str, Json]]:
    """The tool that would have made the patch's change to each file, and the texts that it would have had."""
    files: dict[str, tuple[str, Json]] = {}
    for action, name, body in re.findall(_PATCH_SECTION, call.arguments["input"].replace("\r\n", "\n")):
        old = "".join(re.findall(r"(?m)^[- ](.*\n?)", body))
        new = "".join(re.findall(r"(?m)^[+ ](.*\n?)", body))
        for path in (str(call.path(one)) for one in [name, *re.findall(r"(?m)^\*\*\* Move to: *(.+?)\s*$", body)]):
            _, earlier = files.get(path, ("", {}))
            new_text = earlier.get("content", "") + earlier.get("new_string", "") + new
            if action == "Add":
                files[path] = ("Write", {"content": new_text})
            else:
                files[path] = ("Edit", {"old_string": earlier.get("old_string", "") + old, "new_string": new_text})
    return files


def with_new_input(call: Call, arguments: Json, use: ToolUse, new_input: Json) -> Json:
    """The call's own arguments, with what a hook changed in one of its uses."""
    changed = {name: value for name, value in new_input.items() if use.input.get(name) != value}
    if not changed:
        return arguments
    if call.name == "mcp":
        return arguments | {"args": new_input}
    if claude_name(call.name) != use.name or arguments.get("edits"):
        raise ToolError(f"a hook asked to change this call, which {call.name} cannot do. Use a simpler tool.")
    own_names = {theirs: own for own, theirs in _CLAUDE_ARGUMENTS.get(call.name, {}).items()}
    changed = {own_names.get(name, name): value for name, value in changed.items()}
    if call.name == "bash" and isinstance(changed.get("timeout"), int | float):
        changed["timeout"] /= 1000
    return arguments | {name: value for name, value in changed.items() if name in call.arguments}
