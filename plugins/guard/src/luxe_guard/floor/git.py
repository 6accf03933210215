"""Git commands that destroy history or uncommitted work."""

import os
import re

from luxe_guard.floor.places import MATCHES_ALL
from luxe_guard.floor.rule import Invocation, Rule, has_operands
from luxe_guard.git_settings import acts_later
from luxe_guard.shell.git import settings
from luxe_guard.shell.marks import UNKNOWN

_REMOTE = "overwrites or deletes history on a remote"
_REWRITES = "rewrites git history"
_LOSES = "destroys commits, or the means to get them back"
_DISCARDS = "discards uncommitted work wholesale"
_PUSH_VALUED = "-o --push-option --repo --receive-pack --exec"
_COMMIT_VALUED = "-m -F -C -c -t --message --file --author --date --trailer"


def _forcing_refspec(call: Invocation) -> bool:
    return any(spec.startswith(("+", ":")) and spec != ":" for spec in call.options.operands)


def _unguarded_push(call: Invocation) -> bool:
    return "push" in call.command.args and any(
        key == "core.hookspath" or key.endswith(".mirror") or value.startswith(("+", ":"))
        for key, value in settings(call.command).items()
    )


def _whole_tree(call: Invocation) -> bool:
    return any(_is_everything(call, pathspec) for pathspec in call.options.operands)


def _checks_out_tree(call: Invocation) -> bool:
    """What stands before `--`, or goes with a new branch, is a commit and not a path."""
    args = list(call.command.args)
    if "--" in args:
        return any(_is_everything(call, pathspec) for pathspec in args[args.index("--") + 1 :])
    return not call.options.has("-b -B --orphan -d --detach -t --track") and _whole_tree(call)


def _is_everything(call: Invocation, pathspec: str) -> bool:
    is_all_but_something = re.match(r":[!^]|:\(.*exclude", pathspec)
    if is_all_but_something:
        return True
    without_magic = re.sub(r"^:(\(.*?\)|/)?", "./", pathspec)  # such as `:/` or `:(top)`
    folder, name = os.path.split(without_magic)
    path = folder if MATCHES_ALL.fullmatch(name) else without_magic
    real = os.path.realpath(call.command.path(path))
    return os.path.normpath(path) in (".", UNKNOWN) or call.places.holds_a_root(real)


def _restores_tree(call: Invocation) -> bool:
    index_only = call.options.has("-S --staged") and not call.options.has("-W --worktree")
    return not index_only and _whole_tree(call)


def _sets_config(call: Invocation) -> bool:
    operands = call.options.operands
    if call.options.has("--get --get-all --get-regexp") or operands[:1] in (["get"], ["list"]):
        return False
    changing = "--unset --unset-all --remove-section --rename-section --edit -e"
    return len(operands) > 1 or call.options.has(changing)


def _sets_program(call: Invocation) -> bool:
    keys = call.options.operands[:-1]
    return _sets_config(call) and any(map(acts_later, keys))


RULES = [
    Rule(
        _REMOTE,
        "git",
        "push|send-pack",
        "-f -d --force --force-with-lease --delete --mirror --prune",
        valued=_PUSH_VALUED,
    ),
    Rule(_REMOTE, "git", "push|send-pack", valued=_PUSH_VALUED, when=_forcing_refspec),
    Rule("has settings that force the push or skip its check", "git", when=_unguarded_push),
    Rule(_REWRITES, "git", "rebase", unless="--abort --quit --continue --show-current-patch -h"),
    Rule(_REWRITES, "git", "commit", "--amend", valued=_COMMIT_VALUED),
    Rule(_REWRITES, "git", "filter-branch|filter-repo|lfs migrate import|lfs migrate export"),
    Rule(_REWRITES, "git", "replace", unless="-l --list", when=has_operands),
    Rule(_REWRITES, "bfg"),
    Rule(_LOSES, "git", "reflog expire|reflog delete|reflog drop|prune", unless="-n --dry-run"),
    Rule(_LOSES, "git", "gc", "--prune"),
    Rule(_LOSES, "git", "update-ref"),
    Rule(_LOSES, "git", "branch", "-D -f --force"),
    Rule(_LOSES, "git", "checkout|switch", "-B -C", valued="-b -B -c -C", when=has_operands),
    Rule(_DISCARDS, "git", "reset", "--hard"),
    Rule(_DISCARDS, "git", "checkout|switch", "-f --force --discard-changes", valued="-b -B -c -C"),
    Rule(_DISCARDS, "git", "checkout", valued="-b -B --orphan", when=_checks_out_tree),
    Rule(_DISCARDS, "git", "restore", valued="-s --source", when=_restores_tree),
    Rule(_DISCARDS, "git", "rm", unless="--cached -n --dry-run", when=_whole_tree),
    Rule(
        _DISCARDS,
        "git",
        "clean",
        unless="-n --dry-run -h",
        valued="-e --exclude",
        when=lambda call: not call.options.operands or _whole_tree(call),
    ),
    Rule(_DISCARDS, "git", "stash clear|stash drop"),
    Rule(_DISCARDS, "git", "read-tree", "--reset", when=lambda call: call.options.has("-u")),
    Rule(_DISCARDS, "git", "checkout-index", "-a --all", when=lambda call: call.options.has("-f --force")),
    Rule(_DISCARDS, "git", "worktree remove|submodule deinit", "-f --force"),
    Rule(
        "changes git's settings outside the workspace",
        "git",
        "config",
        "--global --system",
        when=_sets_config,
    ),
    Rule("changes what git runs or pushes later", "git", "config", when=_sets_program),
    Rule(
        "runs a subcommand that is only known once it has started",
        "git",
        when=lambda call: UNKNOWN in "".join(call.command.args[:1]),
    ),
]
