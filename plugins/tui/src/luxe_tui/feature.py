"""How a part of the app that has a folder of its own joins it.

The folder's `__init__.py` holds `FEATURE`, and is listed in `features.py`. That file is imported before the first
frame, so its functions only import the rest of the folder, when they are called, and pass the call on.
"""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from luxe_core import App, Event

if TYPE_CHECKING:
    from .app import LuxeApp

DOUBLE_ESCAPE = "esc esc"
"""As the name of a key: esc twice, when there is nothing for it to stop or close."""


class Command(NamedTuple):
    """A slash command that needs the screen. `run` gets the text after its name, even in the middle of a turn."""

    help: str
    run: Callable[[LuxeApp, str], Coroutine[None, None, None]]
    choices: tuple[str, ...] = ()  # what its argument may be
    stands_in: bool = False  # it is the app's form of a plugin's command of this name, which is then not listed
    is_available: Callable[[App], bool] = lambda app: True


def stand_in_for(name: str, help: str, run: Callable[[LuxeApp, str], Coroutine[None, None, None]]) -> Command:
    """The app's form of a plugin's command, available only where a plugin, and not a command file, offers that."""

    def is_available(app: App) -> bool:  # unlike asking for a service, this loads nothing
        return name in app.slash_commands and not app.slash_commands[name].spare_name

    return Command(help, run, stands_in=True, is_available=is_available)


class Key(NamedTuple):
    """A key that acts while the conversation is on the screen and no question or menu has the keyboard."""

    help: str
    run: Callable[[LuxeApp], Coroutine[None, None, None]]


class Feature(NamedTuple):
    """What one folder adds. Each coroutine runs beside the app, and the conversation shows an error that it raises."""

    commands: Mapping[str, Command] = MappingProxyType({})
    keys: Mapping[str, Key] = MappingProxyType({})  # by Textual's name for the key
    on_open: Callable[[LuxeApp], Coroutine[None, None, None]] | None = None  # once, after the first frame
    on_event: Callable[[LuxeApp, Event], None] | None = None  # each of the session's events, but for streamed pieces
