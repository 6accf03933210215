"""The replacements that one call of `edit` asks for."""

from collections.abc import Sequence
from typing import ClassVar

from attrs import evolve

from luxe_core import ToolError, frozen


@frozen
class Edit:
    """One replacement of text in a file."""

    refuses_other_keys: ClassVar[bool] = True  # such as a path of its own, which must not be passed over

    old_string: str
    new_string: str
    replace_all: bool = False


def requested_edits(old: str | None, new: str | None, replace_all: bool, edits: Sequence[Edit]) -> list[Edit]:
    """The call's own pair of strings, if it has one, and then its `edits`."""
    listed = [evolve(edit, replace_all=True) if replace_all else edit for edit in edits]
    if listed and not old and not new:  # some models fill every argument that they do not use with ""
        return listed
    if old is None:
        raise ToolError(
            "old_string is required: the text to replace, copied from the file. To set a file's whole text, use write."
        )
    if new is None:
        raise ToolError('new_string is required: the text to put in place of old_string, or "" to delete it.')
    own = Edit(old, new, replace_all)
    return listed if own in listed else [own, *listed]
