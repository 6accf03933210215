"""The app's dealings with its terminal: start-up, the mouse, the bell, the clipboard and the editor."""

import asyncio
import gc
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from textual import events
from textual.app import App

from luxe_core import in_thread, one_line

from . import AppSettings, desktop
from .driver import SET_TITLE, Driver, Parser
from .terminal import Heard

T = TypeVar("T")

_MOUSE_MODES = "\x1b[?1000{0}\x1b[?1003{0}\x1b[?1015{0}\x1b[?1006{0}"


class Host(App[None]):
    """Textual's application, fitted to the terminal that `EarlyScreen` has already taken."""

    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False

    def __init__(self, settings: AppSettings, heard: Heard) -> None:
        super().__init__(Driver, ansi_color=True)
        self._settings, self._heard = settings, heard
        self.crash: Exception | None = None  # the error that ended the app
        self.has_mouse = settings.mouse
        self.last_key = 0.0  # on the monotonic clock
        self.is_editing = False  # the user's editor has the terminal
        self._window_title = ""

    def on_load(self) -> None:
        # Textual starts tasks eagerly from Python 3.12 on, which the core and other plugins do not expect.
        asyncio.get_running_loop().set_task_factory(None)
        for key in Parser().feed(self._heard.typed) if self._heard.typed else ():
            self.post_message(key)

    def on_mount(self) -> None:
        if isinstance(self._driver, Driver):  # it found the echo already off
            self._driver.attrs_before = self._heard.settings
        self.take_mouse(self.has_mouse)
        self.app_resume_signal.subscribe(self, lambda _: self._resume())

    @property
    def has_left_the_screen(self) -> bool:
        """False if it was interrupted before it could take over from `EarlyScreen`."""
        return isinstance(self._driver, Driver) and self._driver.has_stopped

    def _resume(self) -> None:
        """The terminal is ours again, after ctrl+z or an editor, and its screen is empty."""
        self.last_key = time.monotonic()
        self.take_mouse(self.has_mouse)
        self._write_title()
        self.screen.refresh(layout=True)

    def on_ready(self) -> None:
        if not gc.isenabled():
            gc.freeze()
            gc.enable()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste):
            self.last_key = time.monotonic()
        await super().on_event(event)

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print every local variable, keys included."""
        self.crash = self.crash or error
        self.exit()

    def write_raw(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)

    def alert(self, text: str) -> None:
        """A desktop notification where the terminal has them, and the bell."""
        if self._settings.notify:
            self.write_raw(f"\x1b]9;Luxe: {one_line(text)}\x1b\\\a")

    def set_window_title(self, text: str) -> None:
        if (title := one_line(text, 80)) != self._window_title:
            self._window_title = title
            if not self.is_editing:
                self._write_title()

    def _write_title(self) -> None:
        if self._settings.title:
            self.write_raw(f"{SET_TITLE}{self._window_title}\a")

    def take_mouse(self, wanted: bool) -> None:
        self.has_mouse = wanted
        self.write_raw(_MOUSE_MODES.format("h" if wanted else "l"))

    async def set_clipboard(self, text: str) -> None:
        text = text.encode(errors="replace").decode()  # without lone surrogates
        self.copy_to_clipboard(text)
        await in_thread(lambda: desktop.copy(text))

    async def in_editor(self, text: str) -> str:
        return await self._lend_the_terminal(lambda: desktop.edit(text))

    async def edit_file(self, path: Path) -> None:
        await self._lend_the_terminal(lambda: desktop.edit_file(path))

    async def _lend_the_terminal(self, edit: Callable[[], T]) -> T:
        # The agent works on meanwhile, so nothing may draw. `suspend` must not be left by an exception.
        self.is_editing = True
        with self.batch_update(), self.suspend():
            edited = in_thread(edit)
            await asyncio.wait([edited])
        self.is_editing = False
        self.refresh(layout=True)
        return edited.result()
