"""The commands that only read."""

import os
import re
from collections.abc import Callable, Sequence

from luxe_guard.approving.plain import Part
from luxe_guard.paths import inside
from luxe_guard.shell.options import by_name, parse_options

_Args = Sequence[str]

# No flag makes one of these write a file or run a program.
_ALWAYS = frozenset(
    """
    : basename cat cksum cmp column comm cut df diff dirname du echo egrep expand expr false fgrep fold free grep head
    id jq ls md5sum nl nproc od paste pwd readlink realpath rev seq sha1sum sha256sum shasum sleep stat strings tac
    tail tr true type uname uptime wc which whoami exit pgrep pidof ps
    """.split()  # noqa: SIM905
)
_FIND_ACTIONS = re.compile(r"-(exec|execdir|ok|okdir|delete|fls|fprint.*)")
_SED_ADDRESS = r"(\d+|\$|/[^/\\[\n]*/)"
_SED_PRINT = rf"({_SED_ADDRESS}(,({_SED_ADDRESS}|\+\d+))?)?[pq]"
_VERSION_FLAG = frozenset(
    "bun clang deno gcc git java make node npm pip pip3 python python3 ruby uv".split()  # noqa: SIM905
)

GIT_READERS = frozenset(
    """
    blame cat-file check-ignore count-objects describe diff diff-files diff-index diff-tree for-each-ref grep log
    ls-files ls-tree merge-base name-rev rev-list rev-parse shortlog show show-ref status
    """.split()  # noqa: SIM905
)
_GIT_FLAGS_THAT_ACT = "--output --ext-diff --open-files-in-pager -O --help"
_GIT_LISTING_FLAGS = re.compile(
    r"-[arvl]+|--(all|remotes|verbose|list|show-current|no-color|(no-)?(merged|contains)|(sort|format)=.*)"
)
# The subcommands that change things in other forms, with the first words of those that do not.
_GIT_READING_FORMS = {
    "stash": ("list", "show"),
    "worktree": ("list",),
    "reflog": ("", "show"),
    "remote": ("", "get-url"),
    "submodule": ("status",),
}


def _without(flags: str) -> Callable[[_Args], bool]:
    """Each word is taken for a flag if it looks like one, since it is not known which flags take values."""
    return lambda args: not parse_options([arg.partition("=")[0] for arg in args if arg != "--"]).has(flags)


def _sed_only_prints(args: _Args) -> bool:
    """Other scripts can write files and run commands."""
    options = parse_options(args)
    has_plain_flags = all(flag in ("-n", "-E", "-r") for flag, _ in options.flags)
    script = options.operands[0] if options.operands else ""
    return has_plain_flags and all(re.fullmatch(_SED_PRINT, one.strip()) for one in script.split(";"))


_UNLESS: dict[str, Callable[[_Args], bool]] = by_name(
    {
        "find": lambda args: not any(map(_FIND_ACTIONS.fullmatch, args)),
        "rg": _without("--pre --hostname-bin -z --search-zip"),
        "fd fdfind": _without("-x -X --exec --exec-batch"),
        "sort": _without("-o --output --compress-program"),
        "tree": _without("-o -R"),
        "file": _without("-C --compile"),
        "test": _without("-v"),
        "printf": lambda args: not any(re.search(r"^-v|%[^a-zA-Z%]*[hjlLtz]*n", arg) for arg in args),  # set variables
        "uniq": lambda args: all(arg.startswith("-") and arg not in ("-", "--") for arg in args[:-1]),  # no output file
        "sed": _sed_only_prints,
        "date": lambda args: all(arg == "-u" or arg.startswith("+") for arg in args),
        "set": lambda args: bool(re.fullmatch(r"(-[eux]+ )*(-[eux]+|-[eux]*o pipefail)", " ".join(args))),
        "command": lambda args: list(args[:1]) == ["-v"],
    }
)


def only_reads(part: Part, workspace: str) -> bool:
    program, *args = part.argv
    if part.sets_variables:
        return False
    if program in _ALWAYS:
        return True
    if part.has_unknown_words or _may_expand_to_flags(part):
        return False
    if args == ["--version"]:
        return program in _VERSION_FLAG
    if program == "git":
        return _git_only_reads(args, part.folders, workspace)
    if program == "uniq" and re.search(r"[*?[]", part.source):  # a second match would be its output
        return False
    return program in _UNLESS and _UNLESS[program](args)


def _may_expand_to_flags(part: Part) -> bool:
    """An unquoted `*` would match a file named `--output=x`."""
    patterns = (word for word in part.argv if re.match(r"(-.*)?[*?[]", word))
    unquoted = re.sub(r"""'[^']*'|"(\\.|[^"\\])*"|\\.""", "", part.source)
    return any(patterns) and bool(re.search(r"[*?[]", unquoted))


def _git_only_reads(args: _Args, folders: frozenset[str], workspace: str) -> bool:
    match args:
        case ["--no-pager", *rest]:
            return _git_only_reads(rest, folders, workspace)
        case ["-C", folder, *rest]:
            moved = frozenset(os.path.realpath(os.path.join(one, folder)) for one in folders)
            return _git_only_reads(rest, moved, workspace)
        case [subcommand, *rest] if all(_is_in_own_repository(folder, workspace) for folder in folders):
            return _without(_GIT_FLAGS_THAT_ACT)(rest) and _subcommand_only_reads(subcommand, rest)
    return False


def _subcommand_only_reads(subcommand: str, args: _Args) -> bool:
    operands = [arg for arg in args if not arg.startswith("-")]
    if subcommand in ("branch", "tag"):  # with a name, these make one
        is_listing = not operands or any(arg in ("--list", "-l", "--contains", "--merged") for arg in args)
        return is_listing and all(_GIT_LISTING_FLAGS.fullmatch(arg) for arg in args if arg.startswith("-"))
    if subcommand == "config":
        return list(args[:1]) in (["--get"], ["--list"], ["-l"], ["get"], ["list"])
    if subcommand == "remote" and list(args) in (["-v"], ["--verbose"]):
        return True
    if subcommand in _GIT_READING_FORMS:
        return next(iter(args), "") in _GIT_READING_FORMS[subcommand]
    return subcommand in GIT_READERS


def _is_in_own_repository(folder: str, workspace: str) -> bool:
    """Another repository's settings, which the agent may have written, can name programs for git to run."""
    if not inside(folder, workspace):
        return False
    while len(folder) > len(workspace):
        if any(os.path.lexists(os.path.join(folder, sign)) for sign in (".git", "HEAD")):
            return False
        folder = os.path.dirname(folder)
    return os.path.lexists(os.path.join(workspace, ".git"))
