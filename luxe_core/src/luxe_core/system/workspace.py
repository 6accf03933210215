"""A workspace: a folder that agents work in, with its identity, its state and its programs."""

import os
from pathlib import Path

from ..basics.errors import ConfigError
from .files import write_file
from .identity import find_root, main_checkout, state_dir_of
from .runner import CommandPolicy, Runner
from .secrets import Secrets


class Workspace:
    """The top of a git repository or worktree, or a plain folder. `App.open_workspace` opens one."""

    def __init__(self, folder: str | Path, state_root: Path, secrets: Secrets, policy: CommandPolicy) -> None:
        self.root = find_root(Path(folder).resolve())  # its top folder
        self.main_checkout = main_checkout(self.root)  # differs from `root` in a linked git worktree
        self.state_dir = state_dir_of(self.root, state_root)  # out of the agent's reach, and follows a rename
        self.extra_dirs: list[Path] = []  # where else the agent may write
        self.runner = Runner(self.root, secrets, policy)  # starts its programs
        self._state_root = state_root

    @property
    def repository_state_dir(self) -> Path:
        """The state that all of the repository's worktrees share, which is its main checkout's."""
        if self.main_checkout == self.root:
            return self.state_dir
        return state_dir_of(self.main_checkout, self._state_root)

    def resolve(self, name: str | Path) -> Path:
        """The real path behind a name, which may start with `~` or be relative to the root."""
        return Path(os.path.realpath(self.root / os.path.expanduser(name)))

    def short_name(self, path: Path) -> str:
        """An absolute path as people write it: relative to the root, or else starting with `~` if it can."""
        for top, prefix in ((self.root, ""), (Path.home(), "~/")):
            if path.is_relative_to(top):
                return prefix + path.relative_to(top).as_posix()
        return str(path)

    def add_dir(self, name: str | Path) -> Path:
        """Let the agent write in another folder too."""
        folder = Path(name).expanduser().resolve()
        if not folder.is_dir():
            raise ConfigError(f"Cannot add {name}: it is not a folder.")
        if folder not in self.extra_dirs:
            self.extra_dirs.append(folder)
        return folder

    def private_path(self, folder: str, name: str) -> Path:
        """`.luxe/FOLDER/NAME`, in a folder that exists and keeps itself out of git."""
        path = self.root / ".luxe" / folder / name
        if os.path.realpath(path) != str(path):  # Luxe writes here unconfined, so a link must not lead it elsewhere
            raise OSError(f"{path} is behind a symbolic link")
        ignore_file = path.with_name(".gitignore")
        if not os.path.lexists(ignore_file):
            write_file(ignore_file, "*\n")  # whole or not at all: a full disk must not leave an empty one
        return path

    async def close(self) -> None:
        """End its programs."""
        await self.runner.close()
        await self.runner.close_helpers()
        state_dir_of(self.root, self._state_root)  # a plain folder gets its birthmark only once Luxe has worked there
