"""What a set of allowed patterns covers."""

import os
import shlex
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from luxe_core import App, CallPattern, Change, Effect, Run, Write
from luxe_guard.approving.plain import Part, PlainScript, read_plain
from luxe_guard.approving.prefixes import pattern_for
from luxe_guard.approving.readers import only_reads
from luxe_guard.paths import fold, inside
from luxe_guard.permissions import fits, path_matcher

ALL_EDITS = CallPattern("edit", "*")


class Allowance:
    """Judges effects by the patterns that the user has allowed. Those for commands hold only inside the workspace."""

    def __init__(self, app: App, allowed: Iterable[CallPattern]) -> None:
        self._workspace = app.current_workspace
        self._patterns: dict[str, list[str]] = {"bash": [], "edit": [], "tools": []}
        for table, pattern in allowed:
            self._patterns.setdefault(table, []).append(pattern)

    def covers(self, tool: str, effect: Effect) -> bool:
        names = [tool, effect.target] if isinstance(effect, Change) and effect.target.startswith(f"{tool}:") else [tool]
        is_tool_allowed = any(fnmatchcase(name, pattern) for name in names for pattern in self._patterns["tools"])
        match effect:
            case Write(path):
                return self._covers_file(str(path)) or (is_tool_allowed and self._is_project_file(str(path)))
            case Run(script, cwd):
                return is_tool_allowed or self.covers_script(script, cwd, readers_too=True)
        return is_tool_allowed

    def covers_script(self, script: str, cwd: Path | None, *, readers_too: bool) -> bool:
        if {"*", script.strip()}.intersection(self._patterns["bash"]):
            return True
        plain = self._read(script, cwd)
        if plain is None or not all(map(self._covers_file, plain.written)):
            return False
        return all(self._covers_part(part) or (readers_too and self._only_reads(part)) for part in plain.parts)

    def wanting(self, tool: str, effect: Effect) -> list[CallPattern] | None:
        """The patterns that would cover an effect that is not covered, or None if no sensible ones would."""
        match effect:
            case Write(path) if self._is_project_file(str(path)):
                return [ALL_EDITS]
            case Change(target) if target.startswith(f"{tool}:") and not set(target) & set("*?["):
                return [CallPattern("tools", target)]
            case Run(script, cwd) if plain := self._read(script, cwd):
                return self._wanting_for_script(plain)
        return None

    def _wanting_for_script(self, plain: PlainScript) -> list[CallPattern] | None:
        if not all(map(self._covers_file, plain.written)):
            return None
        wanted = []
        for part in plain.parts:
            if self._covers_part(part) or self._only_reads(part):
                continue
            pattern = pattern_for(part.argv)
            if not pattern or part.sets_variables or not all(map(self._is_in_workspace, part.folders)):
                return None
            wanted.append(CallPattern("bash", pattern))
        return wanted

    def _read(self, script: str, cwd: Path | None) -> PlainScript | None:
        return read_plain(script, os.path.join(self._workspace.root, cwd or ""))

    def _only_reads(self, part: Part) -> bool:
        return only_reads(part, str(self._workspace.root))

    def _covers_part(self, part: Part) -> bool:
        # As it was written, only a pattern that names the same variables fits one that sets them.
        spellings = [part.source] if part.sets_variables else [part.source, shlex.join(part.argv)]
        is_allowed = any(fits(spelling, pattern) for spelling in spellings for pattern in self._patterns["bash"])
        return is_allowed and all(map(self._is_in_workspace, part.folders))

    def _covers_file(self, path: str) -> bool:
        for pattern in self._patterns["edit"]:
            reaches_outside = pattern.startswith(("/", "~", "..")) and not self._is_in_workspace(path)
            matches = path_matcher(self._workspace.root, pattern, "allow")
            if (reaches_outside or self._is_project_file(path)) and matches(path):
                return True
        return False

    def _is_in_workspace(self, path: str) -> bool:
        return any(inside(path, str(folder)) for folder in (self._workspace.root, *self._workspace.extra_dirs))

    def _is_project_file(self, path: str) -> bool:
        """Git's own files can name programs, which `git status` would then run unasked."""
        return self._is_in_workspace(path) and ".git" not in fold(path).split("/")
