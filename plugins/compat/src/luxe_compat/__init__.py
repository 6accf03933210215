"""What Luxe takes from the settings of Claude Code and Codex: their permission rules, and where their files are."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from luxe_core import (
    Action,
    App,
    Finding,
    OtherAgents,
    OwnFile,
    PermissionRules,
    Session,
    SettingsFile,
    ToolRule,
    Verdict,
    hookimpl,
)

if TYPE_CHECKING:
    from .imported import ImportedSettings

SHARED_SETTINGS, LOCAL_SETTINGS = ".claude/settings.json", ".claude/settings.local.json"
_MANAGED_FOLDER = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"


class SetUp:
    """The other agents' folders that bear on a workspace. This is the `OtherAgents` service."""

    def __init__(self, app: App) -> None:
        self.app = app
        self.claude_home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
        self.codex_home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        self.managed_folder = Path(_MANAGED_FOLDER)
        current = Path.cwd()
        # Both tools also look in the folder that they are started in.
        below_the_top = [folder for folder in (current, *current.parents) if app.workspace in folder.parents]
        self.project_folders = [app.workspace, *reversed(below_the_top)]
        homes = {"claude": self.claude_home, "codex": self.codex_home}
        self._homes = {name: folder for name, folder in homes.items() if folder.is_dir()}
        self.imported = self._load() if self._has_any_folder() else None

    def _load(self) -> ImportedSettings:
        from .claude_files import load_claude_files
        from .codex_files import load_codex_files
        from .imported import ImportedSettings

        imported = ImportedSettings()
        load_claude_files(self, imported)
        load_codex_files(self, imported)
        return imported

    def _has_any_folder(self) -> bool:
        projects = {*self.project_folders, self.app.current_workspace.main_checkout}
        folders = [self.managed_folder, *(folder / name for folder in projects for name in (".claude", ".codex"))]
        return bool(self._homes) or any(map(os.path.isdir, folders))

    def home_folders(self) -> Mapping[str, Path]:
        return self._homes

    def settings(self) -> Sequence[SettingsFile]:
        return self.imported.files if self.imported else ()

    def read_rule(self, rule: str, *, restricts: bool) -> ToolRule:
        from .claude_rules import Anchors, read_rule, script_pattern

        found = read_rule(rule, Anchors(self.app.workspace), restricts=restricts)
        is_for_whole_script = script_pattern(rule) is not None  # so no single command would match its patterns
        return found._replace(calls=()) if is_for_whole_script else found


def _set_up(app: App) -> SetUp:
    """A working copy has its original's, whatever an agent has done to the copy's files."""
    return app.original.shared(SetUp)


@hookimpl
def luxe_start(app: App) -> None:
    _set_up(app)  # read now, so that the offer of trust includes it, and so that no later edit counts


@hookimpl
def luxe_services(app: App, kind: type) -> Iterator[OtherAgents | PermissionRules]:
    if kind is OtherAgents:
        yield _set_up(app)
    elif kind is PermissionRules and (imported := _set_up(app).imported):
        yield imported


@hookimpl
def luxe_own_files() -> Iterator[OwnFile]:
    yield from (OwnFile(SHARED_SETTINGS, "settings"), OwnFile(LOCAL_SETTINGS, "settings"))


@hookimpl
def luxe_session_opened(session: Session) -> None:
    if imported := _set_up(session.app).imported:
        imported.announce_gaps(session.app)


@hookimpl
def luxe_judge(app: App, action: Action) -> Verdict | None:
    imported = _set_up(app).imported
    return imported.judge(action) if imported else None


@hookimpl
def luxe_doctor(app: App) -> Iterator[Finding]:
    from .survey import survey

    return survey(_set_up(app))
