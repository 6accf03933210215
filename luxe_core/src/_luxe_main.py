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
        from luxe_core.cli.main import main as run

        run()
    except KeyboardInterrupt:  # while the imports run, nothing else is there to catch it
        sys.exit(130)
