"""The notes that agents keep for later sessions. No session can lose an earlier one's."""

from collections.abc import Sequence
from pathlib import Path

from luxe_core import App, explain, write_file

from ..plans.document import Document

ACCEPTED = "- Luxe accepted phase "  # how the lines begin that a run adds at its end
_TITLE = "# Progress"
JOURNAL = ".luxe/loop/PROGRESS.md"
_LIMIT_BYTES = 24 * 1024
_SLACK_BYTES = 4096
_POINTER = "Older sections are in PROGRESS.archive.md, beside this file."


def _path(app: App, name: str = "PROGRESS.md") -> Path:
    return app.current_workspace.private_path("loop", name)


def _read(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape") if path.is_file() else ""


def _write(path: Path, text: str) -> None:
    write_file(path, text.encode(errors="surrogateescape"))


def _pieces(text: str) -> list[str]:
    """The opening, which may be empty, and then each `##` section."""
    lines = text.removesuffix("\n").split("\n") if text else []
    starts = [heading.line for heading in Document(text).headings.values() if heading.level == 2]
    spans = zip([0, *starts], [*starts, len(lines)], strict=True)
    return ["".join(f"{line}\n" for line in lines[start:end]) for start, end in spans]


class Journal:
    """The journal in the user's checkout. It holds only notes, so trouble with it stops nothing."""

    def __init__(self, app: App) -> None:
        self._app, self._limit = app, _LIMIT_BYTES

    def newest(self, characters: int) -> str:
        try:
            text = _read(_path(self._app)).replace(_POINTER, "")
        except OSError:
            return ""
        # A session is told of the accepted phases anyway.
        text = "\n".join(line for line in text.splitlines() if not line.startswith(ACCEPTED)).strip()
        if text == _TITLE:
            return ""
        if len(text) > characters:
            text = text[-characters:].partition("\n")[2] or text[-characters:]
        return text.encode(errors="replace").decode()

    def tend(self, additions: Sequence[str] = ()) -> None:
        """Add lines, and archive what is due."""
        try:
            path = _path(self._app)
            if additions:
                _write(path, "\n".join([_read(path).rstrip() or _TITLE, "", *additions, ""]))
            if path.is_file() and path.stat().st_size > self._limit:
                self._archive(path)
        except OSError as error:
            self._app.warn(f"The journal cannot be kept: {explain(error)}.")

    def _archive(self, path: Path) -> None:
        opening, *sections = _pieces(_read(path))
        if not sections:
            return
        newest = sections.pop() if len(sections) > 1 else ""
        archive = _path(self._app, "PROGRESS.archive.md")
        _write(archive, _read(archive) + "".join(sections))
        parts = (opening.replace(_POINTER, "").rstrip(), _POINTER, newest.rstrip())
        _write(path, "\n\n".join(filter(None, parts)) + "\n")
        # A newest section that is itself over the limit stays until it grows.
        size = path.stat().st_size
        self._limit = size + _SLACK_BYTES if size > _LIMIT_BYTES else _LIMIT_BYTES


class Notebook:
    """One session's hold on the journal, which it finds at the same path in whatever workspace it has."""

    def __init__(self, checkout: App, workspace: App) -> None:
        self._checkout, self._workspace = checkout, workspace
        self._last_seen = ""
        self._own: list[str] = []  # the pieces that this session wrote, and so may rewrite or drop

    def hand_out(self) -> None:
        """Give the session the journal as it is now."""
        try:
            self._last_seen = _read(_path(self._checkout))
            if _read(path := _path(self._workspace)) != self._last_seen:
                _write(path, self._last_seen)
        except OSError as error:
            self._checkout.warn(f"The journal cannot be kept: {explain(error)}.")

    def take_in(self) -> bool:
        """Add what the session has written to the journal. True if it had dropped earlier notes, which are back."""
        try:
            path, main_path = _path(self._workspace), _path(self._checkout)
            if (written := _read(path)) == self._last_seen:
                return False
            earlier = [piece for piece in _pieces(self._last_seen) if piece.strip() and piece not in self._own]
            dropped = [piece for piece in earlier if piece.strip() not in written]
            journal = self._last_seen if path == main_path else _read(main_path)
            merged = written if journal == self._last_seen and not dropped else self._merge(journal, written)
            self._own = [one for one in _pieces(written) if not any(old.strip() in one for old in earlier)]
            for target in {path, main_path}:
                if _read(target) != merged:
                    _write(target, merged)
            self._last_seen = merged
        except OSError as error:
            self._checkout.warn(f"The journal cannot be kept: {explain(error)}.")
            return False
        return bool(dropped)

    def _merge(self, journal: str, written: str) -> str:
        kept = [piece for piece in _pieces(journal) if piece.strip() and piece not in self._own]
        for piece in _pieces(written):
            extended = next((index for index, old in enumerate(kept) if piece.startswith(old.rstrip())), None)
            if extended is not None:
                kept[extended] = piece
            elif not any(piece.strip() in old for old in kept):
                kept.append(piece)
        return "".join(kept)
