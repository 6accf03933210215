"""The loop, on the screen. All that is known of a run comes through the core's `Runs` service."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from luxe_core import App, Runs, Session

from ..feature import Command, Feature, Key

if TYPE_CHECKING:
    from luxe_core.runs import RunView

    from ..app import LuxeApp
    from .following import Night

WATCHING = "watching_the_loop"  # in `App.flags`: the app was opened by `luxe loop watch`


class AppScreen:
    """The `RunScreen` service. `ui` is set while the app is open."""

    def __init__(self, app: App) -> None:
        self._app = app
        self.ui: LuxeApp | None = None
        self.night: Night | None = None  # made when the loop is first wanted

    async def watch(self) -> RunView | None:
        from ..launch import launch

        self._app.flags[WATCHING] = True
        await launch(self._app, "")
        night = self._app.shared(AppScreen).night  # not this object's, if trusting the project reloaded the application
        return night.run if night else None

    def offer(self, session: Session, plan: Path) -> bool:
        ui = self.ui
        if not ui or ui.conversation.session is not session or not _has_the_loop(self._app):
            return False
        ui.start(_night(ui).start(f"./{plan.relative_to(self._app.workspace)}"))
        return True


def _has_the_loop(app: App) -> bool:
    return app.service(Runs) is not None


def _night(ui: LuxeApp) -> Night:
    from .following import Night

    screen = ui.luxe.shared(AppScreen)
    screen.night = screen.night or Night(ui)
    return screen.night


async def _opened(ui: LuxeApp) -> None:
    ui.luxe.shared(AppScreen).ui = ui
    runs = ui.luxe.service(Runs)
    if ui.luxe.flags.get(WATCHING):
        await _night(ui).show()
    elif runs and runs.has_news:
        await _night(ui).bring_the_news()


async def _loop(ui: LuxeApp, argument: str) -> None:
    await _night(ui).command(argument)


async def _goal(ui: LuxeApp, text: str) -> None:
    await _night(ui).goal(text)


async def _show(ui: LuxeApp) -> None:
    await _night(ui).show()


FEATURE = Feature(
    {
        "loop": Command(
            "Run the plan phase by phase, or show its run. It takes a FILE and `luxe loop start`'s flags",
            _loop,
            ("report", "pause", "stop"),
            is_available=_has_the_loop,
        ),
        "goal": Command("Work on TEXT alone, as a loop, until the checks pass", _goal, is_available=_has_the_loop),
    },
    {"ctrl+l": Key("Show the loop, or go back to the conversation", _show)},
    on_open=_opened,
)
