"""The file system, overlaid with what the script has done to it so far."""

import glob
import os
from collections.abc import Iterator
from itertools import islice

from luxe_guard.paths import inside
from luxe_guard.shell.marks import STORED

STDIN = {"-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"}
_MAX_MATCHES = 2000


class Disk:
    """What the script would have written and made, by real path. All else is looked up on the real disk."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self.folders: set[str] = set()
        self.links: dict[str, str] = {}

    def resolve(self, path: str, *, follow: bool = True) -> str:
        """The real path. Without `follow`, a link at its very end stands for itself."""
        folder, name = os.path.split(path)
        if not follow and name not in ("", ".", ".."):
            return os.path.join(self.resolve(folder), name)
        # These name the command's own descriptors, which resolving here would confuse with ours.
        if path.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/")) and ".." not in path:
            return path
        path = os.path.realpath(path)
        for link, target in reversed(self.links.items()):
            if inside(path, link):
                path = os.path.realpath(target + path[len(link) :])
        return path

    def locate(self, cwd: str, word: str) -> str:
        return self.resolve(os.path.join(cwd, word))

    def write(self, cwd: str, word: str, text: str) -> None:
        self.texts[self.locate(cwd, word)] = text

    def read(self, cwd: str, word: str, stdin: str = "") -> str:
        """What the script put in a file, or the mark for a file that it found there."""
        if word in STDIN:
            return stdin
        if not self.texts:
            return STORED
        return self.texts.get(self.locate(cwd, word), STORED)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path) or self.resolve(path) in self.folders


def spellings(cwd: str, word: str) -> Iterator[str]:
    """The absolute path that a word names, then those that it matches as a pattern."""
    yield os.path.join(cwd, word)
    if glob.has_magic(word):
        for match in islice(glob.iglob(word, root_dir=cwd), _MAX_MATCHES):
            yield os.path.join(cwd, match)
