"""The smaller things that plugins contribute."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..basics.values import frozen

if TYPE_CHECKING:
    from ..agent.session import Session
    from ..host.app import App


@frozen
class Style:
    """A register to write in, chosen by `agent.communication`."""

    name: str
    instruction: str


@frozen
class SlashCommand:
    """A command that the user types as `/name`."""

    name: str
    help: str
    # Gets the text after the name, and returns what to show. It starts a turn with `session.follow_up`.
    run: Callable[[Session, str], Awaitable[str | None]]
    # It leaves history and files alone, so it may run in the middle of a turn.
    instant: bool = False
    # The name that it takes if another plugin has a command called `name`. Without one, that is an error.
    spare_name: str = ""
    # What its argument may be, each with a line of help, for frontends to complete.
    choices: Callable[[App], Mapping[str, str]] | None = None


@frozen
class Frontend:
    """A way to use Luxe when the command line names no subcommand."""

    name: str
    run: Callable[[App, str], Awaitable[int]]  # gets the command line's prompt, and returns the exit code
    flag: str | None = None  # the flag that chooses it; the default frontend has none


class OwnFile(NamedTuple):
    """A path in the workspace that is Luxe's and not the project's, relative and with forward slashes.

    `records` is a folder that Luxe writes, so it is no part of anybody's work. `settings` is a file that
    configures Luxe, so the agent may not change it.
    """

    path: str
    kind: Literal["records", "settings"]


class Finding(NamedTuple):
    """A line of `luxe doctor`, under the title `section`.

    Its `status` is `ok` for what works, `note` for a plain fact, `skip` for what is left out or not honoured, and
    `fail` for a fault, which makes the command exit with 1.
    """

    section: str
    text: str
    status: Literal["ok", "note", "skip", "fail"] = "ok"
