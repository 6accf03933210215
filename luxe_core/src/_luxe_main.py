"""The `luxe` script. It stands outside the package so that it runs before any import does."""

import gc


def main() -> None:
    gc.disable()  # imports make many objects and no garbage; commands turn the collector on again
    from luxe_core.cli.main import main as run

    run()
