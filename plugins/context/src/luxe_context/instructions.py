"""AGENTS.md: the user's, the workspace's, and each subfolder's once the agent works there."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from attrs import frozen

from luxe_core import Session

from .documents import character_budget, find_entry, read_from_project, read_or_warn


@frozen
class FoldersSeen:
    """Folders whose instructions the model has: `fixed` in the system prompt, `shown` in a tool result."""

    fixed: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()


class Instructions:
    """Gives a session each folder's instructions once."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._app = session.app
        self._seen = session.get(FoldersSeen) or FoldersSeen()
        self._looked_in = {*self._seen.fixed, *self._seen.shown}

    def at_start(self) -> str:
        """The user's file, then those from the top of the workspace down to the current folder."""
        users_file = find_entry(self._app.config_dir, "AGENTS.md")
        from_user = {users_file: read_or_warn(self._app, users_file)} if users_file else {}
        from_project = self._discover([self._app.workspace, Path.cwd()])
        self._seen = FoldersSeen(fixed=tuple(str(path.parent) for path in from_project))
        return self._fit(from_user | from_project)

    def store(self) -> None:
        """Keep what has been shown, for a resume."""
        if self._seen != (self._session.get(FoldersSeen) or FoldersSeen()):
            self._session.put(self._seen)

    def on_touch(self, paths: Iterable[Path]) -> str | None:
        """The instructions that apply to these paths and that the model has not had yet."""
        found = self._discover(paths)
        if not found:
            return None
        self._seen = FoldersSeen(self._seen.fixed, (*self._seen.shown, *(str(path.parent) for path in found)))
        self.store()
        return self._fit(found)

    def forget_subfolders(self) -> None:
        """Compaction took the results that held them, so they are shown again when next touched."""
        self._seen = FoldersSeen(self._seen.fixed)
        self._looked_in = set(self._seen.fixed)
        self.store()

    def _discover(self, paths: Iterable[Path]) -> dict[Path, str]:
        """The text of each instruction file above these paths, in the folders that were not looked in before."""
        found = {}
        for folder in (folder for path in paths for folder in self._folders_down_to(path)):
            if str(folder) not in self._looked_in:
                self._looked_in.add(str(folder))
                file = find_entry(folder, "AGENTS.md") or find_entry(folder, "CLAUDE.md")
                if file and (text := read_from_project(self._app, file)):
                    found[file] = text
        return found

    def _folders_down_to(self, path: Path) -> Sequence[Path]:
        """From the workspace's top to the path itself. There are none for a path outside the workspace."""
        upwards = [path, *path.parents]
        if self._app.workspace not in upwards:
            return []
        return upwards[upwards.index(self._app.workspace) :: -1]

    def _fit(self, texts: dict[Path, str]) -> str:
        """The files as one text. Short ones go in whole, and the long ones share what room is left."""
        room = character_budget(self._session)
        paths = [path for path, text in texts.items() if text]
        sections = {}
        for placed, path in enumerate(sorted(paths, key=lambda path: len(texts[path]))):
            fair_share = room // (len(paths) - placed)
            text = texts[path][:fair_share]
            room -= len(text)
            if text != texts[path]:
                self._app.warn(f"{path} is too long for this model: only its first {len(text):,} characters are sent.")
                text += "\n[Cut short. Read the file for the rest.]"
            name = path.relative_to(self._app.workspace) if path.is_relative_to(self._app.workspace) else path
            sections[path] = f"Instructions to follow, from {name}:\n{text}"
        return "\n\n".join(sections[path] for path in paths)
