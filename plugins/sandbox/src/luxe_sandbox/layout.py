"""What a workspace's commands may write and read, whichever mechanism holds them to it."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Layout(NamedTuple):
    """Real paths. Where one lies inside another, the inner one decides, but what is hidden stays hidden."""

    own: tuple[Path, ...]  # writable: the workspace, its repository, and the folders that the user opened
    shared: tuple[Path, ...]  # writable: temporary folders and caches
    foreign: tuple[Path, ...]  # read-only: other workspaces
    shielded: tuple[Path, ...]  # read-only if the system can see to that: the home folder, Luxe's own, and the like
    hidden: tuple[Path, ...]  # not even readable

    @property
    def writable(self) -> tuple[Path, ...]:
        return self.own + self.shared


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))


def is_inside(path: Path, folders: Iterable[Path]) -> bool:
    """Whether a path is one of these, or below one."""
    return any(path.is_relative_to(folder) for folder in folders)


def all_but(top: Path, left_out: Collection[Path]) -> Iterator[Path]:
    """The fewest paths that cover all that is now in `top`, except `left_out`."""
    inside = [path for path in left_out if path.is_relative_to(top)]
    if not inside:
        yield top
    elif top not in inside:
        with suppress(OSError):
            for entry in top.iterdir():
                if not entry.is_symlink():  # what a link leads to is covered, or not, where it really is
                    yield from all_but(entry, inside)
