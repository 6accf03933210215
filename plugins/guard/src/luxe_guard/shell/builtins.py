"""The built-in commands that change the shell's folder or variables."""

import glob
import os
import re
from collections.abc import Callable

from attrs import evolve

from luxe_guard.shell.disk import Disk
from luxe_guard.shell.marks import NAME, UNKNOWN, derived
from luxe_guard.shell.model import Command
from luxe_guard.shell.options import by_name
from luxe_guard.shell.scopes import Ends, Scope

ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.S)
_STACK = "DIRSTACK"


def _cd(command: Command, scope: Scope, disk: Disk) -> Ends:
    target = command.first_operand(default="".join(scope.get("HOME")))
    if target == "-":
        target = "".join(scope.variables.get("OLDPWD", UNKNOWN))
    folder = command.path(target)
    moved = evolve(scope, cwd=folder).set("OLDPWD", scope.cwd)
    if command.name == "pushd":
        moved = moved.set(_STACK, scope.cwd, *scope.variables.get(_STACK, ()))
    # Where `cd` may fail, what follows a `;` runs in the old folder.
    will_succeed = NAME in target or glob.has_magic(target) or disk.is_folder(os.path.normpath(folder))
    return Ends([moved], [] if will_succeed else [scope])


def _popd(command: Command, scope: Scope, disk: Disk) -> Ends:
    folder, *rest = scope.variables.get(_STACK) or [scope.cwd]
    return Ends([evolve(scope, cwd=folder).set(_STACK, *rest)])


def _declare(command: Command, scope: Scope, disk: Disk) -> Ends:
    options = command.options()
    for operand in options.operands:
        name = operand.partition("=")[0]
        if assignment := ASSIGNMENT.fullmatch(operand):
            is_reference = options.has("-n")
            scope = scope.set(name, UNKNOWN if is_reference else assignment[2])
        elif not name.isidentifier():  # as in `export $(cat .env)`
            scope = evolve(scope, sourced=True)
        if command.name == "export" or options.has("-x"):
            scope = evolve(scope, exported=scope.exported | {name})
    return Ends([scope])


def _unset(command: Command, scope: Scope, disk: Disk) -> Ends:
    for name in command.options().operands:
        scope = scope.set(name)
    return Ends([scope])


def _read(command: Command, scope: Scope, disk: Disk) -> Ends:
    """Give the variable every line at once, so that a loop over them is judged for each."""
    names = command.options("-d -n -N -p -t -u" if command.name == "read" else "-d").operands
    takes_whole_lines = len(names) <= 1 and command.stdin != ""
    lines = command.stdin.splitlines() if takes_whole_lines else [derived(command.stdin)]
    for name in names or ["REPLY"]:
        scope = scope.set(name, *lines)
    return Ends.either(scope)


def _printf(command: Command, scope: Scope, disk: Disk) -> Ends:
    for name in command.options("-v", mixed=False).values("-v"):
        scope = scope.set(name, derived(*command.args))
    return Ends([scope])


def _set(command: Command, scope: Scope, disk: Disk) -> Ends:
    operands = command.options("-o", mixed=False).operands
    sets_arguments = bool(operands) and not operands[0].startswith("+")
    return Ends([scope.with_arguments(*operands) if sets_arguments else scope])


def _shift(command: Command, scope: Scope, disk: Disk) -> Ends:
    count = int(command.args[0]) if command.args and command.args[0].isdecimal() else 1
    return Ends([scope.with_arguments(*scope.arguments[count:])])


BUILTINS: dict[str, Callable[[Command, Scope, Disk], Ends]] = by_name(
    {
        "cd pushd": _cd,
        "popd": _popd,
        "export declare typeset local readonly": _declare,
        "unset": _unset,
        "read mapfile readarray": _read,
        "printf": _printf,
        "set": _set,
        "shift": _shift,
        "exit": lambda command, scope, disk: Ends(),
    }
)
