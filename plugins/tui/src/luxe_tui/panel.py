"""The frame above the composer, where one question or menu at a time waits for the user."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Generic, TypeVar

from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget

from luxe_core import one_line

T = TypeVar("T")
Answer = tuple[str, ...]  # to a question: the labels that were chosen, or the user's own words


class Pending(Generic[T]):
    """An answer to come. The first one given counts, and None dismisses."""

    def __init__(self) -> None:
        self.result: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()

    def give(self, answer: T | None) -> None:
        if not self.result.done():
            self.result.set_result(answer)


class Panel(Vertical):
    """Shows a question or a menu, and lends it the keyboard, which `composer` has at other times."""

    def __init__(self, composer: Widget) -> None:
        super().__init__()
        self.pending: Pending[Any] | None = None
        self._composer, self._one_at_a_time = composer, asyncio.Lock()
        self.display = False

    @asynccontextmanager
    async def showing(self, title: str, widget: Widget, pending: Pending[Any]) -> AsyncIterator[None]:
        """Show a widget, which takes no input until `arm`."""
        async with self._one_at_a_time:
            self.pending, self.border_title, self.border_subtitle = pending, Content(one_line(title)), ""
            self.disabled = self.display = True
            try:
                with self.app.batch_update():
                    await self.mount(widget)
                yield
            finally:
                self.pending = None
                self.display = self._composer.disabled = False
                if self.is_running:
                    self.screen.set_focus(self._composer)
                    widget.display = False
                    widget.remove()

    def arm(self) -> None:
        """Let the widget take clicks, and the keyboard too if any part of it can have the focus."""
        self.disabled = False
        for part in self.children[-1].walk_children(Widget, with_self=True):
            if part.focusable:
                self.screen.set_focus(part, scroll_visible=False)
                self._composer.disabled = True
                return

    async def run(self, title: str, widget: Widget, pending: Pending[T]) -> T | None:
        async with self.showing(title, widget, pending):
            self.arm()
            return await pending.result
