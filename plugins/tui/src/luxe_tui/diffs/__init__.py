"""The diff viewer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from luxe_core import SessionChanges, in_thread

from ..conversation import Typed
from ..feature import Feature, stand_in_for

if TYPE_CHECKING:
    from ..app import LuxeApp


async def show_diff(ui: LuxeApp, title: str, diff: str) -> None:
    """Show a unified diff, file by file, until the user leaves it."""
    from .files import split_by_file
    from .page import DiffPage

    files = await in_thread(lambda: split_by_file(diff))
    await ui.visit(DiffPage(ui.palette.console, title, files))


async def _diff(ui: LuxeApp, argument: str) -> None:
    if not (changes := ui.luxe.service(SessionChanges)):  # so /diff is some other plugin's
        await ui.conversation.send(Typed.command("diff", argument))
        return
    diff = await changes.diff(ui.conversation.session, renames=True)
    if diff:
        await show_diff(ui, "This session's changes", diff)
    else:
        ui.conversation.tell("This session has changed no files.")


FEATURE = Feature({"diff": stand_in_for("diff", "Show what this session has changed", _diff)})
