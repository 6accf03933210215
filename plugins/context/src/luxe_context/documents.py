"""Reading the Markdown. A cloned repository chose its files and their links, so each of those is checked."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from luxe_core import OTHER_AGENTS_SECTION, Action, App, ConfigError, Finding, Mode, Read, Session, read_text

from .front_matter import FrontMatter, plain_key
from .places import Place

MARKDOWN_SUFFIXES = (".md", ".mdc", ".markdown")
_ASSUMED_WINDOW = 128_000
_MOST_CHARS = 64_000
_NO_MODE = Mode("context", "", "")  # these files are read outside any turn, so only the guards judge them
_OTHER_AGENTS_NAMES = {".claude", ".codex", ".agents", "claude.md", "claude.local.md", "agents.override.md"}
# Fields that say what a file is, and ask for nothing.
_DESCRIPTIVE_FIELDS = {
    "name",
    "description",
    "argument-hint",
    "color",
    "version",
    "license",
    "author",
    "metadata",
    "category",
}
_DESCRIPTIVE_FIELDS |= {"tags", "related", "compatibility", "title"}


def character_budget(session: Session) -> int:
    """How much of one kind of context a model gets: an eighth of its window, at four characters a token."""
    window = session.model.window if session.selection.name else _ASSUMED_WINDOW
    return min(_MOST_CHARS, window // 2)


class Reader:
    """Reads files, and keeps `findings` for `luxe doctor` on what became of each. A `quiet` one warns of nothing."""

    def __init__(self, app: App, quiet: bool = False) -> None:
        self.app = app
        self.short_name = app.current_workspace.short_name
        self.findings: list[Finding] = []
        self._quiet = quiet

    def note_used(self, path: Path, what: str) -> None:
        self._record(path, f"{self.short_name(path)}: {what}", "ok")

    def note_unused(self, path: Path, what: str) -> None:
        """For something that is passed over and that few would miss, so only `luxe doctor` says it."""
        self._record(path, f"{self.short_name(path)}: {what}", "skip")

    def warn_unused(self, path: Path, sentence: str) -> None:
        """For something that is passed over and that the user must hear of at once."""
        self._record(path, sentence, "skip")
        if not self._quiet:
            self.app.warn(sentence)

    def note_unused_fields(self, path: Path, fields: FrontMatter, honoured: Iterable[str]) -> None:
        known = set(map(plain_key, [*_DESCRIPTIVE_FIELDS, *honoured]))
        if keys := [key for key in dict.fromkeys(fields.keys) if plain_key(key) not in known]:
            self.note_unused(path, f"Luxe does not act on {', '.join(keys)}")

    def _record(self, path: Path, text: str, status: Literal["ok", "skip"]) -> None:
        is_other_agents = not _OTHER_AGENTS_NAMES.isdisjoint(self.short_name(path).lower().split("/"))
        self.findings.append(Finding(OTHER_AGENTS_SECTION if is_other_agents else "Context", text, status))

    def read(self, file: Place, *, markdown: bool = True) -> str:
        """A file's text, or nothing if it cannot or may not be read.

        The user's own Markdown is taken as it is. A file that need not be `markdown`, such as an import, is always
        judged, since it could be anything.
        """
        try:
            if not file.is_users or not markdown:
                self._check(file, markdown)
            return read_text(file.path).strip()
        except ConfigError as error:
            self.warn_unused(file.path, f"{self.short_name(file.path)} is ignored: {error}")
            return ""

    def _check(self, file: Place, markdown: bool) -> None:
        real = self.app.resolve(file.path)
        if not file.is_users and not self._is_in_project(real):
            raise ConfigError("it leads outside the workspace, or into git's own folder.")
        if markdown and real.suffix.lower() not in MARKDOWN_SUFFIXES:
            raise ConfigError("it links to something other than a Markdown file.")
        verdict = self.app.judge(Action("read", (Read(real),), _NO_MODE))
        if verdict.decision != "allow":
            raise ConfigError(verdict.reason)

    def _is_in_project(self, real: Path) -> bool:
        workspace = self.app.workspace
        return real.is_relative_to(workspace) and ".git" not in real.relative_to(workspace).parts

    def markdown_files(self, folder: Place, stop_at: str = "") -> Iterator[Place]:
        """The files in a folder and below it, in order. Nothing is looked at beside or below one named `stop_at`."""
        seen: set[Path] = set()
        for name, subfolders, files in os.walk(folder.path, followlinks=True):
            here, real = Path(name), self.app.resolve(name)
            if not folder.is_users and not self._is_in_project(real):
                self.warn_unused(here, f"{self.short_name(here)} is ignored: it leads outside the workspace.")
                subfolders[:] = files[:] = []
            elif real in seen:
                subfolders[:] = files[:] = []
            elif here != folder.path and (last := [file for file in files if file.lower() == stop_at]):
                subfolders[:], files[:] = [], last[:1]
            seen.add(real)
            subfolders[:] = sorted(one for one in subfolders if one != "node_modules" and not one.startswith("."))
            for file in sorted(files):
                if file.lower().endswith(MARKDOWN_SUFFIXES):
                    yield Place(here / file, folder.is_users)
                elif not os.path.exists(here / file):
                    self.warn_unused(
                        here / file, f"{self.short_name(here / file)} is ignored: it is a link to nothing."
                    )
