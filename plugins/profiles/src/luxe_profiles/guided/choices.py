"""The calls that a guided model may choose from, as the JSON Schema that its server holds it to."""

from collections.abc import Iterator, Sequence

from luxe_core import Json, ToolSpec

from .advice import Advice
from .names import files_left_behind
from .suite import is_test_file
from .trail import Trail

_MOST_LISTED = 200  # files or lines; a server is slow with longer lists
_READ_AT_ONCE_BYTES = 2500  # a longer file may take several reads
_PLAN_CHARS = 240
_TEXT: Json = {"type": "string"}


def _object(properties: Json, required: Sequence[str] | None = None) -> Json:
    required = list(properties) if required is None else list(required)
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


# The guide's own tools. It turns `finish` into a reply in words, and `append` into an edit.
FINISH = ToolSpec(
    "finish",
    "End your turn, when all of the task is done.",
    _object({"answer": _TEXT | {"description": "The answer, or what you did"}}),
)
APPEND = ToolSpec(
    "append",
    "Add new lines to a file. An import goes at its start, and anything else at its end.",
    _object({"path": _TEXT, "text": _TEXT}),
)


def schema_of_choices(tools: Sequence[ToolSpec], advice: Advice, trail: Trail) -> Json:
    """A schema that only a call to one of the tools fits, with a path that the tool can do something with."""
    plan = {"plan": _TEXT | {"maxLength": _PLAN_CHARS}} if advice.must_plan else {}
    choices = [
        _object(plan | {"name": {"const": tool.name}, "arguments": arguments})
        for tool in tools
        if tool.name not in advice.withheld
        for arguments in _forms_of(tool, advice, trail)
    ]
    if not choices and advice.withheld:  # a session with few tools may have nothing else left
        return schema_of_choices(tools, advice._replace(withheld=frozenset()), trail)
    return {"anyOf": choices}


def _forms_of(tool: ToolSpec, advice: Advice, trail: Trail) -> Iterator[Json]:
    """The schemas for a tool's arguments. A path alone chooses a file to draft, in the next round."""
    properties = dict(tool.parameters.get("properties", {}))
    paths = _paths_for(tool.name, advice, trail)
    only_drafts = tool.name == "write" and trail.may_intend
    if only_drafts and not paths:
        yield _object({"path": _TEXT})
    elif paths and (only_drafts or tool.name in ("edit", APPEND.name)):
        if short := [path for path in paths if trail.may_draft(path)]:
            yield _object({"path": {"enum": short}})
        paths = [path for path in paths if path not in short]
    if only_drafts or paths == []:
        return
    if paths:
        properties["path"] = {"enum": paths}
    if tool.name == "read":
        properties["offset"] = {"type": "integer"}  # not shown, but a cut result says to use it
    if tool.name == "edit":
        properties |= _second_try_at_edit(trail)
    yield _object(properties, tool.parameters.get("required", ()))


def _second_try_at_edit(trail: Trail) -> Json:
    """After an edit that missed, the model picks one of the file's own lines, so the next one cannot."""
    if not trail.steps or trail.steps[-1].call.name != "edit" or not trail.steps[-1].result.is_error:
        return {}
    missed = trail.steps[-1].call
    if missed.arguments.get("old_string") == missed.arguments.get("new_string"):  # it may be in the wrong file
        return {}
    file = trail.file_of(missed)
    text = trail.text_of(file)
    lines = [line.strip() for line in text.splitlines()]
    if len(lines) > _MOST_LISTED:
        return {}
    unique = [line for line in lines if line and text.count(line) == 1 and trail.has_seen(line)]
    return {"path": {"enum": [file]}, "old_string": {"enum": unique}} if unique else {}


def _paths_for(tool: str, advice: Advice, trail: Trail) -> list[str] | None:
    """The paths that a tool may be given, or None for any."""
    code = sorted(file for file in trail.known if not is_test_file(file))
    is_change = tool in ("edit", "append") or (tool == "write" and bool(trail.changes))  # a first write may be new
    if is_change and trail.broken_file:
        return [trail.broken_file]
    if advice.spares_tests and is_change and code:
        return code
    if tool in ("edit", "append"):
        return files_left_behind(trail) or sorted(trail.known - advice.finished_files)
    if tool == "read" and len(trail.files) <= _MOST_LISTED:
        return [file for file in trail.files if _has_more_to_read(file, trail)]
    return None


def _has_more_to_read(file: str, trail: Trail) -> bool:
    path = trail.root / file
    return path.is_file() and (file not in trail.fresh or path.stat().st_size > _READ_AT_ONCE_BYTES)
