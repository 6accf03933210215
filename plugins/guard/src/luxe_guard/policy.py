"""The verdict on a call: the floor, the secret files and the user's rules together."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from urllib.parse import urlsplit

from attrs import evolve

from luxe_core import Action, App, Change, Effect, Fetch, PermissionRule, Read, Run, Verdict, Write, one_line, strictest
from luxe_guard.floor.places import Places
from luxe_guard.permissions import Table, checkouts_matcher, command_matcher, name_matcher, path_matcher
from luxe_guard.secrets import SecretFiles
from luxe_guard.settings import PermissionSettings
from luxe_guard.shell.marks import shown
from luxe_guard.shell.model import Command, Touch, Use

_HAND_OVER = "Do not work round this. If it is needed, give the user the command to run in their own terminal."
_UNSEEN = "may hold secrets that you cannot see, so it is not replaced. Append to it, or tell the user what to change."
# Some models are given this tool in place of those, so a rule for either must hold for it too.
_DOES_THE_WORK_OF = {"apply_patch": ["edit", "write"]}
_Verdicts = Iterator[Verdict | None]


class Policy:
    """The guard's judge for one workspace. In a mode that is not `guarded`, only the user's deny rules hold."""

    def __init__(self, app: App, rules: PermissionSettings, added: Sequence[PermissionRule]) -> None:
        self._workspace = str(app.workspace)
        decisions = [*rules.bash.values(), *rules.read.values(), *rules.edit.values()]
        decisions += [rule.decision for rule in added if rule.calls.table in ("bash", "read", "edit")]
        self._denies_some_scripts = "deny" in decisions
        self._hides_some_files = bool(rules.read) or any(rule.calls.table == "read" for rule in added)
        self._bash = Table("bash", rules.bash, command_matcher, added)
        self._read = Table("read", rules.read, partial(checkouts_matcher, app.current_workspace), added)
        self._edit = Table("edit", rules.edit, partial(path_matcher, app.workspace), added)
        self._tools = Table("tools", rules.tools, name_matcher, added)
        self._fetch = Table("fetch", {}, name_matcher, added)
        self._places = Places(app)
        self.secrets = SecretFiles(app, self._is_released)

    def _is_released(self, path: str) -> bool:
        """Whether the user has allowed a secret file to be read, by name."""
        verdict = self._read.verdict(path, catch_all=False)
        return verdict is not None and verdict.decision == "allow"

    def denies_reading(self, path: str) -> bool:
        """Whether one of the user's rules does."""
        verdict = self._read.verdict(path)
        return verdict is not None and verdict.decision == "deny"

    def judge(self, action: Action) -> Verdict:
        if not action.mode.guarded:
            return self.judge_by_deny_rules(action.tool, action.effects)
        return strictest(self._verdicts(action.tool, action.effects, guarded=True))

    def judge_by_deny_rules(self, tool: str, effects: Iterable[Effect]) -> Verdict:
        verdicts = self._verdicts(tool, tuple(effects), guarded=False)
        return strictest(verdict for verdict in verdicts if verdict and verdict.decision == "deny")

    def _verdicts(self, tool: str, effects: Sequence[Effect], guarded: bool) -> _Verdicts:
        reached = []  # what a gateway tool calls in its turn, such as "mcp:github/create_issue"
        for effect in effects:
            match effect:
                case Read(path) | Write(path):
                    use = Use.READ if isinstance(effect, Read) else Use.WRITE
                    yield from self._touch(Touch(use, str(path), str(path), overwrites=True), guarded)
                case Run(script, cwd):
                    yield from self._script(script, os.path.join(self._workspace, cwd or ""), guarded)
                case Fetch(target) | Change(target) if target.startswith(f"{tool}:"):
                    reached.append(target)
                case Fetch(url) if url.lower().startswith(("http://", "https://")):
                    yield self._fetch.verdict((urlsplit(url).hostname or "").rstrip("."))
        for target in reached or [tool]:
            # `*` spares a call that does nothing, or a loop could never claim a phase nor a reviewer give a verdict.
            for name in _DOES_THE_WORK_OF.get(tool, [tool]):
                yield self._tools.verdict(tool, name, target, catch_all=bool(effects))

    def _script(self, script: str, cwd: str, guarded: bool) -> _Verdicts:
        from luxe_guard.floor.judge import objections
        from luxe_guard.shell.syntax import UnreadableError
        from luxe_guard.shell.walk import trace

        if not (guarded or self._denies_some_scripts):
            return
        try:
            traced = trace(script, cwd.rstrip("/") or "/")
        except UnreadableError as error:
            yield Verdict(
                "deny", f"the command cannot be checked: {one_line(shown(str(error)))}. Write it more simply."
            )
            return
        if guarded:
            yield from map(_floor, objections(traced.commands, self._places))
        for command in traced.commands:
            yield self._bash.verdict(command, catch_all=not traced.is_incidental(command))
            if self._hides_some_files:
                yield from self._unnamed_files(command)
        # `[ -f .env ] || cp ...` looks before it writes.
        tested = {command.path(word) for command in traced.commands if command.name == "test" for word in command.args}
        for touch in traced.touches:
            yield from self._touch(evolve(touch, overwrites=False) if touch.spelled in tested else touch, guarded)

    def _unnamed_files(self, command: Command) -> _Verdicts:
        from luxe_guard.searches import files_shown_unnamed

        for path in files_shown_unnamed(command):
            if (verdict := self._read.verdict(path)) and verdict.decision != "allow":
                advice = "Narrow the command, or use a search that prints the files' names."
                yield evolve(verdict, reason=f"{verdict.reason} to {path}, which this may show. {advice}")

    def redact_search(self, run: Run, output: str, guarded: bool) -> str:
        """A script's output, without what a search in it found in files that the `read` rules keep from the agent."""
        from luxe_guard.searches import is_search, may_search, without_hidden_files
        from luxe_guard.shell.syntax import UnreadableError
        from luxe_guard.shell.walk import trace

        if not (self._hides_some_files and may_search(run.script)):
            return output
        try:
            traced = trace(run.script, os.path.join(self._workspace, run.cwd or ""))
        except UnreadableError:  # it was let run only if no rule denies anything
            return output
        judged = {touch.path for touch in traced.touches if touch.use is Use.READ}  # so the user has agreed to these

        def is_hidden(path: str) -> bool:
            verdict = strictest([self._read.verdict(path, real := os.path.realpath(path))])
            return verdict.decision == "deny" or (verdict.decision == "ask" and guarded and real not in judged)

        folders = {command.cwd for command in traced.commands if is_search(command)}
        return without_hidden_files(output, folders, is_hidden) if folders else output

    def _touch(self, touch: Touch, guarded: bool) -> _Verdicts:
        paths = {touch.path, os.path.normpath(touch.spelled)}
        return self._reading(touch, paths, guarded) if touch.use is Use.READ else self._changing(touch, paths, guarded)

    def _changing(self, touch: Touch, paths: set[str], guarded: bool) -> _Verdicts:
        yield self._edit.verdict(*paths)
        if not guarded:
            return
        if objection := self._places.objection(touch):
            yield _floor(objection)
        if touch.overwrites and os.path.isfile(touch.path) and self.secrets.covers(touch.path):
            yield Verdict("deny", f"{shown(touch.path)} {_UNSEEN}")

    def _reading(self, touch: Touch, paths: set[str], guarded: bool) -> _Verdicts:
        yield self._read.verdict(*paths)
        if guarded and any(map(self.secrets.covers, paths)):
            yield Verdict(
                "deny",
                f"{shown(touch.path)} may hold secrets, so it is not shown or copied. Programs can still load it. "
                "Ask the user for what you need from it; they can also allow it in permissions.read.",
            )


def _floor(objection: str) -> Verdict:
    return Verdict("deny", f"{one_line(objection, 400)}. {_HAND_OVER}")
