"""The little of the working copies that every launch needs. The rest is in `copies`, and is imported on first use."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from attrs import frozen, validators

from luxe_core import App, setting


@frozen
class CopySettings:
    block: ClassVar[str] = "loop"

    setup: tuple[tuple[str, ...], ...] = setting(
        (),
        "Commands that finish a working copy, each a program and its arguments.",
        validator=validators.deep_iterable(validators.min_len(1)),
    )
    setup_timeout_secs: float = setting(
        1800.0, "The longest that one command of loop.setup may take.", validator=validators.gt(0)
    )


class Redirection:
    """How one workspace's commands are kept away from the original. In an ordinary checkout it changes nothing."""

    def __init__(self, app: App) -> None:
        self.repoint: Callable[[str], str] = lambda text: text
        self.variables: Callable[[Mapping[str, str]], Mapping[str, str]] = lambda env: {}
