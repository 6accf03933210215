"""Commands that delete files. Told to remove a line, a small model may remove the file that holds it."""

import re

from luxe_core import ToolCall, Verdict

from .trail import Trail

_REMOVAL = r"(?<![\w.-])(rm|unlink|shred)\s|\s-delete\b"


def verdict_on_removal(call: ToolCall, trail: Trail) -> Verdict | None:
    """The question for the user, if a call deletes files. With nobody there, only a deletion that was ordered runs."""
    if trail.kind_of(call) != "execute" or not re.search(_REMOVAL, str(call.arguments.get("command"))):
        return None
    is_expected = trail.need in ("delete", "move") or bool(trail.endings)  # a plan may call for anything
    return Verdict("ask", "a small model wants to delete whole files", needs_yes=not is_expected)
