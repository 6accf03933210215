"""The tools that read, change and search files."""

from collections.abc import Iterator
from typing import Annotated

from luxe_core import Call, Effect, Output, Read, Tool, Write, hookimpl, tool

from .edits import Edit, requested_edits
from .paths import locate, locate_for_writing, search_root

_DEFAULT_LINES = 2000


@tool(effects=lambda call, path: [Read(locate(call, path))], kind="read", essential=True)
async def read(
    call: Call,
    path: Annotated[str, "Relative to the workspace"],
    offset: Annotated[int, "First line, from 1"] = 1,
    limit: Annotated[int, "Lines (2000)"] = _DEFAULT_LINES,
) -> Output:
    """Read a file as numbered lines, see an image, or list a folder."""
    from .reading import read_path

    # Small models send 0 for "from the start" and for "no limit".
    return await read_path(call, path, offset or 1, limit or _DEFAULT_LINES)


def _preview_write(call: Call, path: str, content: str) -> str:
    from .changing import plan_write

    return plan_write(call, path, content).diff()


@tool(
    effects=lambda call, path: [Write(locate_for_writing(call, path))],
    preview=_preview_write,
    kind="edit",
    essential=True,
)
async def write(call: Call, path: str, content: Annotated[str, "The file's whole text"]) -> Output:
    """Create a file and its folders, or replace a whole file that you have read."""
    from .changing import plan_write
    from .saving import plan_and_save

    return await plan_and_save(call, lambda: [plan_write(call, path, content)])


def _edit_effects(call: Call, path: str) -> list[Effect]:
    """A failed edit quotes the file, so it reads as well as writes."""
    target = locate(call, path)
    return [Read(target), Write(target)]


def _preview_edit(
    call: Call, path: str, old_string: str | None, new_string: str | None, replace_all: bool, edits: tuple[Edit, ...]
) -> str:
    from .changing import plan_edit

    return plan_edit(call, path, requested_edits(old_string, new_string, replace_all, edits)).diff()


@tool(effects=_edit_effects, preview=_preview_edit, kind="edit", essential=True)
async def edit(
    call: Call,
    path: str,
    old_string: Annotated[str | None, "Unique text from the file, without line numbers"] = None,
    new_string: Annotated[str | None, "Takes its place"] = None,
    replace_all: bool = False,
    edits: Annotated[tuple[Edit, ...], "Or several, in order: all or none"] = (),
) -> Output:
    """Change part of a file. Read it first."""
    from .changing import plan_edit
    from .saving import plan_and_save

    wanted = requested_edits(old_string, new_string, replace_all, edits)
    return await plan_and_save(call, lambda: [plan_edit(call, path, wanted)])


def _search_effects(call: Call, path: str) -> list[Effect]:
    return [Read(search_root(call, path).path)]


@tool(effects=_search_effects, kind="search")
async def grep(
    call: Call,
    pattern: Annotated[str, "Perl-style regex"],
    path: Annotated[str, "File or folder; omit for all"] = ".",
    glob: Annotated[str, "Only files such as *.py"] = "",
    context: Annotated[int, "Lines around each match"] = 0,
    ignore_case: bool = False,
    files_only: bool = False,
) -> str:
    """Search the text inside files, but for those that git ignores."""
    from .searching import Query, search_text

    return await search_text(call, path, Query(pattern, glob, context, ignore_case, files_only))


@tool(effects=_search_effects, kind="search")
async def glob(
    call: Call,
    pattern: Annotated[str, "Such as *.py (in any folder) or src/**/*.{ts,tsx}"],
    path: Annotated[str, "Folder; omit for all"] = ".",
) -> str:
    """Find files by name."""
    from .listing import search_names

    return await search_names(call, path, pattern)


@hookimpl
def luxe_tools() -> Iterator[Tool]:
    yield from (read, write, edit, grep, glob)
