import asyncio
import threading
import time
from contextlib import asynccontextmanager

import pytest
from textual import events

from luxe_core import App
from luxe_tui import asking
from luxe_tui.app import LuxeApp
from luxe_tui.terminal import Heard


class Seat:
    """Someone at the app: Textual's pilot, and the screen as text."""

    def __init__(self, ui, pilot):
        self.ui, self.pilot, self.written = ui, pilot, []
        self.titles = []
        ui.write_raw = lambda raw: (self.titles if raw.startswith("\x1b]2;") else self.written).append(raw)

    @property
    def session(self):
        return self.ui.conversation.session

    @property
    def draft(self):
        return self.ui.composer.text

    @property
    def strips(self):
        return self.ui.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.strips)

    def press(self, *keys):
        """In one burst, as a fast terminal delivers them."""
        for key in keys:
            self.ui.post_message(events.Key("space" if key == " " else key, key if len(key) == 1 else None))

    def send(self, text):
        self.press(*text, "enter")

    def paste(self, text):
        self.ui.post_message(events.Paste(text))

    async def until(self, condition):
        deadline = time.monotonic() + 60
        while not (condition in self.text if isinstance(condition, str) else condition()):
            assert not self.ui.crash, self.ui.crash
            assert time.monotonic() < deadline, f"still waiting for {condition!r}:\n{self.text}"
            await asyncio.sleep(0.02)

    async def idle(self, shown):
        await self.until(shown)
        await self.until(lambda: not self.ui.conversation.busy and "Stop " not in self.text)

    async def asked(self, shown):
        """Wait for a question or a menu to take keys."""
        await self.until(shown)
        await self.until(lambda: self.ui.panel.pending and not self.ui.panel.disabled)

    def where(self, text):
        """The last place on the screen that shows it."""
        y, line = [(y, line) for y, line in enumerate(self.text.split("\n")) if text in line][-1]
        return line.index(text), y

    def style_of(self, text):
        x, y = self.where(text)
        return next(iter(self.strips[y].crop(x, x + 1))).style

    async def click(self, text):
        await self.until(text)
        await self.pilot.click(offset=self.where(text))


@pytest.fixture
def app(workspace, model, monkeypatch):
    """`async with app() as seat` runs the app on the scripted model."""
    monkeypatch.setattr(asking, "REACTION_SECS", 0)
    for name in ("NO_COLOR", "TMUX", "DISPLAY", "WAYLAND_DISPLAY", "TERM_PROGRAM", "COLORFGBG"):
        monkeypatch.delenv(name, raising=False)

    @asynccontextmanager
    async def run(prompt="", size=(80, 24), background=None, **flags):
        async with App(workspace.path, **flags) as luxe:
            ui = LuxeApp(luxe, Heard(background), prompt)
            await ui.open()
            async with ui.run_test(size=size) as pilot:
                yield Seat(ui, pilot)
            assert not ui.crash

    return run


@pytest.fixture
def held():
    """`held(answer)` is a step of the script that waits for `held.release()`."""
    gate = threading.Event()

    def hold(answer):
        return lambda request: gate.wait(60) and answer

    hold.release = gate.set
    yield hold
    gate.set()
