"""Giving a session its instructions: the user's and the workspace's at once, and the rest where the agent works."""

import os
from collections.abc import Iterable
from pathlib import Path

from attrs import frozen

from luxe_core import App, Session

from .documents import Reader, character_budget
from .instruction_files import InstructionFiles
from .places import folders_down_to, other_agents_homes


@frozen
class FoldersSeen:
    """The instructions that the model has: `fixed` in the system prompt, and `shown` in a tool result.

    Each is a file's real path, or a folder's for the one file in it that an earlier release gave.
    """

    fixed: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()


def files_at_start(app: App, files: InstructionFiles) -> dict[Path, str]:
    """The user's, and then those from the top of the workspace down to the current folder."""
    found = files.of_user([app.config_dir, *other_agents_homes(app)])
    for folder in folders_down_to(app, Path.cwd()) or [app.workspace]:
        found |= files.of_folder(folder)
    return found


class Instructions:
    """Gives a session each file of instructions once."""

    def __init__(self, session: Session) -> None:
        self._session, self._app = session, session.app
        self._reader = Reader(session.app)
        self._seen = session.get(FoldersSeen) or FoldersSeen()
        self._files: InstructionFiles | None = None  # None until the disk has been looked at since `_seen` changed
        self._looked_in: set[Path] = set()

    def recall(self) -> None:
        """Go by what the session has stored, as after a resume or a rewind."""
        stored = self._session.get(FoldersSeen) or FoldersSeen(self._seen.fixed)
        if stored != self._seen:
            self._seen, self._files = stored, None

    def at_start(self) -> str:
        files, found = self._look_afresh(given=())
        self._seen = FoldersSeen(fixed=tuple(sorted(files.given)))
        return self._fit(found)

    def _look_afresh(self, given: Iterable[str]) -> tuple[InstructionFiles, dict[Path, str]]:
        self._files = InstructionFiles(self._reader, given)
        self._looked_in = {self._app.workspace, *folders_down_to(self._app, Path.cwd())}
        return self._files, files_at_start(self._app, self._files)

    def store(self) -> None:
        """Keep what has been shown, for a resume."""
        if self._seen != (self._session.get(FoldersSeen) or FoldersSeen()):
            self._session.put(self._seen)

    def on_touch(self, paths: list[Path]) -> str | None:
        """The instructions that apply to these paths and that the model has not had yet."""
        fixed, shown = self._seen.fixed, self._seen.shown
        files, found = (self._files, {}) if self._files else self._look_afresh(_as_files([*fixed, *shown]))
        for folder in (folder for path in paths for folder in folders_down_to(self._app, path)):
            if folder not in self._looked_in and folder.name != ".claude":  # that belongs to the folder above it
                self._looked_in.add(folder)
                found |= files.of_folder(folder) if folder.is_dir() else {}
        found |= files.for_paths(paths)
        if not found:
            return None
        self._seen = FoldersSeen(fixed, tuple(sorted(files.given - _as_files(fixed))))
        self.store()
        return self._fit(found)

    def forget_subfolders(self) -> None:
        """Compaction took the results that held them, so they are shown again when next touched."""
        self._seen, self._files = FoldersSeen(self._seen.fixed), None
        self.store()

    def _fit(self, texts: dict[Path, str]) -> str:
        """The files as one text. Short ones go in whole, and the long ones share what room is left."""
        room = character_budget(self._session)
        sections = {}
        for placed, path in enumerate(sorted(texts, key=lambda path: len(texts[path]))):
            fair_share = room // (len(texts) - placed)
            text, name = texts[path][:fair_share], self._reader.name(path)
            room -= len(text)
            if text != texts[path]:
                self._app.warn(f"{name} is too long for this model: only its first {len(text):,} characters are sent.")
                text += "\n[Cut short. Read the file for the rest.]"
            sections[path] = f"Instructions to follow, from {name}:\n{text}"
        return "\n\n".join(sections[path] for path in texts)


def _as_files(stored: Iterable[str]) -> set[str]:
    files = set()
    for path in stored:
        if os.path.isdir(path):
            agents, claude = os.path.join(path, "AGENTS.md"), os.path.join(path, "CLAUDE.md")
            path = os.path.realpath(agents if os.path.exists(agents) else claude)
        files.add(path)
    return files
