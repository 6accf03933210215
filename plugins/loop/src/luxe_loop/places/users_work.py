"""A person's uncommitted work, in the checkout that a phase shares with them."""

import os
from collections.abc import Collection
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
    added = [path for path, status in stock.files.items() if status == "added"]
    added_names = {PurePosixPath(path).name for path in added}
    added_contents = set((await snapshots.read(stock.tree, added)).values()) if before.keys() - after.keys() else set()
    lost = []
    for path, content in before.items():
        if path not in after:
            has_moved = PurePosixPath(path).name in added_names or content in added_contents
            is_lost = not has_moved and not os.path.lexists(app.workspace / path)  # or git has come to ignore it
        elif path not in committed:
            is_lost = False
        elif after[path] == committed[path]:
            is_lost = True
        else:  # an edit that can be made afresh is not there
            merged, conflict = await merge_texts(after[path], committed[path], content)
            is_lost = not conflict and merged != after[path]
        if is_lost:
            lost.append(path)
    return lost
