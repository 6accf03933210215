"""`luxe loop`: work through a phased plan alone, and accept each phase only on evidence."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import click

from luxe_core import (
    App,
    OwnFile,
    PlanRunner,
    Runs,
    Settings,
    WorkingCopies,
    frozen,
    hookimpl,
    hookspec,
    positive,
    setting,
)

from .settings import LoopSettings, Redirection

if TYPE_CHECKING:
    from .records.events import LoopEvent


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
    max_secs: float = setting(14_400.0, "The longest that any one gate may take.", validator=positive)


@hookspec
def luxe_loop_event(app: App, event: "LoopEvent") -> None:
    """Observe each event of a run. Keep it quick."""


@hookimpl
def luxe_hookspecs() -> Iterator[Callable[..., Any]]:
    yield luxe_loop_event


@hookimpl
def luxe_own_files() -> Iterator[OwnFile]:
    yield OwnFile(".luxe/loop", "records")


@hookimpl
def luxe_settings() -> Iterator[type[Settings]]:
    yield GateSettings
    yield LoopSettings


@hookimpl
def luxe_services(app: App, kind: type) -> Iterator[object]:
    if kind is WorkingCopies:
        from .copies import Copies

        yield app.shared(Copies)
    if kind is Runs:
        from .frontend import LoopRuns

        yield LoopRuns(app)
    if kind is PlanRunner:
        from .plan_runner import LoopRunner

        yield LoopRunner(app)


@hookimpl
def luxe_start(app: App) -> None:
    app.secrets.add(*app.settings(LoopSettings).notify_urls)  # a webhook's address is its password


@hookimpl
def luxe_environment(app: App, env: Mapping[str, str]) -> Mapping[str, str]:
    return app.shared(Redirection).variables(env)


@hookimpl
def luxe_commands() -> Iterator[click.Command]:
    from .commands.cli import loop

    yield loop
