"""Giving a session its instructions: the user's and the workspace's at once, and the rest where the agent works."""

import re
from pathlib import Path

from luxe_core import App, AssistantMessage, Session

from .documents import Reader, character_budget
from .instruction_files import InstructionFiles
from .places import folders_down_to, other_agents_homes, starting_folders

_HEADING = "Instructions to follow, from "


def files_at_start(app: App, files: InstructionFiles) -> dict[Path, str]:
    """The user's, and then those from the top of the workspace down to the current folder."""
    found = files.of_user([app.config_dir, *other_agents_homes(app)])
    for folder in starting_folders(app):
        found |= files.of_folder(folder)
    return found


class Instructions:
    """Gives a session each file of instructions once.

    The history is the record of what the model has, so that stays true through a resume, a rewind and a compaction.
    """

    def __init__(self, session: Session) -> None:
        self._session, self._app = session, session.app
        self._files = InstructionFiles(Reader(session.app))
        self._looked_in: set[Path] = set()
        self._in_history: set[Path] = set()  # the files that were there when the history was last read
        self._landmark: tuple[int, object] | None = None  # a message and its place, to tell if history has only grown

    def at_start(self) -> str:
        """The instructions that hold wherever the agent works."""
        return self._fit(self._look_afresh())

    def _look_afresh(self) -> dict[Path, str]:
        self._files = InstructionFiles(Reader(self._app))
        self._looked_in = set(starting_folders(self._app))
        return files_at_start(self._app, self._files)

    def on_touch(self, paths: list[Path]) -> str | None:
        """The instructions that apply to these paths and that the model has not had yet."""
        found: dict[Path, str] = {}
        if not self._history_has_only_grown():
            self._in_history = self._files_in_history()
            found = self._look_afresh()
        self._set_landmark()
        for folder in (folder for path in paths for folder in folders_down_to(self._app, path)):
            if folder not in self._looked_in and folder.name != ".claude":  # that belongs to the folder above it
                self._looked_in.add(folder)
                found |= self._files.of_folder(folder) if folder.is_dir() else {}
        found |= self._files.for_paths(paths)
        new = {path: text for path, text in found.items() if self._app.resolve(path) not in self._in_history}
        return self._fit(new) if new else None

    def _history_has_only_grown(self) -> bool:
        if not self._landmark:
            return bool(self._looked_in)  # nothing has come since `at_start`, unless this session was resumed
        place, message = self._landmark
        messages = self._session.history.messages
        return place < len(messages) and messages[place] is message

    def _set_landmark(self) -> None:
        """The last reply, since a note may yet be folded into any later message."""
        messages = self._session.history.messages
        replies = (place for place in reversed(range(len(messages))) if isinstance(messages[place], AssistantMessage))
        if (place := next(replies, None)) is not None:
            self._landmark = (place, messages[place])

    def _files_in_history(self) -> set[Path]:
        history = self._session.history
        texts = [history.system, *(one.content for one in history.messages if not isinstance(one, AssistantMessage))]
        return {self._app.resolve(name) for text in texts for name in re.findall(f"(?m)^{_HEADING}(.+):$", text)}

    def _fit(self, texts: dict[Path, str]) -> str:
        """The files as one text. Short ones go in whole, and the long ones share what room is left."""
        room = character_budget(self._session)
        sections = {}
        for placed, path in enumerate(sorted(texts, key=lambda path: len(texts[path]))):
            fair_share = room // (len(texts) - placed)
            text, name = texts[path][:fair_share], self._app.current_workspace.short_name(path)
            room -= len(text)
            if text != texts[path]:
                self._app.warn(f"{name} is too long for this model: only its first {len(text):,} characters are sent.")
                text += "\n[Cut short. Read the file for the rest.]"
            sections[path] = f"{_HEADING}{name}:\n{text}"
        return "\n\n".join(sections[path] for path in texts)
