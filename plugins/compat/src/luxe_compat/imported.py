"""The rules that hold from the other agents' settings, and a record of what does not."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from luxe_core import (
    Action,
    App,
    CallMatching,
    CallPattern,
    ConfigError,
    PermissionRule,
    Run,
    SettingsFile,
    Verdict,
    strictest,
)

from .claude_rules import squeezed


class ImportedSettings:
    """What Luxe has taken from the other agents' settings files. This is the `PermissionRules` service."""

    def __init__(self) -> None:
        self.files: list[SettingsFile] = []
        self.permission_rules: list[PermissionRule] = []
        self.script_rules: list[tuple[str, Verdict]] = []  # each glob is for a whole script
        self.file_against_royal_mode = ""  # the name of the file that forbids it, if one does
        # These four are sentences for people.
        self.honoured: list[str] = []  # what is honoured
        self.ignored: list[str] = []  # what is not honoured, and guarded nothing here
        self.gaps: list[str] = []  # what is not honoured, and must be said at once
        self.broken_guards: list[str] = []  # files with guards that cannot be read

    def rules(self) -> list[PermissionRule]:
        return self.permission_rules

    def judge(self, action: Action) -> Verdict:
        """What the guard's patterns cannot express."""
        if self.file_against_royal_mode and not action.mode.guarded:
            why = f"disableBypassPermissionsMode in {self.file_against_royal_mode} forbids {action.mode.name} mode"
            return Verdict("deny", why)
        scripts = [squeezed(effect.script) for effect in action.effects if isinstance(effect, Run)]
        verdicts = [
            verdict for pattern, verdict in self.script_rules for script in scripts if fnmatchcase(script, pattern)
        ]
        return strictest(verdict for verdict in verdicts if action.mode.guarded or verdict.decision == "deny")

    def announce_gaps(self, app: App) -> None:
        """Refuse a session that would run without a file's guards, and warn of each lesser gap."""
        if self.broken_guards:
            raise ConfigError(self.broken_guards[0])
        for gap in self.gaps:
            app.warn(gap)
        if any(rule.decision != "allow" for rule in self.permission_rules) and not app.service(CallMatching):
            app.warn("Other agents' settings have permission rules, and they do not hold without the guard plugin.")

    def protect(self, pattern: str, name: str) -> None:
        """Keep the agent from editing a project's file of rules, which would lift them at the next start."""
        source = f"that only they change {name}"  # a refusal reads "the user's rule SOURCE"
        self.permission_rules.append(PermissionRule(CallPattern("edit", f"./{pattern}"), "deny", source))

    def cannot_read(self, path: Path, problem: str, *, loses_guards: bool) -> None:
        """Record a file that is of no use. If it may hold guards, no session will start."""
        is_closed_to_us = path.exists() and not os.access(path, os.R_OK)
        if loses_guards or is_closed_to_us:
            way_out = "Mend it, or rename it to start without them."
            self.broken_guards.append(f"{problem} Luxe does not start without the guards in that file. {way_out}")
        else:
            self.gaps.append(f"{problem} The file is ignored.")


def file_has(path: Path, pattern: bytes) -> bool:
    """Whether a file that may not parse, or be UTF-8, has something in it."""
    try:
        return path.is_file() and bool(re.search(pattern, path.read_bytes().replace(b"\0", b"")))
    except OSError:
        return False
