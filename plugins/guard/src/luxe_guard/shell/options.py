"""Splits a command's arguments the way getopt does."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from attrs import frozen

_T = TypeVar("_T")


@frozen
class Options:
    """A command's arguments, sorted. Its methods take flags as one string, such as "-f --force"."""

    flags: Sequence[tuple[str, str]]  # each with its value, or an empty one
    operands: Sequence[str]

    def has(self, names: str) -> bool:
        """Whether one of these flags is on. Long ones may be abbreviated."""
        wanted = names.split()
        return any(_spells(flag, wanted) and value != "false" for flag, value in self.flags)

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for flag, value in self.flags if flag in wanted]

    def first_value(self, names: str) -> str:
        return next(iter(self.values(names)), "")


def parse_options(args: Sequence[str], valued: str = "", *, mixed: bool = True) -> Options:
    """`valued` lists the flags that take a value. Unless `mixed`, an operand ends the flags."""
    takes_value = valued.split()
    flags: list[tuple[str, str]] = []
    operands: list[str] = []
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            operands += rest
        elif arg == "-" or not arg.startswith("-"):
            operands += [arg] if mixed else [arg, *rest]
        elif arg.startswith("--") or arg in takes_value:
            flags.append(_whole_flag(arg, rest, takes_value))
        else:
            flags += _letter_flags(arg, rest, takes_value)
    return Options(flags, operands)


def _whole_flag(arg: str, rest: Iterator[str], takes_value: list[str]) -> tuple[str, str]:
    """`--flag`, `--flag=value` or `--flag value`."""
    flag, equals, value = arg.partition("=")
    if flag not in takes_value:  # it may be abbreviated
        flag = next((name for name in takes_value if name.startswith(flag)), flag)
    if flag in takes_value and not equals:
        value = next(rest, "")
    return flag, value


def _letter_flags(arg: str, rest: Iterator[str], takes_value: list[str]) -> Iterator[tuple[str, str]]:
    """`-abc`. A letter that takes a value gets the rest of the word, or else the next word."""
    for position in range(1, len(arg)):
        flag = f"-{arg[position]}"
        if flag in takes_value:
            yield flag, arg[position + 1 :] or next(rest, "")
            return
        yield flag, ""


def subcommands(args: Sequence[str]) -> list[Sequence[str]]:
    """The tails of `args` that may start at the subcommand, not knowing which flags take values."""
    tails = []
    may_be_a_value = False
    for position, arg in enumerate(args):
        is_flag = arg.startswith(("-", "+"))
        if not is_flag:
            tails.append(args[position:])
            if not may_be_a_value:
                break
        may_be_a_value = is_flag and "=" not in arg
    return tails


def by_name(table: dict[str, _T]) -> dict[str, _T]:
    """Give each of a key's space-separated names its own entry."""
    return {name: value for names, value in table.items() for name in names.split()}


def _spells(flag: str, names: list[str]) -> bool:
    return flag in names or (flag.startswith("--") and any(name.startswith(flag) for name in names))
