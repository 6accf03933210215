"""The `debug` block."""

from typing import ClassVar

from attrs import Factory

from luxe_core import Json, frozen, positive, setting


@frozen
class DebugSettings:
    """The `debug` block of config.json."""

    block: ClassVar[str] = "debug"

    adapters: dict[str, Json] = setting(
        Factory(dict),
        'By a pattern for the program, such as "*.rb": the adapter\'s "command", and more "launch" arguments.',
        merge=lambda user, project: user | project,
    )
    wait_secs: float = setting(20.0, "How long a call waits for the program to stop.", free=True, validator=positive)
