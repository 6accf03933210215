"""The states that the shell may be in as a script goes on: its folder and its variables."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Self

from attrs import evolve, field, frozen

from luxe_guard.shell.marks import STORED, derived

_MAX_SCOPES = 8


@frozen
class Scope:
    """One state that the shell may be in. Every variable is an array, and `@` holds the positional parameters."""

    cwd: str
    variables: Mapping[str, tuple[str, ...]] = field(factory=dict)
    exported: frozenset[str] = frozenset()
    sourced: bool = False  # a file that was not followed may have set variables

    def get(self, name: str) -> tuple[str, ...]:
        if name in self.variables:
            return self.variables[name]
        if name == "PWD":
            return (self.cwd,)
        if name in os.environ:
            return (os.environ[name],)
        return (STORED,) if self.sourced else ()

    def set(self, name: str, *values: str) -> Self:
        return evolve(self, variables={**self.variables, name: values})

    @property
    def arguments(self) -> tuple[str, ...]:
        """`$1`, `$2` and so on."""
        return self.variables.get("@", ())

    def with_arguments(self, *arguments: str) -> Self:
        return self.set("@", *arguments)

    def export(self, env: Mapping[str, str]) -> Self:
        values = {name: (value,) for name, value in env.items()}
        return evolve(self, variables={**self.variables, **values}, exported=self.exported | {*env})

    def environment(self) -> dict[str, str]:
        """The variables that the script has set and that programs get."""
        return {
            name: " ".join(values)
            for name, values in self.variables.items()
            if name in self.exported or name in os.environ
        }


@frozen
class Ends:
    """The states that a statement may leave behind, by its exit status."""

    ok: Sequence[Scope] = ()
    failed: Sequence[Scope] = ()

    @classmethod
    def either(cls, *scopes: Scope) -> Self:
        """For a statement that may succeed or fail."""
        return cls(scopes, scopes)

    @classmethod
    def join(cls, branches: Sequence["Ends"]) -> Self:
        """For a statement that may end as any of its branches does."""
        ok = distinct(scope for branch in branches for scope in branch.ok)
        return cls(ok, distinct(scope for branch in branches for scope in branch.failed))

    @property
    def all(self) -> list[Scope]:
        return [*self.ok, *self.failed]


def distinct(scopes: Iterable[Scope]) -> list[Scope]:
    """The scopes without repeats. Past a few, there is one for each folder, and variables that differ are unknown."""
    found: list[Scope] = []
    for scope in scopes:
        if scope not in found:
            found.append(scope)
    if len(found) <= _MAX_SCOPES:
        return found
    common = found[0]
    for name in {name for scope in found for name in scope.variables}:
        values = {scope.get(name) for scope in found}
        if len(values) > 1:
            common = common.set(name, derived(*chain(*values)))
    return [evolve(common, cwd=cwd) for cwd in dict.fromkeys(scope.cwd for scope in found)]
