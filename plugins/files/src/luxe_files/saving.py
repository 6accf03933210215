"""Saving planned changes: all of them, or none."""

import os
import shutil
import stat
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from attrs import evolve

from luxe_core import Call, Output, ToolError, in_thread, write_file

from .changing import FileChange
from .paths import MissingFileError, explain_missing
from .seen import REFORMATTED, changed_since_seen, remember_saved
from .syntax import new_syntax_error


async def plan_and_save(call: Call, plan: Callable[[], Sequence[FileChange]]) -> Output:
    """Work out the changes in a thread, which keeps Luxe responsive on large files, and then make them."""
    try:
        planned = await in_thread(plan)
    except MissingFileError as error:
        raise await explain_missing(call, error.name) from None
    saved = await _save_all(call, planned)
    lines = []
    for intended, change in zip(planned, saved, strict=True):
        lines.append(change.summary)
        if change.after is None:
            continue
        # An edit on top of someone else's change does not mean that the agent has seen that change.
        if change.before is None or not changed_since_seen(call, change.path, change.before):
            remember_saved(call, change.path, change.after)
        if change.after != intended.after:
            lines.append(REFORMATTED)
        if problem := new_syntax_error(change.path, change.before, change.after):
            lines.append(problem)
    diffs = [change.diff() for change in saved]
    return Output("\n".join(filter(None, lines)), diff="\n".join(filter(None, diffs)))


async def _save_all(call: Call, changes: Sequence[FileChange]) -> list[FileChange]:
    """The changes as they were saved. If one fails, or the turn is stopped, the earlier ones are taken back."""
    for change in changes:
        _require_writable(change)
    saved = []
    with ExitStack() as rollback:
        for change in changes:
            mode = None if change.before is None else stat.S_IMODE(change.path.stat().st_mode)
            if change.after is None:
                change.path.unlink()
                saved.append(change)
            else:
                for folder in reversed([parent for parent in change.path.parents if not parent.exists()]):
                    rollback.callback(_remove_if_empty, folder)
                saved.append(evolve(change, after=await call.write(change.path, change.after)))
            rollback.callback(_take_back, change, mode)
            if change.moved_from:
                shutil.copymode(change.moved_from, change.path)
        rollback.pop_all()
    return saved


def _require_writable(change: FileChange) -> None:
    if change.before is None:
        return
    if not (change.path.stat().st_mode & 0o222 and os.access(change.path, os.W_OK)):
        raise ToolError(f"{change.name} is read-only, so nothing was changed. Leave it, or ask the user about it.")


def _take_back(change: FileChange, mode: int | None) -> None:
    if change.before is None or mode is None:
        change.path.unlink()
    else:
        write_file(change.path, change.before)
        if change.after is None:
            change.path.chmod(mode)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
