"""The flags that the core and several plugins all read, with their types."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, cast

from ..basics.data import Json
from ..basics.errors import ConfigError
from ..basics.text import suggest
from ..spec.models import THINKING_LEVELS

if TYPE_CHECKING:
    import click

T = TypeVar("T")

# As `Options.resume`: the user wants to pick the session from a list.
PICK_SESSION = "?"


class _Flag(Generic[T]):
    """An attribute of `Options` whose value is kept in its flags. It takes one of `choices`, or one of `types`."""

    def __init__(self, *types: type, choices: Collection[str] = ()) -> None:
        self._types, self._choices = types or (str,), choices

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, options: "Options", owner: type) -> T | None:
        return cast(T | None, options._flags.get(self._name))

    def __set__(self, options: "Options", value: T | None) -> None:
        self.check(value)
        options._flags[self._name] = value

    def check(self, value: object) -> None:
        if self._choices:
            _check_choice(self._name, value, self._choices)
        elif value is not None and not isinstance(value, self._types):
            raise ConfigError(f"The flag {self._name} takes a {self._types[0].__name__}, not {value!r}.")


class Options:
    """A typed view of the shared flags in `App.flags`. Each is None unless it was given.

    A plugin whose own flag stands for one of these sets it in `luxe_start`.
    """

    model = _Flag[str]()
    thinking = _Flag[str](choices=THINKING_LEVELS)
    mode = _Flag[str]()
    on_ask = _Flag[Literal["allow", "deny"]](choices=("allow", "deny"))
    add_dir = _Flag[Sequence[str | Path]](list, tuple)
    trust_project = _Flag[bool](bool)
    resume = _Flag[str]()  # the id of the session that a frontend goes on with, or `PICK_SESSION`
    fork = _Flag[bool](bool)  # go on in a copy of the session that the user has yet to pick
    format = _Flag[Literal["text", "json"]](choices=("text", "json"))  # of what a command prints
    tool_servers = _Flag[Mapping[str, Json]](dict)  # by name: what a frontend's host, such as an editor, brings along

    def __init__(self, flags: dict[str, Any]) -> None:
        self._flags = flags


_SHARED: dict[str, _Flag[Any]] = {name: flag for name, flag in vars(Options).items() if isinstance(flag, _Flag)}


def check_shared_flags(flags: dict[str, Any]) -> list[str]:
    """Raise `ConfigError` for a wrong value of a shared flag. Returns the names of the other flags."""
    for name in flags.keys() & _SHARED.keys():
        _SHARED[name].check(flags[name])
    return [name for name in flags if name not in _SHARED]


def check_plugin_flags(flags: dict[str, Any], options: Iterable["click.Option"]) -> None:
    """Raise `ConfigError` for a flag that no plugin has, or a value that it does not take."""
    known = {option.name or "": option for option in options}
    for name, value in flags.items():
        if name not in known:
            raise ConfigError(f'There is no flag "{name}".{suggest(name, [*_SHARED, *known])}')
        if known[name].is_bool_flag and not isinstance(value, bool | None):
            raise ConfigError(f"The flag {name} takes a bool, not {value!r}.")
        if choices := getattr(known[name].type, "choices", ()):
            for one in value if known[name].multiple and value else [value]:
                _check_choice(name, one, choices)


def _check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value is not None and value not in choices:
        raise ConfigError(f"The flag {name} takes {' or '.join(map(repr, choices))}, not {value!r}.")
