"""The journal that the agent keeps, and its archive."""

from collections.abc import Sequence
from pathlib import Path

from luxe_core import App, explain, write_file

from .markdown import headings

JOURNAL = ".luxe/loop/PROGRESS.md"
_LIMIT_BYTES = 24 * 1024
_SLACK_BYTES = 4096
_POINTER = "Older sections are in PROGRESS.archive.md, beside this file."


def _read(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape") if path.is_file() else ""


def _write(path: Path, text: str) -> None:
    write_file(path, text.encode(errors="surrogateescape"))


class Journal:
    def __init__(self, app: App) -> None:
        self._app, self._limit = app, _LIMIT_BYTES

    def tend(self, additions: Sequence[str] = ()) -> None:
        """Add lines, and archive what is due. It holds only notes, so trouble with it stops nothing."""
        try:
            path = self._app.current_workspace.private_path("loop", "PROGRESS.md")
            if additions:
                _write(path, "\n".join([_read(path).rstrip() or "# Progress", "", *additions, ""]))
            if path.is_file() and path.stat().st_size > self._limit:
                self._archive(path)
        except OSError as error:
            self._app.warn(f"The journal cannot be kept: {explain(error)}.")

    def _archive(self, path: Path) -> None:
        lines = _read(path).split("\n")
        starts = [heading.line for heading in headings(lines) if heading.level == 2]
        if not starts:
            return
        first, kept = starts[0], starts[-1] if len(starts) > 1 else len(lines)
        archive = self._app.current_workspace.private_path("loop", "PROGRESS.archive.md")
        _write(archive, _read(archive) + "\n".join(lines[first:kept]) + "\n")
        opening = "\n".join(line for line in lines[:first] if line != _POINTER).rstrip()
        _write(path, "\n\n".join(filter(None, (opening, _POINTER, "\n".join(lines[kept:]).rstrip()))) + "\n")
        # A newest section that is itself over the limit stays until it grows.
        size = path.stat().st_size
        self._limit = size + _SLACK_BYTES if size > _LIMIT_BYTES else _LIMIT_BYTES
