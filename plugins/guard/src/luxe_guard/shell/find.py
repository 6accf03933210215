"""Reads `find`: which paths it may yield, and what it does with them."""

import os
from collections.abc import Iterator
from itertools import pairwise, takewhile

from luxe_guard.shell.marks import EVERY_NAME, NAME
from luxe_guard.shell.model import Command

_ACTIONS = {"-exec", "-execdir", "-ok", "-okdir"}
_BY_NAME = {"-name", "-iname"}
# Other tests that pick some files out.
_NARROWING = {
    *("-path", "-ipath", "-wholename", "-regex", "-iregex", "-lname", "-empty", "-size", "-perm"),
    *("-mtime", "-mmin", "-atime", "-amin", "-ctime", "-cmin", "-newer", "-newermt", "-xtype"),
}


def found(command: Command) -> list[str]:
    """Patterns that stand for the results."""
    args = [arg for arg in command.args if arg not in ("-H", "-L", "-P", "-E", "--")]
    roots = list(takewhile(lambda arg: not arg.startswith(("-", "(", "!")), args))
    tests = _positive_tests(args[len(roots) :])
    names = [value for test, value in tests if test in _BY_NAME]
    if not names or names == ["*"]:
        narrowed = any(test in _NARROWING or (test, value) == ("-type", "l") for test, value in tests)
        names = [NAME if narrowed else EVERY_NAME]
    return [os.path.join(root, name) for root in roots or ["."] for name in names]


def _positive_tests(expression: list[str]) -> list[tuple[str, str]]:
    """The words that choose what the first action gets, each with the word after it. Negated ones are left out."""
    after_prunes = [position + 2 for position, pair in enumerate(pairwise(expression)) if pair == ("-prune", "-o")]
    unpruned = expression[max(after_prunes, default=0) :]
    words = list(takewhile(lambda word: word not in {*_ACTIONS, "-delete"}, unpruned))
    neighbours = zip(["", *words], words, [*words[1:], ""], strict=False)
    return [(word, after) for before, word, after in neighbours if before not in ("!", "-not")]


def actions(command: Command) -> Iterator[Command]:
    """The commands run on the results. `-delete` counts as `rm -r`."""
    args = iter(command.args)
    for arg in args:
        if arg == "-delete":
            yield command.running(["rm", "-r", "--", *found(command)])
        elif arg in _ACTIONS:
            argv = list(takewhile(lambda word: word not in (";", "+"), args))
            for path in found(command) if argv else ():
                yield command.running([word.replace("{}", path) for word in argv])
