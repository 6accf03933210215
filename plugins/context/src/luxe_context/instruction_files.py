"""Finding the files of instructions: a folder's own, its rules, the user's, and what any of them imports."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from luxe_core import matches_glob

from .documents import MARKDOWN_SUFFIXES, Reader
from .front_matter import FrontMatter
from .places import Place, find_entry, other_agents_settings

_MOST_HOPS = 5
_MOST_PATTERNS = 1000
_CODE_OR_COMMENT = r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`|<!--.*?(?:-->|\Z)"
_IMPORT = r"(?<![^\s(*])@((?:\\ |[^\s\\])+)"


class Rule(NamedTuple):
    """Instructions that are given once the agent works on a file that fits one of `patterns`, below `folder`."""

    file: Place
    folder: Path
    patterns: tuple[str, ...]

    def covers(self, path: Path) -> bool:
        if not path.is_relative_to(self.folder):
            return False
        relative = path.relative_to(self.folder).as_posix()
        return any(matches_glob(relative, f"{pattern}/**") for pattern in self.patterns)


class InstructionFiles:
    """Finds instructions, as texts by their paths. Each is given once, however many ways lead to it."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self._app = reader, reader.app
        self._given_files: set[str] = set()  # by real path
        self._given_texts: set[str] = set()
        self.rules: dict[Path, Rule] = {}  # those that wait until the agent works on a file that they cover
        self._purposes: dict[Path, str] = {}  # what `luxe doctor` says that a rule is for
        self._settings = other_agents_settings(self._app)

    def of_user(self, homes: Iterable[Path]) -> dict[Path, str]:
        found: dict[Path, str] = {}
        for home in homes:
            for path in _main_files(home):
                found |= self.take(Place(path, is_users=True))
            found |= self._rules(Place(home / "rules", is_users=True), self._app.workspace)
        return found

    def of_folder(self, folder: Path) -> dict[Path, str]:
        found: dict[Path, str] = {}
        claude = folder / ".claude"
        for path in (*_main_files(folder), find_entry(claude, "CLAUDE.md"), find_entry(folder, "CLAUDE.local.md")):
            if path:
                found |= self.take(Place(path))
        return found | self._rules(Place(claude / "rules"), folder)

    def for_paths(self, paths: Iterable[Path]) -> dict[Path, str]:
        """The waiting rules that cover any of these."""
        due = [rule for path in paths for rule in self.rules.values() if rule.covers(path)]
        found: dict[Path, str] = {}
        for rule in due:
            self.rules.pop(rule.file.path, None)
            found |= self.take(rule.file)
        return found

    def _rules(self, rules: Place, folder: Path) -> dict[Path, str]:
        """The rules in a folder of them that hold for every file. The others are left waiting."""
        found: dict[Path, str] = {}
        for file in self._reader.markdown_files(rules):
            fields = FrontMatter(self._reader.read(file))
            self._reader.note_unused_fields(file.path, fields, ["paths"])
            if patterns := self._expanded(file.path, fields.items("paths")):
                self.rules[file.path] = Rule(file, folder, patterns)
                self._purposes[file.path] = f"instructions for {', '.join(fields.items('paths'))}"
            else:
                found |= self.take(file)
        return found

    def _expanded(self, path: Path, patterns: tuple[str, ...]) -> tuple[str, ...]:
        """A rule's patterns, with each `{a,b}` spelled out."""
        if any("{" in pattern for pattern in patterns):
            import bracex

            try:
                patterns = tuple(one for pattern in patterns for one in bracex.expand(pattern, limit=_MOST_PATTERNS))
            except bracex.ExpansionLimitException:
                self._reader.note_unused(path, "its paths have too many alternatives, so it holds for every file")
                return ()
        return tuple(pattern.lstrip("/") for pattern in patterns)

    def take(self, file: Place, hops: int = 0) -> dict[Path, str]:
        """A file's text, and then those of the files that it imports."""
        real = os.path.realpath(file.path)
        if real in self._given_files:
            return {}
        if self._is_excluded(file):
            self._reader.note_unused(file.path, "claudeMdExcludes leaves it out")
            return {}
        text = self._reader.read(file, markdown=not hops)
        if "rules" in self._reader.short_name(file.path).split("/"):
            text = FrontMatter(text).body
        if not text:
            return {}
        self._given_files.add(real)
        if text in self._given_texts and not hops:
            self._reader.note_used(file.path, "the same instructions as another file's, which are given once")
            found = {}
        else:
            self._reader.note_used(file.path, self._purposes.get(file.path, "imported" if hops else "instructions"))
            found = {file.path: text}
        self._given_texts.add(text)
        for imported in self._imports(file, text):
            if hops < _MOST_HOPS:
                found |= self.take(Place(imported, file.is_users), hops + 1)
            else:
                name = self._reader.short_name(imported)
                self._reader.warn_unused(imported, f"{name} is ignored: it is more than {_MOST_HOPS} imports deep.")
        return found

    def _is_excluded(self, file: Place) -> bool:
        # A project cannot take away the user's own instructions.
        having_a_say = [settings for settings in self._settings if settings.folder is None or not file.is_users]
        lists = [settings.data.get("claudeMdExcludes") for settings in having_a_say]
        patterns = [str(pattern) for one in lists if isinstance(one, list) for pattern in one]
        return any(matches_glob(str(file.path), pattern) for pattern in patterns)

    def _imports(self, file: Place, text: str) -> Iterator[Path]:
        """The files that `@path` names. Most other words after an @ are people or packages."""
        if "@" not in text or file.path.suffix.lower() not in (*MARKDOWN_SUFFIXES, ".txt", ""):
            return
        folders = [file.path.parent, Path(os.path.realpath(file.path)).parent]
        for word in dict.fromkeys(re.findall(_IMPORT, re.sub(_CODE_OR_COMMENT, "", text))):
            name = os.path.expanduser(word.replace("\\ ", " ").partition("#")[0].rstrip(".,;:!?)*。、"))
            paths = [Path(os.path.normpath(folder / name)) for folder in folders]
            if path := next(filter(os.path.isfile, paths), None):
                yield path
            elif name.lower().endswith(".md") or name.startswith(("./", "../")):
                self._reader.note_unused(file.path, f"it imports {word}, which is not a file")


def _main_files(folder: Path) -> Iterator[Path]:
    """A folder's AGENTS.md and CLAUDE.md. As in Codex, an override takes the place of AGENTS.md."""
    agents = find_entry(folder, "AGENTS.override.md")
    if not agents or not os.path.isfile(agents) or not os.path.getsize(agents):
        agents = find_entry(folder, "AGENTS.md")
    return filter(None, (agents, find_entry(folder, "CLAUDE.md")))
