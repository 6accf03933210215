"""The values that a script is reduced to."""

import os
import re
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Self

from attrs import evolve, field, frozen

from luxe_guard.shell.marks import shown
from luxe_guard.shell.options import Options, parse_options

# `python3.12` is python, and `mkfs.ext4` is mkfs.
_VERSIONED = re.compile(r"(python|pypy|pip|perl|ruby|php|lua|node|tclsh)[\d.]*|(mkfs)\..*")


@frozen
class Command:
    """One program with its arguments, as expanded as they can be beforehand."""

    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str] = field(factory=dict)  # what the script itself put in the environment
    stdin: str = ""
    uses_unset_variable: bool = False
    name: str = field(init=False)  # the program, without its folder or version

    @name.default
    def _name(self) -> str:
        # Lower case, since `GIT` finds git where the file system ignores case.
        name = os.path.basename(self.argv[0]).lower()
        versioned = _VERSIONED.fullmatch(name)
        return (versioned[1] or versioned[2]) if versioned else name

    @property
    def args(self) -> Sequence[str]:
        return self.argv[1:]

    def options(self, valued: str = "", *, mixed: bool = True) -> Options:
        return parse_options(self.args, valued, mixed=mixed)

    def first_operand(self, default: str = "") -> str:
        return next(iter(self.options().operands), default)

    def path(self, word: str) -> str:
        return os.path.join(self.cwd, word)

    def running(self, argv: Sequence[str]) -> Self:
        """Another command, with this one's folder, environment and input."""
        return evolve(self, argv=argv)

    def within(self, *folders: str) -> Self:
        """The same command, after a `cd` to each of these."""
        return evolve(self, cwd=os.path.join(self.cwd, *folders))

    def __str__(self) -> str:
        return shown(" ".join(self.argv))


@frozen
class Script:
    """Shell text that a command runs."""

    text: str
    parent: Command
    argv: Sequence[str] = ("sh",)  # its `$0`, `$1` and so on


class Use(Enum):
    """What is done to a path."""

    READ = auto()
    WRITE = auto()
    MAKE_FOLDER = auto()
    REPLACE = auto()  # the name itself is moved or overwritten; a link is not followed
    DELETE = auto()
    DELETE_TREE = auto()


@frozen
class Touch:
    """One use of one path."""

    use: Use
    spelled: str  # absolute, but with its `..`, links and wildcards
    path: str  # where that leads
    overwrites: bool = False  # all that the file held is lost, as it is not when it is appended to or edited
