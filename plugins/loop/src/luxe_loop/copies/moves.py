"""Rewriting the paths that lead to the original so that they lead to the copy."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

_LONGEST_SHEBANG = 127  # what every kernel reads
_PYTHON_SHEBANG = re.compile(r"#!(?P<program>/.*/(?:python|pypy)[\w.]*)(?P<options> -.*)?\n")


class Moves:
    """The folders that were copied, each with the place of its copy."""

    def __init__(self, folders: Mapping[Path, Path]) -> None:
        self.folders = dict(folders)
        self._places = {quote(os.fsencode(old)): quote(os.fsencode(new)) for old, new in folders.items()}
        self._places |= {str(old): str(new) for old, new in folders.items()}
        self._as_bytes = [os.fsencode(old) for old in self._places]
        olds = "|".join(map(re.escape, sorted(self._places, key=len, reverse=True)))
        # A whole path only, though it may follow a compiler's -I or -L: not /old-notes, and not /backup/old.
        self._pattern = re.compile(
            rf"(?:(?<![\w.~-])|(?<=-[IL]))(?P<folder>{olds})(?![\w-]|\.\w)(?=(?P<child>/[\w.-]+)?)"
        )

    def in_text(self, text: str) -> str:
        return self._pattern.sub(self._moved, text)

    def _moved(self, match: re.Match[str]) -> str:
        folder, child = match["folder"], match["child"]
        # With a project at /app, the text "/app/login" is more likely the path of a URL.
        if folder.count("/") == 1 and child and not os.path.lexists(folder + child):
            return folder
        return self._places[folder]

    def in_file(self, content: bytes) -> bytes:
        """A text file's content for the copy. Any other file is returned as it is."""
        if not any(old in content for old in self._as_bytes) or b"\0" in content:
            return content
        return os.fsencode(_with_a_shebang_that_runs(self.in_text(os.fsdecode(content))))

    def in_link(self, link: str) -> str:
        """Where the copy of a symbolic link must point."""
        written, folder = os.readlink(link), os.path.dirname(link)
        target = os.path.normpath(os.path.join(folder, written))
        copied_target = self._place_of(target)
        if copied_target is None:
            # It leads out of the project. It may come back through another link, as one made by `npm link` does.
            return self._place_of(os.path.realpath(link)) or target
        # A relative link stays as it is written, if it finds the copied target from the copied folder.
        copied_folder = self._place_of(folder) or folder
        still_leads_there = os.path.normpath(os.path.join(copied_folder, written)) == copied_target
        return written if still_leads_there else copied_target

    def _place_of(self, path: str) -> str | None:
        """The place of a path's copy, or None if it is in no folder that was copied."""
        holders = [old for old in self.folders if Path(path).is_relative_to(old)]
        if not holders:
            return None
        nearest = max(holders, key=lambda old: len(old.parts))
        return str(self.folders[nearest] / Path(path).relative_to(nearest))


def _with_a_shebang_that_runs(script: str) -> str:
    """A kernel takes no space in an interpreter's path, and only so many bytes. A shell takes both."""
    match = _PYTHON_SHEBANG.match(script)
    if not match or (" " not in match["program"] and match.end() <= _LONGEST_SHEBANG):
        return script
    command = shlex.quote(match["program"]) + (match["options"] or "")
    return f"#!/bin/sh\n'''exec' {command} \"$0\" \"$@\"\n' '''\n{script[match.end() :]}"
