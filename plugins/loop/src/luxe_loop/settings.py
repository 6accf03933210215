"""The little of the loop that every launch needs. The rest is imported on first use."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlsplit

from luxe_core import App, frozen, positive, setting

Target = str | tuple[str, ...]
DEFAULT_MAX_TURNS, DEFAULT_PAUSE_PERCENT = 50, 90


def _check_targets(_instance: object, _field: object, targets: tuple[Target, ...]) -> None:
    for position, target in enumerate(targets, 1):
        # The entry itself is not shown, as a webhook's address is a secret.
        if not target or (isinstance(target, str) and not _is_a_url(target)):
            raise ValueError(
                f'entry {position} must be a URL, or a program and its arguments in a list, as in [["logger"]]'
            )


def _is_a_url(text: str) -> bool:
    if text.lower().startswith(("http:", "https:")):
        return bool(urlsplit(text).hostname)
    return "://" in text.partition(" ")[0]


def _none_is_empty(_settings: object, _field: object, commands: tuple[tuple[str, ...], ...]) -> None:
    if not all(commands):
        raise ValueError("each command needs a program")


@frozen
class LoopSettings:
    block: ClassVar[str] = "loop"

    escalate: str | None = setting(None, "The model that tries a stuck phase once more, before it is parked.")
    max_rounds: int = setting(
        200, "The most rounds of tool calls in one of the loop's turns.", tighten=min, validator=positive
    )
    setup: tuple[tuple[str, ...], ...] = setting(
        (),
        "Commands that finish a working copy, each a program and its arguments.",
        validator=_none_is_empty,
    )
    setup_timeout_secs: float = setting(
        1800.0, "The longest that one command of loop.setup may take.", validator=positive
    )
    notify: tuple[Target, ...] = setting(
        (),
        "Whom to tell when a run parks a phase, pauses, fails or finishes: URLs, or programs with their arguments.",
        merge=lambda user, project: tuple(dict.fromkeys(user + project)),
        validator=_check_targets,
    )

    @property
    def notify_urls(self) -> list[str]:
        return [target for target in self.notify if isinstance(target, str)]


def unseen_mark(app: App) -> Path:
    """It exists from a run's start until a person has been shown its end."""
    return app.state_dir / "loop" / "unseen"


class Redirection:
    """How one workspace's commands are kept away from the original. In an ordinary checkout it changes nothing."""

    def __init__(self, app: App) -> None:
        self.repoint: Callable[[str], str] = lambda text: text
        self.variables: Callable[[Mapping[str, str]], Mapping[str, str]] = lambda env: {}
