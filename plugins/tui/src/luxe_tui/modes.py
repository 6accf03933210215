"""Switching the mode: from a menu, or to planning and back with one key."""

from __future__ import annotations

from typing import TYPE_CHECKING

from luxe_core import App, Mode

from .conversation import Typed
from .menu import Item

if TYPE_CHECKING:
    from .app import LuxeApp


async def pick_mode(ui: LuxeApp) -> None:
    session, modes = ui.conversation.session, ui.luxe.modes
    items = [Item(mode.name, mode.summary) for mode in modes.values()]
    if not (name := await ui.choose("Mode", items, session.mode.name)):
        return
    if modes[name].guarded or name not in ui.luxe.slash_commands:
        session.set_mode(name)
    else:
        await ui.conversation.send(Typed.command(name))  # which asks for consent


class PlanningToggle:
    """Knows where shift+tab leads: to the planning mode, or from there back to the mode that was left."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._way_back = ""  # empty for the default mode

    def notice(self, mode: Mode) -> None:
        """The session is in this mode. A key never leads back to one without guards."""
        if not mode.read_only:
            self._way_back = mode.name if mode.guarded else ""

    def mode_after(self, current: Mode) -> str | None:
        """None if there is no mode to plan in. That is the loosest of those that only read."""
        loosest_first = reversed(self._app.modes.values())
        planning = next((mode.name for mode in loosest_first if mode.guarded and mode.read_only), None)
        if planning != current.name:
            return planning
        return self._way_back or self._app.default_mode.name
