"""The terminal app, which `luxe` opens when it is given no command."""

from collections.abc import Callable, Iterator
from typing import ClassVar, Literal

from attrs import frozen

from luxe_core import App, Frontend, Settings, hookimpl, setting

from .hooks import luxe_question_widget


@frozen
class AppSettings:
    block: ClassVar[str] = "app"

    theme: Literal["auto", "dark", "light"] = setting("auto", "The colours; auto asks the terminal.", free=True)
    mouse: bool = setting(True, "Take the mouse, for clicks and the wheel.", free=True)
    notify: bool = setting(True, "Ring when Luxe needs an answer or ends a long turn.", free=True)


@hookimpl
def luxe_settings() -> Iterator[type[Settings]]:
    yield AppSettings


@hookimpl
def luxe_hookspecs() -> Iterator[Callable[..., object]]:
    yield luxe_question_widget


async def _run(app: App, prompt: str) -> int:
    from .launch import launch

    return await launch(app, prompt)


@hookimpl
def luxe_frontends() -> Iterator[Frontend]:
    yield Frontend("tui", _run)
