"""From the command line to the app's first frame, and back."""

import asyncio
import gc
import os
import sys

from luxe_core import App, ConfigError, offer_trust, one_line

from .terminal import EarlyScreen


async def launch(app: App, prompt: str) -> int:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise ConfigError('The app needs a terminal. In a script, run `luxe --headless -p "TEXT"`.')
    offer_trust(app)
    if sys.stderr.encoding != "utf-8":
        from .stand_ins import use_stand_ins

        use_stand_ins()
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
    try:
        await ui.run_async()
    finally:
        if ui.has_left_the_screen:
            early.restore_settings()  # Textual, stopped before it has mounted, leaves the echo off as it found it
        else:
            early.give_back()
    if ui.crash:
        raise ui.crash
    from .farewell import farewell

    conversation = ui.conversation
    was_signalled = (task := asyncio.current_task()) and task.cancelling()
    if conversation.started and not was_signalled:
        await conversation.recount_files()  # a turn may have been cut short
    if words := farewell(conversation.session, conversation.feed.files, conversation.running_jobs):
        print(words, file=sys.stderr)
    if was_signalled:
        raise asyncio.CancelledError  # Textual takes a signal for an ordinary end
    return 0
