"""Matches the user's rules against commands, paths and tools."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase, translate
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from luxe_core import ConfigError, PermissionRule, Verdict, Workspace, strictest
from luxe_guard.paths import fold, inside
from luxe_guard.settings import LOOSEST_FIRST, Decision, Rules
from luxe_guard.shell.options import parse_options, subcommands

if TYPE_CHECKING:
    from luxe_guard.shell.model import Command

_T = TypeVar("_T")
_MOST_ALTERNATIVES = 100
_MOST_DOUBLE_STARS = 4
_SAME_FLAG = {flag: flags for flags in ("-r -R --recursive", "-f --force") for flag in flags.split()}


class Table(Generic[_T]):
    """One table of `permissions`. `matcher` makes the test for a rule, and `added` are the rules from elsewhere."""

    def __init__(
        self,
        name: str,
        rules: Rules,
        matcher: Callable[[str, Decision], Callable[[_T], object]],
        added: Iterable[PermissionRule],
    ) -> None:
        self._name = name
        self._rules = [(pattern, decision, matcher(pattern, decision)) for pattern, decision in rules.items()]
        self._added = [
            (rule, matcher(rule.calls.pattern, rule.decision))
            for rule in added
            if rule.calls.table == name and rule.decision != "allow"
        ]

    def verdict(self, *subjects: _T, catch_all: bool = True) -> Verdict | None:
        """None if no rule matches. An added rule has no exceptions."""
        verdicts = [
            Verdict(rule.decision, f"the user's rule {rule.source} applies", needs_yes=rule.decision == "ask")
            for rule, matches in self._added
            if (catch_all or not _is_catch_all(rule.calls.pattern)) and any(map(matches, subjects))
        ]
        own = self._own_verdict(subjects, catch_all)
        return strictest([own, *verdicts]) if verdicts else own

    def _own_verdict(self, subjects: tuple[_T, ...], catch_all: bool) -> Verdict | None:
        """A deny wins, unless it is the catch-all `*`. Otherwise the longest pattern does."""
        matching = [
            (pattern, decision)
            for pattern, decision, matches in self._rules
            if (catch_all or not _is_catch_all(pattern)) and any(map(matches, subjects))
        ]
        if not matching:
            return None
        pattern, decision = max(matching, key=lambda rule: _precedence(*rule))
        return Verdict(decision, f'the user\'s rule "{pattern}": "{decision}" in permissions.{self._name} applies')


def _is_catch_all(pattern: str) -> bool:
    return not pattern.strip("*")


def _precedence(pattern: str, decision: Decision) -> tuple[bool, int, int]:
    denies_by_name = decision == "deny" and not _is_catch_all(pattern)
    return denies_by_name, len(pattern.replace("*", "")), LOOSEST_FIRST.index(decision)


def name_matcher(pattern: str, decision: Decision) -> Callable[[str], object]:
    return re.compile(translate(pattern)).match


def path_matcher(workspace: Path, pattern: str, decision: Decision) -> Callable[[str], object]:
    """As in .gitignore: a bare name matches at any depth, and a folder covers what is in it."""
    patterns = {os.path.expanduser(one).removesuffix("/**").removesuffix("/") or "/" for one in _readings(pattern)}
    spellings = {spelling for one in patterns for spelling in _from_the_root(workspace, one)}
    regex = re.compile("|".join(translate(fold(one) + below) for one in spellings for below in ("", "/*")))
    # Outside the workspace only a file's own name counts, or "tmp" would cover a workspace in /tmp.
    name = re.compile("|".join(translate(fold(one.removeprefix("**/"))) for one in patterns))
    return lambda path: regex.match(fold(path)) or name.match(fold(os.path.basename(path)))


def _readings(pattern: str) -> set[str]:
    """Braces are alternatives, as in `*.{pem,key}`. They and brackets may also be part of a name, as in `app/[id]`."""
    patterns = {pattern}
    if "{" in pattern:
        import bracex

        try:
            patterns.update(bracex.expand(pattern.replace(", ", ","), keep_escapes=True, limit=_MOST_ALTERNATIVES))
        except bracex.ExpansionLimitException:
            raise ConfigError(f"The permission rule {pattern} has over {_MOST_ALTERNATIVES} alternatives.") from None
    return {spelling for one in patterns if one for spelling in (one, one.replace("[", "[[]"))} or {pattern}


def _from_the_root(workspace: Path, pattern: str) -> Iterator[str]:
    """Absolute patterns for fnmatch, to which `/**/` is one folder at least, so each also stands as a plain slash."""
    top = glob.escape(str(workspace))
    spellings = {os.path.normpath(os.path.join(top, pattern)), os.path.realpath(workspace / pattern)}
    if "/" not in pattern:
        spellings.add(f"{top}/**/{pattern}")
    for spelling in spellings:
        first, *rest = spelling.split("/**/", _MOST_DOUBLE_STARS)
        for ending in product(*((f"/**/{part}", f"/{part}") for part in rest)):
            yield first + "".join(ending)


def checkouts_matcher(workspace: Workspace, pattern: str, decision: Decision) -> Callable[[str], object]:
    """Like `path_matcher`. From a worktree, it also matches the same files in the main checkout."""
    matches_here = path_matcher(workspace.root, pattern, decision)
    if workspace.main_checkout == workspace.root:
        return matches_here
    matches_there, root = path_matcher(workspace.main_checkout, pattern, decision), str(workspace.root)
    return lambda path: matches_here(path) or (not inside(path, root) and matches_there(path))


def command_matcher(pattern: str, decision: Decision) -> Callable[[Command], object]:
    """A rule that restricts also matches the same command with its flags written another way."""
    program, *words = pattern.split() or [""]
    wanted = parse_options(words)

    def matches(command: Command) -> bool:
        names = {command.argv[0]}
        if decision != "allow":
            names |= {os.path.basename(command.argv[0]), command.name}
        if any(fits(" ".join([name, *command.args]), " ".join([program, *words])) for name in names):
            return True
        if decision == "allow" or program not in names:
            return False
        given = command.options()
        has_its_flags = all(given.has(_SAME_FLAG.get(flag, flag)) for flag, _ in wanted.flags)
        return has_its_flags and any(
            fits(" ".join([program, *parse_options(tail).operands]), " ".join([program, *wanted.operands]))
            for tail in subcommands(command.args) or [[]]
        )

    return matches


def fits(text: str, pattern: str) -> bool:
    """`git push *` covers a bare `git push` too."""
    return fnmatchcase(text, pattern) or fnmatchcase(text, pattern.removesuffix(" *"))
