"""Where what the user sends goes: to a command of the app's, to a plugin's, to the shell or to the agent."""

from __future__ import annotations

from typing import TYPE_CHECKING

from luxe_core import LuxeError, suggest

from .composing.excerpts import excerpts_in
from .conversation import Typed
from .images import images_in
from .slash import app_commands, every_command, parse_command, plugin_commands

if TYPE_CHECKING:
    from .app import LuxeApp

# What Claude Code and Codex call some of these commands.
_FROM_OTHER_AGENTS = {
    "approvals": "permissions",
    "bashes": "jobs",
    "effort": "thinking",
    "output-style": "style",
    "ps": "jobs",
    "tasks": "jobs",
    "usage": "cost",
}


class Router:
    """Sends each text on its way. One that cannot go returns to the composer."""

    def __init__(self, ui: LuxeApp) -> None:
        self._ui = ui
        self._taken_for_typo = ""  # the last text that was refused as a mistyped command

    async def route(self, text: str, *, later: bool = False) -> None:
        """With `later`, it waits for the end of the turn, unless it is a command of the app's own."""
        ui, conversation = self._ui, self._ui.conversation
        name, argument = parse_command(text)
        if apps_own := app_commands(ui.luxe).get(name):
            if (yours := ui.luxe.slash_commands.get(name)) and yours.spare_name:
                ui.luxe.warn(f"/{name} is taken, so your own command of that name is /{yours.spare_name}.")
            await apps_own.run(ui, argument)
            return
        if plugins_own := plugin_commands(ui.luxe).get(name):
            await conversation.send(Typed.command(plugins_own.name, argument), later=later)
            return
        if text.startswith("!"):
            await conversation.send(Typed(text))
            return
        try:
            if name:
                self._refuse_if_mistyped(text, name, argument)
            pastes = ui.composer.pastes
            images = pastes.images_in(text) + images_in(ui.luxe, text)
            # A folded paste is someone else's text, and cannot ask for a file's lines.
            excerpts = excerpts_in(conversation.session, pastes.fold(text))
            typed = Typed(text, images, excerpts=excerpts, own_words=pastes.own_words(text))
        except (LuxeError, OSError):
            ui.give_back(text)
            raise
        if await self._has_model_for(text):
            await conversation.send(typed, later=later)
            if not later:
                ui.person.sent_a_message()

    def _refuse_if_mistyped(self, text: str, name: str, argument: str) -> None:
        """`/hlep` and `/modle x` are slips, while `/api returns 500` is a message. So is anything sent twice."""
        commands = every_command(self._ui.luxe)
        nearest = suggest(name, commands)
        is_sentence = argument and not nearest
        if (ours := _FROM_OTHER_AGENTS.get(name)) in commands:
            nearest = f" Here that is /{ours}."
        if is_sentence or text == self._taken_for_typo:
            return
        self._taken_for_typo = text
        raise LuxeError(f"There is no /{name}.{nearest} /help lists them all, and enter again sends this as a message.")

    async def _has_model_for(self, text: str) -> bool:
        """With no model chosen, the user picks one, while the message waits in the composer."""
        ui = self._ui
        if ui.conversation.session.selection.name:
            return True
        from .models import pick_model

        ui.give_back(text)
        if not await pick_model(ui):
            return False
        ui.composer.put(ui.composer.whole_text.removeprefix(text).lstrip("\n"))
        return True
