"""When to look at the workspace during a turn.

Looking before and after a command tells best whose each change is, and saves what the user has written meanwhile.
But in a large workspace it takes a while. So it is done while the model thinks, and before a command only after a
pause in which a person could have saved a file. Files' time stamps fill the gaps.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from luxe_core import App, LuxeError, in_thread, some_of

from ..journal import Step
from ..keeping.store import Store
from ..pruning import prune_if_due
from .draft import Draft, finish_abandoned
from .log import PULSE_SECS

T = TypeVar("T")

MOST_NAMED = 5  # files, in a warning
# A pause is worth a look if it has lasted ten times as long as a look takes, within these bounds.
_LOOKS_PER_PAUSE = 10
_SHORTEST_PAUSE_SECS, _LONGEST_PAUSE_SECS = 0.03, 1.0


def open_drafts(app: App) -> set[Draft]:
    """Those of this process."""
    return set()


class Recording:
    """A draft, with the upkeep that it needs on the event loop. Use `begin` to make one."""

    def __init__(self, draft: Draft) -> None:
        self.draft, self._app = draft, draft.store.app
        self._loop = asyncio.get_running_loop()
        self._pulse = self._loop.call_later(PULSE_SECS, self._beat)
        self._next_look: asyncio.TimerHandle | None = None
        self._look_under_way: asyncio.Future[None] | None = None
        self._pause_began = time.perf_counter()  # the end of the last command
        self._app.shared(open_drafts).add(draft)

    @classmethod
    async def begin(cls, app: App, step: Step) -> "Recording":
        store = Store(app)

        def new_draft() -> Draft:
            finish_abandoned(store)
            return Draft.begin(store, step)

        return cls(await to_its_end(new_draft))

    def _beat(self) -> None:
        with suppress(OSError):
            self.draft.log.show_life()
        self._pulse = self._loop.call_later(PULSE_SECS, self._beat)

    async def cover_workspace(self) -> None:
        await to_its_end(self.draft.cover_workspace)
        self._pause_began = time.perf_counter()
        for why, names in self.draft.gaps().items():
            self._app.warn(f"Undo has no copy of {some_of(sorted(names), MOST_NAMED)}: {why}.")

    async def before_call(self, *, is_command: bool) -> None:
        await self._stop_looking()
        pause_worth_a_look = min(
            max(_SHORTEST_PAUSE_SECS, _LOOKS_PER_PAUSE * self.draft.walk_secs), _LONGEST_PAUSE_SECS
        )
        if is_command and time.perf_counter() - self._pause_began > pause_worth_a_look:
            await to_its_end(self.draft.look)

    async def after_command(self) -> list[str]:
        """Returns the files that it has changed for good."""
        draft, lost = self.draft, []
        if draft.has_uncopied_files:
            await to_its_end(draft.look_at_uncopied_files)
            lost = draft.new_losses()
        await self._stop_looking()
        self._pause_began = time.perf_counter()
        self._next_look = self._loop.call_later(max(_SHORTEST_PAUSE_SECS / 2, draft.walk_secs), self._start_looking)
        return lost

    def _start_looking(self) -> None:
        def look() -> None:
            with suppress(OSError, LuxeError):  # the next look will meet it too, and has someone to tell
                self.draft.look()

        self._look_under_way = in_thread(look)

    async def _stop_looking(self) -> None:
        if self._next_look:
            self._next_look.cancel()
        if self._look_under_way:
            await asyncio.wait([self._look_under_way])
            self._look_under_way = None

    async def finish(self) -> None:
        self._app.shared(open_drafts).discard(self.draft)
        self._pulse.cancel()
        try:
            self.draft.calls_have_ended()
            await self._stop_looking()
        finally:
            await to_its_end(self.draft.finish)
        await to_its_end(lambda: prune_if_due(self.draft.store))


async def to_its_end(work: Callable[[], T]) -> T:
    """Do work in a thread. A cancellation waits for it, since the draft must not be left half changed."""
    future = in_thread(work)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        await asyncio.wait([future])
        raise
