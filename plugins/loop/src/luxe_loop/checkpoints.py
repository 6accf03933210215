"""The services that the loop needs from the checkpoints plugin."""

from luxe_core import App, ConfigError
from luxe_core.checks import Authorship, Snapshots

_NEEDS_CHECKPOINTS = "The loop needs the checkpoints plugin, to see what each phase changed."


def snapshots_of(app: App) -> Snapshots:
    if not (found := app.service(Snapshots)):
        raise ConfigError(_NEEDS_CHECKPOINTS)
    return found


def authorship_of(app: App) -> Authorship:
    if not (found := app.service(Authorship)):
        raise ConfigError(_NEEDS_CHECKPOINTS)
    return found
