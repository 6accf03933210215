"""Every hook that holds for a workspace, read once at the start, and what could not be used."""

import glob
import posixpath
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from luxe_core import (
    OTHER_AGENTS_SECTION,
    Action,
    App,
    CallMatching,
    CallPattern,
    ConfigError,
    CustomAgent,
    Finding,
    SettingsFile,
    Verdict,
    one_line,
    only_reads,
)

from .claude_tools import every_name
from .definitions import CALL_EVENTS, GUARD_EVENT, Hook, Source, Unusable, read_block
from .scripts import script_digests

_OWN_SECTION = "Shell hooks"


class Registry:
    """A workspace's hooks."""

    def __init__(self, app: App, files: Sequence[SettingsFile], agents: Sequence[CustomAgent]) -> None:
        self.app = app
        self.hooks: list[Hook] = []  # those that run
        self.scripts: dict[Hook, dict[str, str]] = {}  # the digest of each script of a project's hook, by its path
        self._findings: list[Finding] = []
        self._sections: dict[Hook, str] = {}  # where `luxe doctor` lists each hook, trusted or not
        self._gaps: list[str] = []  # what is left out, and is worth a warning
        self._broken_guards: list[str] = []  # what is left out, and keeps sessions from starting

        for path, block in app.config.blocks("hooks").items():
            is_projects = path == app.config.project_file
            source = Source(str(path.relative_to(app.workspace)), ".") if is_projects else Source(str(path), None)
            self._add(source, block.get("events", block), _OWN_SECTION)
        for source, block in self._other_agents_blocks(files):
            self._add(source, block, OTHER_AGENTS_SECTION)
        for agent in agents:
            source = Source(agent.file, None if agent.is_users else ".", agent.name)
            self._add(source, agent.hooks, OTHER_AGENTS_SECTION)

    def _other_agents_blocks(self, files: Sequence[SettingsFile]) -> Iterator[tuple[Source, Any]]:
        for file in (file for file in files if file.data.get("hooks")):
            # A project has no say over the user's own hooks: they guard against it, and are not confined.
            having_a_say = [other.data for other in files if other.folder is None or file.folder is not None]
            switches = [data["disableAllHooks"] for data in having_a_say if "disableAllHooks" in data]
            if switches and switches[-1] is True:
                self._report(OTHER_AGENTS_SECTION, f"{file.name}: its hooks, since disableAllHooks is set", "skip")
                continue
            env: dict[str, str] = {}
            for data in having_a_say:
                if isinstance(data.get("env"), dict):
                    env |= {name: str(value) for name, value in data["env"].items()}
            yield Source(file.name, file.folder, env=env), file.data["hooks"]

    def _add(self, source: Source, block: Any, section: str) -> None:
        entries = list(read_block(source, block))
        hooks = [entry for entry in entries if isinstance(entry, Hook)]
        for entry in entries:
            if isinstance(entry, Unusable):
                self._note_unusable(source, entry, section)
        is_trusted = source.folder is None or not hooks or self._is_trusted(source, hooks)
        self._sections |= dict.fromkeys(hooks, section)
        if is_trusted:
            self.hooks += hooks

    def _is_trusted(self, source: Source, hooks: list[Hook]) -> bool:
        folder = self.app.workspace / (source.folder or ".")
        self.scripts |= {hook: script_digests(hook, folder) for hook in hooks}
        wanted = {
            "hooks": [f"{_title(hook)}: {hook.line}" for hook in hooks],
            "scripts": {name: digest for hook in hooks for name, digest in self.scripts[hook].items()},
            "env": dict(source.env),
        }
        return self.app.trust.allows(f"hooks in {source.name}", {key: part for key, part in wanted.items() if part})

    def _note_unusable(self, source: Source, entry: Unusable, section: str) -> None:
        text = f"{source.name}: {entry.why}"
        is_guard = entry.event == GUARD_EVENT
        # In another agent's file, such an entry never held there either, so a warning is enough.
        if is_guard and entry.is_mistake and section == _OWN_SECTION:
            self._broken_guards.append(text)
            self._report(section, text, "fail")
            return
        if is_guard or entry.is_mistake:
            self._gaps.append(f"{text}. It is left out.")
        self._report(section, text, "skip")

    def _report(self, section: str, text: str, status: Literal["ok", "skip", "fail"]) -> None:
        self._findings.append(Finding(section, text, status))

    def survey(self) -> Iterator[Finding]:
        """For `luxe doctor`: each hook, and why it will not run if it will not."""
        tool_names = every_name(self.app.tools)
        for hook, section in self._sections.items():
            text = f"{hook.source.name}: {_title(hook)}: {one_line(hook.line)}"
            is_for_calls = hook.event in CALL_EVENTS and "mcp" not in hook.matcher
            if is_for_calls and not hook.matches(tool_names):
                yield Finding(section, f"{text} (its matcher fits none of Luxe's tools)", "skip")
            elif hook not in self.hooks:
                yield Finding(section, f"{text} (until you run `luxe trust`)", "skip")
            else:
                yield Finding(section, text)
        yield from self._findings

    def announce_gaps(self) -> None:
        """Refuse a session that would run without a guard, and warn of each lesser gap."""
        if self._broken_guards:
            raise ConfigError(f"{self._broken_guards[0]}. Luxe does not start without that guard: mend or remove it.")
        for gap in self._gaps:
            self.app.warn(gap)

    def protect_scripts(self, app: App, action: Action) -> Verdict | None:
        """Refuse a call that would change a trusted hook's script."""
        paths = {f"{hook.source.folder}/{name}" for hook in self.hooks for name in self.scripts.get(hook, ())}
        matching = app.service(CallMatching)
        if not (paths and matching and action.mode.guarded) or only_reads(action.effects):
            return None
        patterns = [CallPattern("edit", f"./{glob.escape(posixpath.normpath(path))}") for path in paths]
        if matching.any_part(patterns, action.tool, action.effects):
            return Verdict("deny", "this may change a hook's script, which only the user may do.")
        return None


def _title(hook: Hook) -> str:
    words = [hook.event, "hook"]
    if hook.matcher:
        words += ["for", hook.matcher]
    if hook.condition:
        words += ["if", hook.condition]
    if hook.in_background:
        words.append("in the background")
    return " ".join(words)
