"""Asking git what it ignores. It takes a program or two, so it is asked only when the answer decides something."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from luxe_core import GitError, git, list_files

from .store import Store
from .versions import lineage


class Ignoring:
    """Git's answers at one moment. Use it in a thread, since it waits for git."""

    def __init__(self, store: Store) -> None:
        self._store, self._workspace = store, store.app.workspace

    @cached_property
    def files(self) -> set[str]:
        """The files that git does not ignore."""
        return set(asyncio.run(list_files(self._workspace, self._store.app.cache_dir)))

    @cached_property
    def folders(self) -> set[str]:
        """The folders with such a file somewhere below them."""
        parents = {name.rpartition("/")[0] for name in self.files}
        return {"", *(folder for parent in parents for folder in lineage(parent))}

    def ignored_folders(self, folders: Iterable[str]) -> set[str]:
        """Those that hold only ignored files, and in which a new file would be ignored too."""
        probes = self._matching([f"{folder}/any-new-file" for folder in folders])
        return {folder for folder in map(os.path.dirname, probes) if folder not in self.folders}

    def ignored_files(self, names: Iterable[str]) -> set[str]:
        return {name for name in self._matching(names) if name not in self.files}

    def _matching(self, names: Iterable[str]) -> set[str]:
        """The names that an ignore rule covers, each by the rules of its own repository."""
        by_top: dict[str, list[str]] = {}
        for name in names:
            tops = (f"{folder}/" for folder in lineage(name)[1:] if os.path.exists(self._workspace / folder / ".git"))
            top = next(tops, "")
            by_top.setdefault(top, []).append(name.removeprefix(top))
        return {top + name for top, inside in by_top.items() for name in asyncio.run(self._check(top, inside))}

    async def _check(self, top: str, names: list[str]) -> list[str]:
        folder = self._workspace / top
        listing = os.fsencode("".join(f"./{name}\0" for name in names))  # so that none is read as a pattern's magic
        # Where there is no repository, or a broken one, git is lent the store.
        for env in (None, {"GIT_DIR": str(self._store.folder), "GIT_WORK_TREE": str(folder)}):
            with suppress(GitError):
                arguments = ("check-ignore", "--no-index", "-z", "--stdin")
                answer = await git(folder, *arguments, env=env, stdin=listing, ok=(0, 1))
                return [name.removeprefix("./") for name in os.fsdecode(answer).split("\0")[:-1]]
        return []
