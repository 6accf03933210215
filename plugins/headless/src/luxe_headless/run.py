"""Running one turn with nobody there."""

import os
import re

from luxe_core import App, ConfigError, Event, Session, TurnEnded, suggest

from .piped import read_piped_input
from .printers import JsonPrinter, TextPrinter, print_aside


async def run_once(app: App, typed: str) -> int:
    """Run a turn on the `typed` prompt and any piped input, print it, and return the exit code."""
    _refuse_unknown_command(app, typed)
    session = await app.open_session(resume=app.options.resume)
    piped = await read_piped_input(app, required=not typed.strip() or bool(app.flags.get("wait_for_input")))
    prompt = "\n\n".join(part for part in (typed, piped) if part.strip())
    if not prompt:
        raise ConfigError('There is nothing to do. Pass -p "TEXT", or pipe a prompt in.')
    _warn_if_resumed_read_only(app, session)

    # A signal keeps the turn from returning its end, so the last one that it emitted is kept.
    end = TurnEnded("cancelled", "", "Stopped.", 130)

    def keep_end(event: Event) -> None:
        nonlocal end
        if isinstance(event, TurnEnded):
            end = event

    printer = JsonPrinter(session) if app.options.format == "json" else TextPrinter(session)
    session.subscribe(keep_end)
    session.subscribe(printer.print_event)
    try:
        # Only what the user typed may be a slash command. Piped text is data.
        if typed.strip():
            end = await session.submit(prompt, typed=typed if piped.strip() else "")
        else:
            end = await session.send(prompt)
    finally:
        if end.detail:
            print_aside(f"luxe: {end.detail}")
        printer.print_result(end)
    return end.exit_code


def _refuse_unknown_command(app: App, typed: str) -> None:
    """Sent to the model, `/rewind 2` would seem to have worked. `/api returns 500` is a prompt."""
    command = re.fullmatch(r"/([\w-]+)( +\S+)?", typed.strip())
    if not command:
        return
    name = command[1]
    is_in_parts = "__" in name  # as /server:prompt is too. A plugin may look such a name up when it is sent
    if not is_in_parts and name.lower() not in app.slash_commands and not os.path.exists(f"/{name}"):
        raise ConfigError(
            f"There is no /{name} outside the app.{suggest(name, app.slash_commands)} "
            "To send this to the model, put a word in front of it."
        )


def _warn_if_resumed_read_only(app: App, session: Session) -> None:
    if app.options.resume and session.mode.read_only and not app.options.mode:
        advice = f"To have it change files, add --mode {app.default_mode.name}."
        app.warn(f"This session is still in {session.mode.name} mode. {advice}")
