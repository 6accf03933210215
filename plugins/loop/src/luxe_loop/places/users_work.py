"""A person's uncommitted work, in the checkout that a phase shares with them."""

import os
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from luxe_core import App

from ..checkpoints import snapshots_of
from ..records.state import Attempt
from .merging import merge_texts
from .repository import Repository
from .stock import IGNORED, Stock


def uncommitted_at_start(attempt: Attempt) -> set[str]:
    return {path for path, status in attempt.uncommitted.items() if status != IGNORED}


async def discarded(
    app: App, repository: Repository, attempt: Attempt, stock: Stock, paths: Collection[str]
) -> list[str]:
    """Those of `paths` that have lost the uncommitted work that they began with, as by `git stash` or `git restore`.

    Work that the agent has only moved or edited is not lost.
    """
    if not paths or not attempt.base:
        return []
    snapshots, committed = snapshots_of(app), await repository.read(attempt.base, sorted(paths))
    before, after = await snapshots.read(attempt.start, sorted(paths)), await snapshots.read(stock.tree, sorted(paths))
    gone = {}
    for path, content in before.items():
        if path not in after:
            is_gone = not os.path.lexists(app.workspace / path)  # or git has come to ignore it
        elif path not in committed:
            is_gone = False
        elif after[path] == committed[path]:
            is_gone = True
        else:  # an edit that can be made afresh is not there
            merged, conflict = await merge_texts(after[path], committed[path], content)
            is_gone = not conflict and merged != after[path]
        if is_gone:
            gone[path] = _lines(content) - _lines(committed.get(path)) or _lines(content)
    if not gone:
        return []
    changed = list(stock.files)
    old, new = await snapshots.read(attempt.start, changed), await snapshots.read(stock.tree, changed)
    gained = {path: _lines(content) - _lines(old.get(path)) for path, content in new.items()}
    return [path for path, lines in gone.items() if not _has_moved(path, lines, gained)]


def _lines(content: bytes | None) -> set[bytes]:
    """Moved code is often indented anew. A blank file counts as one line, so that it too can be found again."""
    if content is None:
        return set()
    return {line.strip() for line in content.splitlines()} - {b""} or {b""}


def _has_moved(path: str, lines: set[bytes], gained: Mapping[str, set[bytes]]) -> bool:
    """Whether one file has gained all these lines, or half if it has the same name. Many files share a name."""
    name = PurePosixPath(path).name
    return any(
        lines <= new or (PurePosixPath(other).name == name and 2 * len(lines & new) >= len(lines))
        for other, new in gained.items()
    )
