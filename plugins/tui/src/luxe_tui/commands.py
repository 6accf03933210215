"""The slash commands that are about the app itself. Each may run in the middle of a turn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from luxe_core import THINKING_LEVELS, LuxeError

from .cards import ReplyCard, SheetCard, ToolCard
from .conversation import TRY_AGAIN
from .feature import Command, Feature, stand_in_for
from .keys import KEY_HELP
from .menu import Item

if TYPE_CHECKING:
    from .app import LuxeApp

_COPYABLE_CARDS = 50


async def _help(ui: LuxeApp, _: str) -> None:
    from .features import KEYS  # which lists this module
    from .slash import every_command

    commands = {f"/{name}": does for name, does in every_command(ui.luxe).items()}
    keys = KEY_HELP | {name: key.help for name, key in KEYS.items()}
    keys |= {key: str(binding.help) for key, binding in ui.extensions.keys.items()}
    ui.conversation.feed.add(SheetCard({"Commands": commands, "Keys": keys}))
    ui.transcript.reveal(-1)


async def _model(ui: LuxeApp, name: str) -> None:
    from .models import pick_model

    await pick_model(ui, name)


async def _thinking(ui: LuxeApp, level: str) -> None:
    session = ui.conversation.session
    known_levels = session.model.thinking_levels if session.selection.name else None
    levels = [Item(name) for name in known_levels or THINKING_LEVELS]
    chosen = level.lower() or await ui.choose("Thinking", levels, session.thinking)
    if chosen:
        ui.conversation.choose(thinking=chosen)


async def _new(ui: LuxeApp, _: str) -> None:
    ui.conversation.refuse_if_busy()
    await ui.conversation.open(mode=ui.conversation.lasting_mode)


async def _retry(ui: LuxeApp, _: str) -> None:
    if ui.conversation.busy:
        raise LuxeError("A turn is running.")
    await ui.conversation.send(TRY_AGAIN)


async def _copy(ui: LuxeApp, _: str) -> None:
    from .markdown import code_blocks

    cards = list(reversed(ui.conversation.feed.cards[-_COPYABLE_CARDS:]))
    reply = next((card.text for card in cards if isinstance(card, ReplyCard)), "")
    commands = [card.command for card in cards if isinstance(card, ToolCard) and card.command]
    sources = [
        ("Reply", reply),
        *(("Code", code) for code in code_blocks(reply)),
        *(("Command", command) for command in commands),
    ]
    if not (items := [Item(kind, text, text) for kind, text in dict.fromkeys(sources) if text]):
        raise LuxeError("There is nothing to copy yet.")
    text = items[0].chosen if len(items) == 1 else await ui.choose("Copy", items)
    if text:
        await ui.copy(text)


async def _mouse(ui: LuxeApp, _: str) -> None:
    ui.take_mouse(not ui.has_mouse)
    ui.status.flash("Luxe has the mouse." if ui.has_mouse else "The terminal has the mouse. /mouse takes it back.")


async def _jobs(ui: LuxeApp, argument: str) -> None:
    from .jobs import manage_jobs

    await manage_jobs(ui, argument)


async def _quit(ui: LuxeApp, _: str) -> None:
    ui.exit()


_COMMANDS = {
    "help": Command("List the commands and keys", _help),
    "model": Command("Switch to the model PROVIDER/ID, or pick one", _model),
    "thinking": Command("Set how hard the model thinks", _thinking, THINKING_LEVELS),
    "new": Command("Start a new session", _new),
    "clear": Command("Start a new session, as /new does", _new),
    "jobs": stand_in_for("jobs", "List the background commands, to see one's output or to stop it", _jobs),
    "retry": Command("Go on with a turn that failed or was stopped", _retry),
    "copy": Command("Copy the last reply, its code, or a command", _copy),
    "mouse": Command("Give the mouse to the terminal, or take it back", _mouse),
    "quit": Command("Leave Luxe", _quit),
    "exit": Command("Leave Luxe, as /quit does", _quit),
}
FEATURE = Feature(_COMMANDS)
