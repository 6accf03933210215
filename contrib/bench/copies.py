"""Time the working copies of a project: a first worktree, moving it to a commit, a first replay and later ones.

    copies.py PROJECT

PROJECT is a git repository with its environment installed. Its files are not changed, and the copies are removed.
"""

import asyncio
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from luxe_core import App
from luxe_core.checks import Snapshots
from luxe_loop.copies import Copies

NAME = "benchmark"


@contextmanager
def timed(what: str) -> Iterator[None]:
    started, cpu_before = time.monotonic(), sum(os.times()[:4])
    yield
    print(f"{what:<28}{time.monotonic() - started:6.2f} s, {sum(os.times()[:4]) - cpu_before:5.2f} s of CPU")


async def measure(project: str) -> None:
    async with App(project) as app:
        copies, snapshots = app.shared(Copies), app.service(Snapshots)
        assert snapshots, "this needs the checkpoints plugin"
        for what in ("A new worktree", "The same, at the next start"):
            with timed(what):
                async with copies.worktree(NAME, start="HEAD"):
                    pass
        with timed("Moving it to another commit"):
            await copies.check_out(NAME, "HEAD~1")
        await copies.discard(NAME)
        snapshot = await snapshots.take()
        for what in ("A first replay", "A later replay"):
            with timed(what):
                async with copies.replay(snapshot):
                    pass


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    asyncio.run(measure(sys.argv[1]))
