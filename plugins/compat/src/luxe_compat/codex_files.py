"""Reading Codex's folders."""

from __future__ import annotations

import glob
from pathlib import Path
from typing import TYPE_CHECKING

from luxe_core import (
    App,
    CallPattern,
    ConfigError,
    PermissionRule,
    plural,
    read_text,
    some_of,
)

from .imported import ImportedSettings, file_has

if TYPE_CHECKING:
    from . import SetUp

# Signs of guards, in files that are not parsed or cannot be.
_CODEX_RULES = rb"""["'](forbidden|prompt)["']"""
_CODEX_HOOKS = rb'(?m)"command"\s*:|^\[\[hooks\.'


def load_codex_files(set_up: SetUp, imported: ImportedSettings) -> None:
    app = set_up.app
    for folder in dict.fromkeys([set_up.codex_home, *(project / ".codex" for project in set_up.project_folders)]):
        for path in sorted(folder.glob("rules/*.rules")):
            _load_codex_rules(app, imported, path)
        for path in (folder / "hooks.json", folder / "config.toml"):
            if file_has(path, _CODEX_HOOKS):
                name = app.current_workspace.short_name(path)
                imported.gaps.append(f'{name}: Luxe does not run its hooks. Put them under "hooks" in config.json.')


def _load_codex_rules(app: App, imported: ImportedSettings, path: Path) -> None:
    from .codex_rules import MOST_COMMANDS, read_rules

    name = app.current_workspace.short_name(path)
    try:
        rules = list(read_rules(read_text(path)))
    except ConfigError as error:
        imported.cannot_read(path, str(error), loses_guards=file_has(path, _CODEX_RULES))
        return
    except (SyntaxError, ValueError) as error:
        problem = f"{path} is not a file of rules: {error}. Check the quotes, commas and brackets there."
        imported.cannot_read(path, problem, loses_guards=file_has(path, _CODEX_RULES))
        return
    restricting = [rule for rule in rules if rule.patterns and rule.decision != "allow"]
    for rule in restricting:
        source = f"line {rule.line} of {name}"
        imported.permission_rules += [
            PermissionRule(CallPattern("bash", one), rule.decision, source) for one in rule.patterns
        ]
    if restricting:
        imported.honoured.append(f"{name}: {plural(len(restricting), 'rule')} to forbid or prompt")
        if path.is_relative_to(app.workspace):
            imported.protect(glob.escape(path.relative_to(app.workspace).as_posix()), name)
    if allowing := sum(rule.decision == "allow" for rule in rules):
        imported.ignored.append(f"{name}: {plural(allowing, 'allow rule')}, since no command leaves Luxe's sandbox")
    if unread := [str(rule.line) for rule in rules if not rule.patterns]:
        readable = f"prefix_rule with plain values, for at most {MOST_COMMANDS:,} commands each"
        imported.gaps.append(f"{name}, line {some_of(unread, 5)}: this does not hold. Luxe reads only {readable}.")
