"""Reading Claude Code's settings files."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from pathlib import Path
from posixpath import normpath
from typing import TYPE_CHECKING, Literal

from luxe_core import (
    App,
    CallPattern,
    ConfigError,
    Json,
    PermissionRule,
    SettingsFile,
    Verdict,
    one_line,
    plural,
    read_json,
)

from . import LOCAL_SETTINGS, SHARED_SETTINGS
from .claude_rules import Anchors, is_for_absent_tool, read_rule, script_pattern
from .imported import ImportedSettings, file_has

if TYPE_CHECKING:
    from . import SetUp

Decision = Literal["allow", "ask", "deny"]
_DECISIONS: tuple[Decision, ...] = ("deny", "ask", "allow")
_SANDBOX_LIMITS = ("denyRead", "denyWrite", "allowedDomains", "deniedDomains")
# Signs of guards, in a file that cannot be parsed.
_CLAUDE_RULES = rb"(?i)\b(deny|ask)\W?\s*[:\[]"
_CLAUDE_GUARD_HOOKS = rb"PreToolUse"


def load_claude_files(set_up: SetUp, imported: ImportedSettings) -> None:
    seen = set()
    for path, folder in _claude_files(set_up):
        if os.path.lexists(path) and (real := os.path.realpath(path)) not in seen:
            seen.add(real)  # in the home folder, the project's file is the user's
            _load_claude_file(set_up.app, imported, path, folder)


def _claude_files(set_up: SetUp) -> Iterator[tuple[Path, str | None]]:
    """Each possible file, from the weakest to the strongest, with the project's folder that it is for."""
    workspace = set_up.app.current_workspace
    yield set_up.claude_home / "settings.json", None
    for folder in set_up.project_folders:
        relative = folder.relative_to(workspace.root).as_posix()
        yield folder / SHARED_SETTINGS, relative
        yield workspace.main_checkout / relative / LOCAL_SETTINGS, relative  # git does not carry it into a worktree
        yield folder / LOCAL_SETTINGS, relative
    yield set_up.managed_folder / "managed-settings.json", None
    for path in sorted(set_up.managed_folder.glob("managed-settings.d/*.json")):
        yield path, None


def _load_claude_file(app: App, imported: ImportedSettings, path: Path, folder: str | None) -> None:
    # The main checkout's file has the same name in each worktree, so that trust carries over.
    name = app.current_workspace.short_name(path) if folder is None else normpath(f"{folder}/.claude/{path.name}")
    if any(file.name == name for file in imported.files):
        name = f"{name} (this worktree's)"
    try:
        data = read_json(path)
        lists = _rule_lists(path, data)
    except ConfigError as error:
        lists = _what_still_holds(app, imported, path, str(error), is_users=folder is None)
        data = {}
    imported.files.append(SettingsFile(name, data, folder))
    if guards := _sandbox_guards(data):
        imported.gaps.append(f"{name}: the limits in {', '.join(guards)} do not hold in Luxe's sandbox.")
    if (data.get("permissions") or {}).get("disableBypassPermissionsMode") == "disable":
        imported.file_against_royal_mode = name
        imported.honoured.append(f"{name}: disableBypassPermissionsMode refuses every call in royal mode")
    if lists["allow"] and folder is not None and not app.trust.allows(f"allow rules in {name}", lists["allow"]):
        untrusted = lists.pop("allow")
        imported.ignored.append(f"{name}: {plural(len(untrusted), 'allow rule')}, until you run `luxe trust`")
    anchors = Anchors(app.workspace, folder or ".", path.parent if folder is None else None)
    for decision, rules in lists.items():
        _add_rules(imported, name, decision, rules, anchors)
    if folder not in (None, "."):  # the files at the top are among `own_files`
        imported.protect(f"{glob.escape(str(folder))}/.claude/settings*.json", name)


def _what_still_holds(
    app: App, imported: ImportedSettings, path: Path, problem: str, *, is_users: bool
) -> dict[Decision, list[str]]:
    """The rules that can be saved from a broken file.

    The file stops the start only if a guard would be lost. An untrusted project's hooks would not have run anyway.
    """
    from .broken_files import salvage_rules

    salvaged = salvage_rules(path)
    loses_rules = not salvaged and file_has(path, _CLAUDE_RULES)
    loses_hooks = (is_users or app.trust.is_given) and file_has(path, _CLAUDE_GUARD_HOOKS)
    lists = {decision: (salvaged or {}).get(decision, []) for decision in _DECISIONS}
    if any(lists.values()) and not loses_hooks:
        imported.gaps.append(f"{problem} Only the file's deny and ask rules hold meanwhile.")
    else:
        imported.cannot_read(path, problem, loses_guards=loses_rules or loses_hooks)
    return lists


def _sandbox_guards(data: Json) -> list[str]:
    """The settings by which Claude Code's sandbox keeps commands from files or hosts."""
    sandbox = data.get("sandbox")
    if not isinstance(sandbox, dict) or sandbox.get("enabled") is False:
        return []
    parts = {name: part for name, part in sandbox.items() if isinstance(part, dict)}
    return [f"sandbox.{name}.{key}" for name, part in parts.items() for key in _SANDBOX_LIMITS if part.get(key)]


def _rule_lists(path: Path, data: Json) -> dict[Decision, list[str]]:
    permissions = data.get("permissions") or {}
    if not isinstance(permissions, dict):
        raise ConfigError(f'{path}: "permissions" must be an object.')
    lists = {decision: permissions.get(decision) or permissions.get(decision.title()) or [] for decision in _DECISIONS}
    for decision, rules in lists.items():
        if not isinstance(rules, list) or not all(isinstance(rule, str) for rule in rules):
            raise ConfigError(f'{path}: permissions.{decision} must be a list of rules, as in ["Bash(git push *)"].')
    return lists


def _add_rules(imported: ImportedSettings, name: str, decision: Decision, rules: list[str], anchors: Anchors) -> None:
    restricts = decision != "allow"
    count = 0
    for text in rules:
        rule, source = read_rule(text, anchors, restricts=restricts), f"{one_line(text)} in {name}"
        calls = list(rule.calls)
        if decision == "deny":  # what may not be read may not be overwritten either
            calls += [CallPattern("edit", one.pattern) for one in calls if one.table == "read"]
        imported.permission_rules += [PermissionRule(one, decision, source) for one in calls]
        if restricts and (pattern := script_pattern(text)):
            verdict = Verdict(decision, f"the user's rule {source} applies", needs_yes=decision == "ask")
            imported.script_rules.append((pattern, verdict))
        if calls:
            count += 1
        elif restricts and not is_for_absent_tool(text):
            imported.gaps.append(f"The {decision} rule {source} does not hold: Luxe cannot match calls in that way.")
        else:
            imported.ignored.append(f"{name}: the {decision} rule {one_line(text)}, which fits none of Luxe's tools")
    if count:
        imported.honoured.append(f"{name}: {plural(count, f'{decision} rule')}")
