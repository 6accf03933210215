"""A line that is typed into at its end only, such as a search or a menu's filter."""

import re

from rich.text import Text
from textual import events

from luxe_core import one_line

from .keys import typed_by
from .paint import end_of


def entry_line(text: str, hint: str, width: int) -> Text:
    """The text and its cursor, or the hint while there is no text."""
    return Text.assemble(("› ", "muted"), end_of(text, width - 4), (" ", "reverse"), ("" if text else hint, "muted"))


def after_typing(text: str, event: events.Key | events.Paste) -> str:
    """What the line holds after a key or a paste."""
    if isinstance(event, events.Paste):
        return text + one_line(event.text, 500)
    match event.key:
        case "backspace":
            return text[:-1]
        case "ctrl+w":
            return re.sub(r"\S*\s*$", "", text, count=1)
        case "ctrl+u":
            return ""
    return text + typed_by(event)
