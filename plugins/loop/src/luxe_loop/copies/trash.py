"""Deleting a copy's environment can take many seconds, so neither a phase nor the user waits for that."""

import asyncio
import os
import subprocess
from contextlib import suppress
from pathlib import Path

from luxe_core import App, in_thread

# Some folders, such as Go's, are read-only. Another process may be emptying the trash too.
_EMPTY = 'rm -rf "$0" || { find "$0" -type d -exec chmod u+rwx {} ";"; rm -rf "$0"; }'
_PATIENCE_SECS = 1


def throw_away(app: App, folder: Path) -> None:
    """Move a folder out of the way at once, and delete it when the whole application closes."""
    trash = folder.with_name(".trash")
    trash.mkdir(exist_ok=True)
    folder.rename(trash / os.urandom(6).hex())

    async def empty_the_trash() -> None:
        if trash.exists():
            with suppress(OSError, TimeoutError):
                await asyncio.wait_for(in_thread(lambda: _empty(trash)), _PATIENCE_SECS)

    # `app` may stand in a worktree, which closes as soon as its phase is over.
    outermost = app.within(app.workspaces[0]) if app.workspaces else app
    outermost.exits.push_async_callback(empty_the_trash)


def _empty(trash: Path) -> None:
    """Not through the runner, which would end it with Luxe. Waiting, in a thread, collects it if it ends first."""
    nowhere = subprocess.DEVNULL
    argv = ["/bin/sh", "-c", _EMPTY, str(trash)]
    subprocess.Popen(argv, cwd="/", stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True).wait()
