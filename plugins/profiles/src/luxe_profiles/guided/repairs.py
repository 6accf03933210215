"""Reading the call that a guided model chose, and turning it into the one that it meant."""

import re

from attrs import evolve

from luxe_core import ToolCall, parse_json

from .. import intend
from .choices import APPEND
from .definitions import sole_definition, top_level_definitions
from .names import defined_names, names_in
from .needs import may_mean_to_drop_text
from .omissions import with_comments_kept
from .trail import DRAFTING, Trail

_LINES_OF_CONTEXT = 10
_LINES_READ = 40
_NEW_TEXT = {"write": "content", "edit": "new_string", APPEND.name: "text"}  # the argument that holds it
_IMPORTS = r"(?:(?:import |from \S+ import |#include ).*\n*)+"


def chosen_call(text: str, *, was_cut: bool) -> ToolCall | None:
    """The call in a reply that fits the schema, or None if it is anything else."""
    match parse_json(text):
        case {"name": str(name), "arguments": dict(arguments)}:
            return ToolCall("", name, arguments)
    start = re.search(r'[{,]\s*"name":\s*"([\w-]+)"', text)
    return ToolCall.parse(start[1], "{", may_be_cut=True) if start and was_cut else None


def plan_in(text: str) -> str:
    """What the model said that it would change, before it chose its call."""
    match parse_json(text):
        case {"plan": str(plan)}:
            return plan if plan.endswith(".") else plan.rpartition(". ")[0] or plan  # the schema may have cut it
    return ""


def repaired(call: ToolCall, plan: str, trail: Trail) -> ToolCall:
    """The call to make in place of the model's, which is usually the same one."""
    if call.problem or call.name not in _NEW_TEXT:
        return call
    file = trail.file_of(call)
    read = evolve(call, name="read", arguments={"path": file})
    if file not in trail.known and file not in trail.unreadable and (trail.root / file).is_file():
        return read  # or it would overwrite what it has never seen
    if call.arguments.keys() == {"path"}:  # it chose to write the file out, though it may be one for edits only
        drafting = evolve(call, name=intend.name, arguments={"to": DRAFTING, "path": file, "plan": plan})
        return drafting if trail.may_draft(file) else read
    if placed := _definition_in_its_place(call, trail):
        return placed
    if call.name == "write":
        if _is_only_an_addition(call, trail):
            return _insertion(call, "\n\n" + call.arguments["content"], trail)
        return read if file in trail.seen_in_part else _with_final_newline(call, trail)
    if call.name == APPEND.name or call.arguments.get("old_string") == "":
        return _insertion(call, _new_text(call), trail)
    if _is_renaming(call, trail):
        return evolve(call, arguments=call.arguments | {"replace_all": True})
    return call


def _new_text(call: ToolCall) -> str:
    return str(call.arguments.get(_NEW_TEXT[call.name], ""))


def _is_renaming(edit: ToolCall, trail: Trail) -> bool:
    """Whether an edit swaps one of the prompt's names for another, and the old one is no part of a longer name."""
    old = edit.arguments.get("old_string")
    if not (isinstance(old, str) and {old, _new_text(edit)} <= names_in(trail.prompt)):
        return False
    text = trail.text_of(trail.file_of(edit))
    return len(re.findall(rf"\b{old}\b", text)) == text.count(old)


def _definition_in_its_place(call: ToolCall, trail: Trail) -> ToolCall | None:
    """An edit that puts one whole Python definition where it belongs, if the call would put it where it does harm."""
    file, code = trail.file_of(call), _new_text(call).strip("\n")
    name = sole_definition(code) if file.endswith(".py") else None
    if not name:
        return None
    existing = top_level_definitions(trail.text_of(file))
    others = existing.keys() - {name}
    replaced = str(call.arguments.get("old_string", "")).strip()
    keeps_code = not may_mean_to_drop_text(trail.prompt)

    if name not in existing:
        overwritten = (defined_names(replaced) & others) - names_in(trail.prompt)
        is_new = call.name == APPEND.name or (overwritten and keeps_code and name in names_in(trail.prompt))
        return _insertion(call, f"\n\n{code}", trail) if is_new and existing else None

    old = existing[name]
    would_double = call.name == APPEND.name or replaced == old.partition("\n")[0].strip()
    would_wipe_others = call.name == "write" and others and keeps_code and file not in trail.seen_in_part
    if (would_double or would_wipe_others) and trail.has_seen(old):
        code = with_comments_kept(file, old, code, trail.prompt)
        return evolve(call, name="edit", arguments={"path": file, "old_string": old, "new_string": code})
    return None


def _is_only_an_addition(write: ToolCall, trail: Trail) -> bool:
    """Whether a write holds new definitions alone, and would wipe out others of which the task says nothing."""
    content = write.arguments.get("content")
    if not isinstance(content, str) or may_mean_to_drop_text(trail.prompt):
        return False
    old, new = defined_names(trail.text_of(trail.file_of(write))), defined_names(content)
    return bool(old and new) and old.isdisjoint(new) and old.isdisjoint(re.findall(r"\w+", trail.prompt))


def _with_final_newline(call: ToolCall, trail: Trail) -> ToolCall:
    """A read does not show a file's last line break, so the model drops it."""
    content = call.arguments.get("content")
    if not isinstance(content, str) or not content or content.endswith("\n"):
        return call
    if trail.text_of(trail.file_of(call)).endswith("\n"):
        return evolve(call, arguments=call.arguments | {"content": f"{content}\n"})
    return call


def _insertion(call: ToolCall, text: str, trail: Trail) -> ToolCall:
    """An edit that adds lines to a file: imports at its start, and anything else at its end."""
    file = trail.file_of(call)
    lines = trail.text_of(file).splitlines(keepends=True)
    added = text.rstrip("\n") + "\n"
    is_import = re.fullmatch(_IMPORTS, added.lstrip("\n")) is not None
    anchor = _unique_end(lines, at_start=is_import)
    if not trail.has_seen(anchor):  # what a plugin hid from the model must not reach it here, so it reads that end
        first_line = 1 if is_import else max(1, len(lines) - anchor.count("\n") - _LINES_OF_CONTEXT)
        return evolve(call, name="read", arguments={"path": file, "offset": first_line, "limit": _LINES_READ})
    if is_import:
        new = added.lstrip("\n") + anchor
    elif anchor and not anchor.endswith("\n"):
        new = f"{anchor}\n{added}"
    else:
        new = anchor + added
    return evolve(call, name="edit", arguments={"path": file, "old_string": anchor, "new_string": new})


def _unique_end(lines: list[str], *, at_start: bool) -> str:
    """The fewest lines at one end of a file that occur nowhere else in it."""
    whole = "".join(lines)
    for count in range(1, len(lines)):
        part = "".join(lines[:count] if at_start else lines[-count:])
        if part.strip() and whole.find(part) == whole.rfind(part):
            return part
    return whole
