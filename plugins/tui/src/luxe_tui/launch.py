"""From the command line to the app's first frame, and back."""

import asyncio
import gc
import os
import sys

from luxe_core import App, ConfigError, SessionStore, offer_trust, one_line

from .terminal import EarlyScreen


async def launch(app: App, prompt: str) -> int:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise ConfigError('The app needs a terminal. In a script, run `luxe --headless -p "TEXT"`.')
    offer_trust(app)
    for stale in ("COLUMNS", "LINES"):  # Textual would believe these over the terminal itself
        os.environ.pop(stale, None)
    # A resumed session's mode is not known until it has been read.
    early = EarlyScreen("…" if app.options.resume else one_line(app.mode().name))
    try:
        gc.disable()  # until the first frame: what start-up makes is here to stay
        from .app import LuxeApp  # the terminal answers in the meantime

        ui = LuxeApp(app, early.hear(), prompt)
        await ui.open()
    except BaseException:
        early.give_back()
        raise
    await ui.run_async()
    if ui.crash:
        raise ui.crash
    session = ui.conversation.session
    if session.history.messages and app.service(SessionStore) is not None:
        print(f"To go on: luxe --resume {session.id}", file=sys.stderr)
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError  # a signal: Textual takes it for an ordinary end
    return 0
