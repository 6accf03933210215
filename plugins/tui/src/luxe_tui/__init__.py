"""The terminal app, which `luxe` opens when it is given no command."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, ClassVar, Literal

from luxe_core import App, Frontend, Question, RunScreen, Settings, frozen, hookimpl, hookspec, setting

if TYPE_CHECKING:
    from textual.widget import Widget


@frozen
class AppSettings:
    block: ClassVar[str] = "app"

    theme: Literal["auto", "dark", "light"] = setting("auto", "The colours; auto asks the terminal.", free=True)
    mouse: bool = setting(True, "Take the mouse, for clicks and the wheel.", free=True)
    notify: bool = setting(True, "Ring when Luxe needs an answer or ends a long turn.", free=True)
    title: bool = setting(True, "Set the terminal's title.", free=True)


@hookimpl
def luxe_settings() -> Iterator[type[Settings]]:
    yield AppSettings


@hookspec
def luxe_question_widget(question: Question, answer: Callable[[tuple[str, ...]], None]) -> "Widget | None":
    """A widget that shows a question or an approval, and calls `answer` with the labels or the user's own words.

    Called for each question. The first widget is used; with none, the app shows numbered choices. The app frames
    the widget, gives the focus to it or to a child, and handles `esc`. `$accent` is the mode's colour.
    If `question.consent` is set, answer only on enter or a click, and never with an option while text is typed.
    Implement it with `@hookimpl(optionalhook=True)`, so that your plugin loads without the app.
    """


@hookimpl
def luxe_hookspecs() -> Iterator[Callable[..., object]]:
    yield luxe_question_widget


async def _run(app: App, prompt: str) -> int:
    from .launch import launch

    return await launch(app, prompt)


@hookimpl
def luxe_frontends() -> Iterator[Frontend]:
    yield Frontend("tui", _run)


@hookimpl
def luxe_services(app: App, kind: type) -> Iterator[object]:
    if kind is RunScreen:
        from .night import AppScreen

        yield app.shared(AppScreen)
