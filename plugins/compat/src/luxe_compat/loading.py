"""Reading the other agents' settings, once, into the rules that hold and a record of what does not."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from posixpath import normpath
from typing import TYPE_CHECKING, Literal

from luxe_core import (
    Action,
    App,
    CallMatching,
    CallPattern,
    ConfigError,
    Json,
    PermissionRule,
    Run,
    SettingsFile,
    Verdict,
    one_line,
    plural,
    read_json,
    read_text,
    some_of,
    strictest,
)

from . import LOCAL_SETTINGS, SHARED_SETTINGS
from .claude_rules import Anchors, is_for_absent_tool, read_rule, script_pattern, squeezed

if TYPE_CHECKING:
    from . import SetUp

Decision = Literal["allow", "ask", "deny"]
_DECISIONS: tuple[Decision, ...] = ("deny", "ask", "allow")
_SANDBOX_LIMITS = ("denyRead", "denyWrite", "allowedDomains", "deniedDomains")
_CLAUDE_RULES = rb"(?i)\b(deny|ask)\b"
_CLAUDE_GUARD_HOOKS = rb"PreToolUse"
_CODEX_RULES = rb"""["'](forbidden|prompt)["']"""
_CODEX_HOOKS = rb'(?m)"command"\s*:|^\[\[hooks\.'


class Loaded:
    """All that the settings files say. This is the `PermissionRules` service."""

    def __init__(self) -> None:
        self.files: list[SettingsFile] = []
        self.held: list[PermissionRule] = []
        self.script_rules: list[tuple[str, Verdict]] = []  # each glob is for a whole script
        self.forbids_royal_mode = ""  # the name of the file that does
        # These four are sentences for people.
        self.taken: list[str] = []
        self.left: list[str] = []  # what is not honoured, and guarded nothing here
        self.gaps: list[str] = []  # what is not honoured, and must be said at once
        self.broken_guards: list[str] = []  # files with guards that cannot be read

    def rules(self) -> list[PermissionRule]:
        return self.held

    def judge(self, action: Action) -> Verdict:
        """What the guard's patterns cannot express."""
        if self.forbids_royal_mode and not action.mode.guarded:
            why = f"disableBypassPermissionsMode in {self.forbids_royal_mode} forbids {action.mode.name} mode"
            return Verdict("deny", why)
        scripts = [squeezed(effect.script) for effect in action.effects if isinstance(effect, Run)]
        verdicts = [
            verdict for pattern, verdict in self.script_rules for script in scripts if fnmatchcase(script, pattern)
        ]
        return strictest(verdict for verdict in verdicts if action.mode.guarded or verdict.decision == "deny")

    def announce_gaps(self, app: App) -> None:
        """Refuse a session that would run without a file's guards, and warn of each lesser gap."""
        for problem in self.broken_guards:
            raise ConfigError(problem)
        for gap in self.gaps:
            app.warn(gap)
        if any(rule.decision != "allow" for rule in self.held) and not app.service(CallMatching):
            app.warn("Other agents' settings have permission rules, and they do not hold without the guard plugin.")

    def protect(self, pattern: str, name: str) -> None:
        """Keep the agent from editing a project's file of rules, which would lift them at the next start."""
        self.held.append(PermissionRule(CallPattern("edit", f"./{pattern}"), "deny", f"that only they change {name}"))

    def cannot_read(self, path: Path, problem: str, *, loses_guards: bool) -> None:
        is_closed_to_us = path.exists() and not os.access(path, os.R_OK)
        if loses_guards or is_closed_to_us:
            way_out = "Mend it, or rename it to start without them."
            self.broken_guards.append(f"{problem} Luxe does not start without the guards in that file. {way_out}")
        else:
            self.gaps.append(f"{problem} The file is ignored.")


def _holds(path: Path, pattern: bytes) -> bool:
    """Whether a file that may not parse, or be UTF-8, has something in it."""
    try:
        return path.is_file() and bool(re.search(pattern, path.read_bytes().replace(b"\0", b"")))
    except OSError:
        return False


def load(set_up: SetUp) -> Loaded:
    app, loaded = set_up.app, Loaded()
    seen = set()
    for path, folder in _claude_files(set_up):
        if os.path.lexists(path) and (real := os.path.realpath(path)) not in seen:
            seen.add(real)  # in the home folder, the project's file is the user's
            _load_claude_file(app, loaded, path, folder)
    for codex in dict.fromkeys([set_up.codex_home, *(project / ".codex" for project in set_up.project_folders)]):
        for path in sorted(codex.glob("rules/*.rules")):
            _load_codex_rules(app, loaded, path)
        for path in (path for path in (codex / "hooks.json", codex / "config.toml") if _holds(path, _CODEX_HOOKS)):
            name = app.current_workspace.short_name(path)
            loaded.gaps.append(f'{name}: Luxe does not run its hooks. Put them under "hooks" in config.json.')
    return loaded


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


def _load_claude_file(app: App, loaded: Loaded, path: Path, folder: str | None) -> None:
    # The main checkout's file has the same name in each worktree, so that trust carries over.
    name = app.current_workspace.short_name(path) if folder is None else normpath(f"{folder}/.claude/{path.name}")
    if any(file.name == name for file in loaded.files):
        name = f"{name} (this worktree's)"
    try:
        data = read_json(path)
        lists = _rule_lists(path, data)
    except ConfigError as error:
        lists = _what_still_holds(app, loaded, path, str(error), is_users=folder is None)
        data = {}
    loaded.files.append(SettingsFile(name, data, folder))
    if guards := _sandbox_guards(data):
        loaded.gaps.append(f"{name}: the limits in {', '.join(guards)} do not hold in Luxe's sandbox.")
    if (data.get("permissions") or {}).get("disableBypassPermissionsMode") == "disable":
        loaded.forbids_royal_mode = name
        loaded.taken.append(f"{name}: disableBypassPermissionsMode refuses every call in royal mode")
    if lists["allow"] and folder is not None and not app.trust.allows(f"allow rules in {name}", lists["allow"]):
        loaded.left.append(f"{name}: {plural(len(lists.pop('allow')), 'allow rule')}, until you run `luxe trust`")
    anchors = Anchors(app.workspace, folder or ".", path.parent if folder is None else None)
    for decision, rules in lists.items():
        _add_rules(loaded, name, decision, rules, anchors)
    if folder not in (None, "."):  # the files at the top are among `own_files`
        loaded.protect(f"{glob.escape(str(folder))}/.claude/settings*.json", name)


def _what_still_holds(
    app: App, loaded: Loaded, path: Path, problem: str, *, is_users: bool
) -> dict[Decision, list[str]]:
    """A broken file's rules. It stops the start only if a guard would be lost, as no untrusted hook is."""
    from .broken_files import salvage_rules

    salvaged = salvage_rules(path)
    loses_rules = salvaged is None and _holds(path, _CLAUDE_RULES)
    loses_hooks = (is_users or app.trust.is_given) and _holds(path, _CLAUDE_GUARD_HOOKS)
    lists = {decision: (salvaged or {}).get(decision, []) for decision in _DECISIONS}
    if any(lists.values()) and not loses_hooks:
        loaded.gaps.append(f"{problem} Only the file's deny and ask rules hold meanwhile.")
    else:
        loaded.cannot_read(path, problem, loses_guards=loses_rules or loses_hooks)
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


def _add_rules(loaded: Loaded, name: str, decision: Decision, rules: list[str], anchors: Anchors) -> None:
    restricts = decision != "allow"
    count = 0
    for text in rules:
        rule, source = read_rule(text, anchors, restricts=restricts), f"{one_line(text)} in {name}"
        calls = list(rule.calls)
        if decision == "deny":  # what may not be read may not be overwritten either
            calls += [CallPattern("edit", one.pattern) for one in calls if one.table == "read"]
        loaded.held += [PermissionRule(one, decision, source) for one in calls]
        if restricts and (pattern := script_pattern(text)):
            verdict = Verdict(decision, f"the user's rule {source} applies", needs_yes=decision == "ask")
            loaded.script_rules.append((pattern, verdict))
        if calls:
            count += 1
        elif restricts and not is_for_absent_tool(text):
            loaded.gaps.append(f"The {decision} rule {source} does not hold: Luxe cannot match calls in that way.")
        else:
            loaded.left.append(f"{name}: the {decision} rule {one_line(text)}, which fits none of Luxe's tools")
    if count:
        loaded.taken.append(f"{name}: {plural(count, f'{decision} rule')}")


def _load_codex_rules(app: App, loaded: Loaded, path: Path) -> None:
    from .codex_rules import read_rules

    name = app.current_workspace.short_name(path)
    try:
        rules = list(read_rules(read_text(path)))
    except ConfigError as error:
        loaded.cannot_read(path, str(error), loses_guards=_holds(path, _CODEX_RULES))
        return
    except (SyntaxError, ValueError) as error:
        problem = f"{path} is not a file of rules: {error}. Check the quotes, commas and brackets there."
        loaded.cannot_read(path, problem, loses_guards=_holds(path, _CODEX_RULES))
        return
    held = [rule for rule in rules if rule.patterns and rule.decision != "allow"]
    for rule in held:
        source = f"line {rule.line} of {name}"
        loaded.held += [PermissionRule(CallPattern("bash", one), rule.decision, source) for one in rule.patterns]
    if held:
        loaded.taken.append(f"{name}: {plural(len(held), 'rule')} that forbid or prompt")
        if path.is_relative_to(app.workspace):
            loaded.protect(glob.escape(path.relative_to(app.workspace).as_posix()), name)
    if allowing := sum(rule.decision == "allow" for rule in rules):
        loaded.left.append(f"{name}: {plural(allowing, 'allow rule')}, since no command leaves Luxe's sandbox")
    if unread := [str(rule.line) for rule in rules if not rule.patterns]:
        lines = some_of(unread, 5)
        loaded.gaps.append(f"{name}, line {lines}: this does not hold. Luxe reads only prefix_rule with plain values.")
