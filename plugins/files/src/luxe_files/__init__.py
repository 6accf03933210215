"""The tools that read, change and search files."""

import re
from collections.abc import Iterator
from typing import Annotated

from luxe_core import Call, Effect, Json, Output, Read, Tool, Write, hookimpl, tool

from .edits import Edit, requested_edits

_DEFAULT_LINES = 2000
_SAVING_TOOLS = ("write", "edit", "apply_patch")


def _read_effects(call: Call, path: str) -> list[Effect]:
    from .paths import locate

    return [Read(locate(call, path))]


@tool(effects=_read_effects, kind="read", essential=True)
async def read(
    call: Call,
    path: Annotated[str, "Relative to the workspace"],
    offset: Annotated[int, "First line, from 1"] = 1,
    limit: Annotated[int, "Lines; default 2000"] = _DEFAULT_LINES,
) -> Output:
    """Read a file as numbered lines, see an image, or list a folder."""
    from .reading import read_path

    # Small models send 0 for "from the start" and for "no limit".
    return await read_path(call, path, offset or 1, limit or _DEFAULT_LINES)


def _write_effects(call: Call, path: str) -> list[Effect]:
    from .paths import locate_for_writing

    return [Write(locate_for_writing(call, path))]


def _preview_write(call: Call, path: str, content: str) -> str:
    from .changing import plan_write

    return plan_write(call, path, content).diff()


@tool(effects=_write_effects, preview=_preview_write, kind="edit", essential=True, takes_masks=True)
async def write(
    call: Call, path: Annotated[str, "The file"], content: Annotated[str, "The file's whole text"]
) -> Output:
    """Create a file and its folders, or replace a whole file that you have read."""
    from .changing import plan_write
    from .saving import plan_and_save

    return await plan_and_save(call, lambda: [plan_write(call, path, content)])


def _edit_effects(call: Call, path: str) -> list[Effect]:
    """A failed edit quotes the file, so it reads as well as writes."""
    from .paths import locate

    target = locate(call, path)
    return [Read(target), Write(target)]


def _preview_edit(
    call: Call, path: str, old_string: str | None, new_string: str | None, replace_all: bool, edits: tuple[Edit, ...]
) -> str:
    from .changing import plan_edit

    return plan_edit(call, path, requested_edits(old_string, new_string, replace_all, edits)).diff()


@tool(effects=_edit_effects, preview=_preview_edit, kind="edit", essential=True, takes_masks=True)
async def edit(
    call: Call,
    path: Annotated[str, "The file"],
    old_string: Annotated[str | None, "Text that occurs once, copied without line numbers"] = None,
    new_string: Annotated[str | None, "Takes its place"] = None,
    replace_all: Annotated[bool, "Change every occurrence"] = False,
    edits: Annotated[tuple[Edit, ...], "Or several changes, in order: all or none"] = (),
) -> Output:
    """Change part of a file. Read it first."""
    from .changing import plan_edit
    from .saving import plan_and_save

    wanted = requested_edits(old_string, new_string, replace_all, edits)
    return await plan_and_save(call, lambda: [plan_edit(call, path, wanted)])


def _patch_effects(call: Call, input: str) -> list[Effect]:
    from .patching import patch_effects

    return patch_effects(call, input)


def _preview_patch(call: Call, input: str) -> str:
    from .patching import plan_patch

    return "\n".join(change.diff() or change.summary for change in plan_patch(call, input))


def _patched_files(arguments: Json) -> str:
    return ", ".join(re.findall(r"(?m)^\*\*\* \w+ File: *(.+)", str(arguments.get("input"))))


# Not listed: a plugin that knows which models were trained on this format offers it to those.
@tool(
    effects=_patch_effects, preview=_preview_patch, subject=_patched_files, kind="edit", listed=False, takes_masks=True
)
async def apply_patch(call: Call, input: Annotated[str, "The whole patch"]) -> Output:
    """Add, change, move or delete files: all or none. Between the lines `*** Begin Patch` and `*** End Patch`, give
    each file a line `*** Add File: PATH` (then its lines, each after +), `*** Delete File: PATH`, or `*** Update File:
    PATH` (then `*** Move to: PATH` if it moves, and hunks). A hunk is a line `@@`, or `@@ class or function` where the
    code repeats, then lines that start with a space (3 of context each side), - or +."""
    from .patching import plan_patch
    from .saving import plan_and_save

    return await plan_and_save(call, lambda: plan_patch(call, input))


def _search_effects(call: Call, path: str) -> list[Effect]:
    from .paths import search_root

    return [Read(search_root(call, path).path)]


@tool(effects=_search_effects, kind="search")
async def grep(
    call: Call,
    pattern: Annotated[str, "Perl-style regex"],
    path: Annotated[str, "File or folder; default all"] = ".",
    glob: Annotated[str, "Only files such as *.py"] = "",
    context: Annotated[int, "Lines around each match"] = 0,
    ignore_case: Annotated[bool, "Like -i"] = False,
    files_only: Annotated[bool, "List files, not lines"] = False,
) -> str:
    """Search the text inside files, giving file:line:text. Skips what git ignores."""
    from .searching import Query, search_text

    return await search_text(call, path, Query(pattern, glob, context, ignore_case, files_only))


@tool(effects=_search_effects, kind="search")
async def glob(
    call: Call,
    pattern: Annotated[str, "Such as *.py (in any folder) or src/**/*.{ts,tsx}"],
    path: Annotated[str, "Folder; default all"] = ".",
) -> str:
    """Find files by name."""
    from .listing import search_names

    return await search_names(call, path, pattern)


@hookimpl
def luxe_tools() -> Iterator[Tool]:
    yield from (read, write, edit, apply_patch, grep, glob)


@hookimpl
def luxe_tool_finished(call: Call) -> str | None:
    if call.name not in _SAVING_TOOLS:
        return None
    from .seen import REFORMATTED, adopt_reformatting

    return REFORMATTED if adopt_reformatting(call) else None
