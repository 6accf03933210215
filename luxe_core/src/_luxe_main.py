"""The `luxe` script. It stands outside the package so that it runs before any import does."""

import gc
import os
import sys


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":
        # Prompts, paths and commands may hold any character, and Python settles their encoding as it starts.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    gc.disable()  # imports make many objects and no garbage; commands turn the collector on again
    try:
        import signal

        # Until a command begins there is nothing to tidy up, and an exception would only make noise where it landed.
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, lambda *_: os._exit(130))
        from luxe_core.cli.main import main as run

        run()
    except KeyboardInterrupt:
        sys.exit(130)
