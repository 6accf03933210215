"""For `luxe doctor`: what came from the other agents' settings, and what in their folders nothing reads."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from luxe_core import OTHER_AGENTS_SECTION, App, Finding, SettingsFile

if TYPE_CHECKING:
    from . import SetUp

# The plugins that read these report on them.
_READ_KEYS = {"$schema", "permissions", "hooks", "disableAllHooks", "disableSkillShellExecution", "claudeMdExcludes"}
_READ_PERMISSIONS = {"allow", "ask", "deny", "Allow", "Ask", "Deny", "disableBypassPermissionsMode"}
_INSTEAD = {
    "permissions.defaultMode": "agent.default_mode chooses the mode",
    "permissions.additionalDirectories": "--add-dir or sandbox.writable opens a folder",
    "env": "hooks get these variables, and the agent's commands do not",
    "model": "--model or /model chooses one",
    "sandbox": "Luxe's own sandbox is on, with settings of its own",
    "enabledPlugins": "their hooks, skills, commands and agents are not loaded",
    "enableAllProjectMcpServers": "`luxe trust` turns a project's servers on",
    "enabledMcpjsonServers": "`luxe trust` turns a project's servers on",
}
_UNREAD_IN_CLAUDE = ("output-styles", "workflows", "plugins", "agent-memory", "keybindings.json")
_UNREAD_IN_CODEX = {
    "config.toml": "the model, approval and sandbox settings",
    "agents": "agents in TOML. Luxe reads them as Markdown, from .luxe/agents",
}
_OTHER_INSTRUCTIONS = (
    ".cursorrules",
    ".cursor/rules",
    ".windsurfrules",
    ".clinerules",
    "GEMINI.md",
    ".github/copilot-instructions.md",
    ".github/instructions",
)


def survey(set_up: SetUp) -> Iterator[Finding]:
    unused = list(_unread_files(set_up))
    if imported := set_up.imported:
        yield from (Finding(OTHER_AGENTS_SECTION, text) for text in imported.honoured)
        yield from (Finding(OTHER_AGENTS_SECTION, text, "fail") for text in imported.broken_guards)
        unused += [*imported.gaps, *imported.ignored, *(text for file in imported.files for text in _unread_keys(file))]
    yield from (Finding(OTHER_AGENTS_SECTION, text, "skip") for text in unused)


def _unread_keys(file: SettingsFile) -> Iterator[str]:
    keys = [key for key in file.data if key not in _READ_KEYS]
    keys += [f"permissions.{key}" for key in file.data.get("permissions") or {} if key not in _READ_PERMISSIONS]
    yield from (f"{file.name}: {key}: {_INSTEAD[key]}" for key in keys if key in _INSTEAD)
    yield from (f"{file.name}: {key}: Luxe does not read this setting" for key in keys if key not in _INSTEAD)


def _unread_files(set_up: SetUp) -> Iterator[str]:
    app, projects = set_up.app, set_up.project_folders
    reasons: dict[Path, str] = {}
    for folder in (set_up.claude_home, *(project / ".claude" for project in projects)):
        reasons |= {folder / name: "Luxe has nothing that reads this" for name in _UNREAD_IN_CLAUDE}
    for folder in (set_up.codex_home, *(project / ".codex" for project in projects)):
        reasons |= {folder / name: what for name, what in _UNREAD_IN_CODEX.items()}
    for folder in {project / ".codex" for project in projects} - {set_up.codex_home}:
        reasons[folder / "AGENTS.md"] = "not read, since such a file counts only in the home folder"
    reasons |= {app.workspace / name: "not read. An @ import in AGENTS.md brings it in" for name in _OTHER_INSTRUCTIONS}
    reasons |= {folder / "CLAUDE.md": "not read, since it is above the workspace" for folder in app.workspace.parents}
    reasons[set_up.managed_folder / "CLAUDE.md"] = "not read. An @ import in your own CLAUDE.md brings it in"
    for folder in _nested_folders(app):
        if folder.parent not in projects:
            reasons[folder] = "its settings, skills, commands and agents count only when Luxe starts beside it"
    short_name = app.current_workspace.short_name
    yield from (f"{short_name(path)}: {reason}" for path, reason in reasons.items() if path.exists())


def _nested_folders(app: App) -> Iterator[Path]:
    for depth in (1, 2, 3):
        for name in (".claude", ".codex"):
            found = app.workspace.glob("[!.]*/" * depth + name)
            yield from sorted(folder for folder in found if "node_modules" not in folder.parts)
