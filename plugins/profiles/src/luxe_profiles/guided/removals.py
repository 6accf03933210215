"""Commands that delete files. Told to remove a line, a small model may remove the file that holds it."""

import re

from luxe_core import ToolCall, Verdict

from .needs import ordered_deletions
from .trail import Trail

_REMOVAL = r"(?<![\w.-])(rm|unlink|shred)\s|\s-delete\b"
_WORD_FOR_FILES = r"(?i)files?|folders?|director(y|ies)"
_QUESTION = "a small model wants to delete whole files"


def verdict_on_removal(call: ToolCall, trail: Trail) -> Verdict | None:
    """The question for the user, if a call deletes files. With nobody there, only a deletion that was ordered runs."""
    command = str(call.arguments.get("command"))
    if trail.kind_of(call) != "execute" or not re.search(_REMOVAL, command):
        return None
    if trail.endings or _was_ordered(command, trail):  # a plan may call for anything
        return Verdict("ask", _QUESTION)
    return Verdict("ask", f"{_QUESTION}, which the message does not plainly order", needs_yes=True)


def _was_ordered(command: str, trail: Trail) -> bool:
    """The model's own reading is not enough: it takes "a.py has something odd, remove it" for an order to delete."""
    if trail.stated_need and trail.need not in ("delete", "move"):
        return False
    ordered = ordered_deletions(trail.prompt)
    return any(re.fullmatch(_WORD_FOR_FILES, what) or what.removesuffix("/") in command for what in ordered)
