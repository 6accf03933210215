"""`luxe loop`: work through a phased plan alone, and accept each phase only on evidence."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import click
from attrs import frozen, validators

from luxe_core import App, Settings, WorkingCopies, hookimpl, setting

from .copy_settings import CopySettings, Redirection
from .notify_settings import NotifySettings


@frozen
class GateSettings:
    block: ClassVar[str] = "gate"

    use: tuple[str, ...] = setting(
        ("commands", "integrity"),
        "The gates that check each phase, in order.",
        tighten=lambda user, project: tuple(dict.fromkeys(user + project)),
    )
    review: bool | None = setting(
        None,
        "True has every phase reviewed, and false none. Unset, only doubts are, unless reviewer.model is set.",
        tighten=lambda user, project: project or user,
    )
    known_failures: tuple[str, ...] = setting((), "Globs of the tests that may stay red if they were red already.")
    max_secs: float = setting(14_400.0, "The longest that any one gate may take.", validator=validators.gt(0))


@hookimpl
def luxe_settings() -> Iterator[type[Settings]]:
    yield GateSettings
    yield CopySettings
    yield NotifySettings


@hookimpl
def luxe_services(app: App, kind: type) -> Iterator[object]:
    if kind is WorkingCopies:
        from .copies import Copies

        yield app.shared(Copies)


@hookimpl
def luxe_start(app: App) -> None:
    app.secrets.add(*app.settings(NotifySettings).urls)  # a webhook's address is its password


@hookimpl
def luxe_environment(app: App, env: Mapping[str, str]) -> Mapping[str, str]:
    return app.shared(Redirection).variables(env)


@hookimpl
def luxe_commands() -> Iterator[click.Command]:
    from .cli import loop

    yield loop
