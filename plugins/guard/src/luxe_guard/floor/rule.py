"""The shape of a rule in the floor's tables."""

from collections.abc import Callable, Iterable

from attrs import frozen

from luxe_guard.floor.places import Places
from luxe_guard.shell.model import Command
from luxe_guard.shell.options import Options, parse_options, subcommands


@frozen
class Invocation:
    """A command as one rule reads it."""

    command: Command
    options: Options  # its flags, and the operands after the subcommand
    places: Places


def has_operands(call: Invocation) -> bool:
    return bool(call.options.operands)


@frozen
class Rule:
    """A kind of command that is refused. Lists of programs and of flags are strings, with spaces between."""

    reason: str  # completes "`the command` ..."
    programs: str
    subcommands: str = ""  # alternatives separated by `|`, each of one or more words. Empty for any use.
    flags: str = ""  # if given, one of these must be on
    unless: str = ""  # flags that make it harmless
    valued: str = ""  # flags that take a value, so that the value is not read as a flag
    when: Callable[[Invocation], bool] = lambda call: True

    def matches(self, command: Command, places: Places) -> bool:
        for options in self._readings(command):
            has_its_flag = not self.flags or options.has(self.flags)
            if has_its_flag and not options.has(self.unless) and self.when(Invocation(command, options, places)):
                return True
        return False

    def _readings(self, command: Command) -> Iterable[Options]:
        """The command's options, for each way to read it as one of the subcommands."""
        args = command.args
        # Git's global options are gone by the time its plain form is judged.
        tails = subcommands(args) if self.subcommands and command.name != "git" else [args]
        for words in map(str.split, self.subcommands.split("|")):
            for tail in tails:
                rest = list(tail[len(words) :])
                only_asks = rest in (["--help"], ["--version"])
                if list(tail[: len(words)]) == words and not only_asks:
                    before = parse_options(args[: len(args) - len(tail)])
                    after = parse_options(rest, self.valued)
                    yield Options([*before.flags, *after.flags], after.operands)


def by_program(rules: Iterable[Rule]) -> dict[str, list[Rule]]:
    found: dict[str, list[Rule]] = {}
    for rule in rules:
        for program in rule.programs.split():
            found.setdefault(program, []).append(rule)
    return found
