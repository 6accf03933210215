"""The `commands` gate: a phase passes when each of `gate.commands` exits 0."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

from attrs import Factory

from luxe_core import frozen, hookimpl, positive, setting

if TYPE_CHECKING:
    from luxe_core.checks import Gate


@frozen
class Command:
    """One of `gate.commands`, in its long form."""

    argv: tuple[str, ...]
    cwd: str = "."  # relative to the workspace
    env: dict[str, str] = Factory(dict)  # adds to the environment
    junit: str = ""  # a glob of the JUnit XML files that it writes, relative to `cwd`


def _each_names_a_program(_: object, __: object, commands: tuple[tuple[str, ...] | Command, ...]) -> None:
    if not all(each.argv if isinstance(each, Command) else each for each in commands):
        raise ValueError('a command is empty. Give a program and its arguments, as in ["pytest", "-q"]')


@frozen
class CommandSettings:
    block: ClassVar[str] = "gate"

    commands: tuple[tuple[str, ...] | Command, ...] = setting(
        (),
        "What must exit 0 for a phase to pass: argument lists, run without a shell.",
        validator=_each_names_a_program,
    )
    timeout_secs: float = setting(600.0, "How long each command may take.", tighten=min, validator=positive)


@hookimpl
def luxe_settings() -> Iterator[type[CommandSettings]]:
    yield CommandSettings


@hookimpl
def luxe_gates() -> Iterator[Gate]:
    from .gate import GATE

    yield GATE
