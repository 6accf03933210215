"""Deleting a copy's environment can take many seconds, so that waits until the run has ended and said so."""

import os
from contextlib import suppress
from pathlib import Path

from luxe_core import App, in_thread

from .mirror import remove


def throw_away(app: App, folder: Path) -> None:
    """Move a folder out of the way at once, and delete it when the whole application closes."""
    trash = folder.with_name(".trash")
    trash.mkdir(exist_ok=True)
    folder.rename(trash / os.urandom(6).hex())

    async def empty_the_trash() -> None:
        with suppress(OSError):  # another process may be emptying it too
            await in_thread(lambda: remove(trash))

    # `app` may stand in a worktree, which closes as soon as its phase is over.
    outermost = app.within(app.workspaces[0]) if app.workspaces else app
    outermost.exits.push_async_callback(empty_the_trash)
