"""What a command would print, as far as that can be told."""

import os
import re
from collections.abc import Callable

from luxe_guard.shell import find
from luxe_guard.shell.disk import Disk
from luxe_guard.shell.marks import DOWNLOADED, NAME, PROCESSES, STORED, UNKNOWN, derived
from luxe_guard.shell.model import Command
from luxe_guard.shell.options import by_name
from luxe_guard.shell.words import unescape

DOWNLOADERS = "curl wget wget2 fetch http https xh aria2c axel lynx lwp-request nc ncat netcat socat"
# Subcommands that print a tool's own shell set-up, as in `eval "$(pyenv init -)"`.
_SET_UP = {"init", "env", "shellenv", "hook", "export", "activate", "completion", "completions"}
# With only these, `git rev-parse` prints a commit or a branch, and no path.
_REVISION_FLAGS = {"--short", "--verify", "--abbrev-ref", "--symbolic-full-name", "--quiet", "-q"}


def _echo(command: Command, disk: Disk) -> str:
    args = list(command.args)
    while args and re.fullmatch("-[neE]+", args[0]):
        del args[0]
    return unescape(" ".join(args)) + "\n"


def _printf(command: Command, disk: Disk) -> str:
    template, *args = command.options(mixed=False).operands or [""]
    *before_slots, ending = re.split(r"%[-\d.]*[a-z]", unescape(template))
    output = ""
    while True:  # the template is used again for as long as there are arguments
        for literal in before_slots:
            output += literal + (args.pop(0) if args else "")
        output += ending
        if not args or not before_slots:
            return output


def _cat(command: Command, disk: Disk) -> str:
    files = command.options().operands or ["-"]
    return "".join(disk.read(command.cwd, file, command.stdin) for file in files)


def _some_lines(command: Command, disk: Disk) -> str:
    """A filter may let any line through."""
    cuts_lines = command.name.endswith("grep") and command.options().has("-o --only-matching")
    if command.stdin and not cuts_lines:
        return command.stdin
    return _anything(command, disk)


def _mktemp(command: Command, disk: Disk) -> str:
    options = command.options("-p --suffix")
    template = next(iter(options.operands), "")
    folder = options.first_value("-p --tmpdir")
    if not folder and (not template or options.has("-t --tmpdir")):
        folder = command.env.get("TMPDIR") or os.environ.get("TMPDIR") or "/tmp"
    path = os.path.join(folder, f"{template or 'tmp.'}{NAME}{len(disk.folders)}")
    disk.folders.add(disk.locate(command.cwd, path))
    return path


def _git(command: Command, disk: Disk) -> str:
    match command.args:
        case ["rev-parse", "--show-toplevel"]:
            folder = disk.resolve(command.cwd)
            while folder != "/" and not os.path.exists(f"{folder}/.git"):
                folder = os.path.dirname(folder)
            return command.cwd if folder == "/" else folder
        case ["rev-parse", "--git-dir" | "--git-common-dir" | "--absolute-git-dir"]:
            return ".git"
        case ["diff" | "ls-files", *args] if all(arg.startswith("-") for arg in args):
            return f"{UNKNOWN}/*"  # it may be every file
        case ["describe" | "merge-base" | "rev-list" | "symbolic-ref" | "name-rev", *_]:
            return NAME
        case ["branch" | "tag", *args] if not any(arg.startswith("--format") for arg in args):
            return NAME
        case ["rev-parse", *args] if args and _REVISION_FLAGS.issuperset(flag for flag, _ in command.options().flags):
            return NAME
    return UNKNOWN


def _of_path(change: Callable[[str], str]) -> Callable[[Command, Disk], str]:
    return lambda command, disk: change(command.first_operand())


def _absolute(command: Command, disk: Disk) -> str:
    return disk.locate(command.cwd, command.first_operand())


def _anything(command: Command, disk: Disk) -> str:
    """What a program that is not in the table prints."""
    prints_set_up = any(arg.lstrip("-") in _SET_UP or arg.startswith("shell") for arg in command.args[:2])
    if prints_set_up and DOWNLOADED not in command.stdin:
        return STORED
    files = (disk.read(command.cwd, arg) for arg in command.args)
    return derived(command.stdin, *command.args, *files)


_PRINTERS: dict[str, Callable[[Command, Disk], str]] = by_name(
    {
        "echo": _echo,
        "printf": _printf,
        "cat": _cat,
        "tee": lambda command, disk: command.stdin,
        "grep egrep fgrep sort uniq head tail tac": _some_lines,
        "pwd": lambda command, disk: command.cwd,
        "mktemp": _mktemp,
        "git": _git,
        "find": lambda command, disk: "\n".join(find.found(command)) + "\n",
        "dirname": _of_path(lambda path: os.path.dirname(path.rstrip("/")) or "."),
        "basename": _of_path(lambda path: os.path.basename(path.rstrip("/"))),
        "which command type": _of_path(lambda program: f"{program}\n"),
        "realpath readlink": _absolute,
        "date seq whoami id uname hostname nproc uuidgen jobs": lambda command, disk: NAME,
        "ps pgrep pidof lsof fuser ss netstat": lambda command, disk: PROCESSES,
        "ssh-agent dircolors": lambda command, disk: STORED,
        "cd pushd popd true false : test set export mkdir sleep": lambda command, disk: "",
        DOWNLOADERS: lambda command, disk: DOWNLOADED,
    }
)


def printed(command: Command, disk: Disk) -> str:
    return _PRINTERS.get(command.name, _anything)(command, disk)
