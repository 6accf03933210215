"""The setting for notifications, which every launch checks. `notify` sends them."""

from typing import ClassVar
from urllib.parse import urlsplit

from attrs import frozen

from luxe_core import setting

Target = str | tuple[str, ...]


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


@frozen
class NotifySettings:
    block: ClassVar[str] = "loop"

    notify: tuple[Target, ...] = setting(
        (),
        "Whom to tell when a run parks a phase, pauses, fails or finishes: URLs, or programs with their arguments.",
        merge=lambda user, project: tuple(dict.fromkeys(user + project)),
        validator=_check_targets,
    )

    @property
    def urls(self) -> list[str]:
        return [target for target in self.notify if isinstance(target, str)]
