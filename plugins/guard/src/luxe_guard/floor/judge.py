"""Holds a script against the floor's tables."""

from collections.abc import Iterable, Iterator

from luxe_core import one_line
from luxe_guard.floor import git, programs
from luxe_guard.floor.places import Places
from luxe_guard.floor.rule import by_program
from luxe_guard.shell.marks import DOWNLOADED, PROCESSES, UNKNOWN
from luxe_guard.shell.model import Command

_RULES = by_program([*git.RULES, *programs.RULES])
# Why a program is refused whose name is one of these stand-ins.
_UNNAMED = {
    DOWNLOADED: "the command runs code straight from the network",
    UNKNOWN: "the command runs a program or code that is only known once it has started",
    PROCESSES: "the command runs text taken from the list of processes",
}


def objections(commands: Iterable[Command], places: Places) -> Iterator[str]:
    """A reason for each rule that one of the commands breaks."""
    for command in commands:
        yield from (reason for mark, reason in _UNNAMED.items() if mark in command.name)
        for rule in _RULES.get(command.name, ()):
            if rule.matches(command, places):
                yield f"`{one_line(str(command))}` {rule.reason}"
