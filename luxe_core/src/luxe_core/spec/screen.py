"""What a plugin puts on the app's screen. All of it is plain text, so a plugin needs no widget library."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..basics.data import Tagged
from ..basics.values import frozen

if TYPE_CHECKING:
    from ..agent.session import Session

Tone = Literal["plain", "good", "warning", "bad"]


class DockPanel(NamedTuple):
    """A titled section of the dock. `lines` is asked again after the session's events; with none, it is hidden."""

    name: str
    title: str
    lines: Callable[[Session], Sequence[str]]


class StatusItem(NamedTuple):
    """A few words in the status line. `text` is asked again after the session's events; None hides them."""

    name: str
    text: Callable[[Session], str | None]


class KeyBinding(NamedTuple):
    """A key of the app, named like `f6` or `alt+k`. What `run` returns is shown."""

    name: str
    help: str
    run: Callable[[Session], Awaitable[str | None]]


@frozen
class Card(Tagged):
    """An event that puts a titled block in the conversation, for the user alone."""

    title: str
    text: str = ""
    tone: Tone = "plain"
