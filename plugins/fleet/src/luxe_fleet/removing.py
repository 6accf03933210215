"""Clearing a job's folder away, once nothing in it is needed."""

import shutil
from functools import partial
from pathlib import Path

from luxe_core import App, in_thread

from .readiness import plan_runner


def keep_conversations(source: Path, target: Path) -> None:
    """Copy a clone's sessions out of it, unless a link in the clone leads somewhere else."""
    if source.is_dir() and source.resolve() == source:
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)


async def remove_home(app: App, home: Path) -> None:
    """Delete a job's folder, with the working copies and the state that Luxe keeps elsewhere for its clone."""
    folders = [home]
    for clone in home.glob("clone/*/.git"):
        async with app.open_workspace(clone.parent, inherit_settings=True) as workspace:
            await plan_runner(app.within(workspace)).remove_copies()
        folders.append(workspace.state_dir)
    for folder in reversed(folders):
        await in_thread(partial(shutil.rmtree, folder, ignore_errors=True))
