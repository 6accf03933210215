"""The loop as a frontend reaches it: the `Runs` service.

The app asks it for news at every start, so each method imports what it needs.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator, Sequence
from typing import TYPE_CHECKING

from luxe_core import App, Event

from ..settings import unseen_mark

if TYPE_CHECKING:
    from luxe_core.runs import ReportSection, RunRequest, RunView, Starter

    from .following import Follower


class LoopRuns:
    """The `Runs` service, whose docstrings say what each method does."""

    def __init__(self, app: App) -> None:
        self._app = app

    @property
    def _follower(self) -> Follower:
        from .following import Follower

        return self._app.shared(Follower)

    @property
    def has_news(self) -> bool:
        return unseen_mark(self._app).exists()

    def mark_seen(self) -> None:
        from ..records.last_start import mark_seen

        mark_seen(self._app)

    async def start(self, request: RunRequest, starter: Starter) -> bool:
        from .starting import start

        return await start(self._app, request, starter)

    def follow(self) -> AsyncGenerator[RunView]:
        return self._follower.views()

    def activity(self, phase: int) -> AsyncGenerator[Sequence[Event]]:
        from ..records.activity import follow_activity

        return follow_activity(self._app, self._follower.state, self._follower.phase(phase))

    async def report(self) -> Sequence[ReportSection]:
        from .following import report_sections

        return await report_sections(self._app)

    async def diff(self, phase: int) -> str:
        from .diffs import diff_of

        return self._app.mask(await diff_of(self._app, self._follower.state, self._follower.phase(phase)))

    def tell(self, text: str, phase: int | None = None) -> None:
        from ..records import control
        from ..records.state import Message
        from ..records.storage import load_state

        self._app.require_person("tell the loop something")
        state = self._follower.state if self._follower.state.phases else load_state(self._app)
        control.tell(self._app, state, Message(control.checked_message(text), phase))

    def pause(self, wanted: bool = True) -> None:
        from ..records import control

        if wanted:
            control.request(self._app, "pause")
        else:
            self._app.require_person("resume the loop")
            control.withdraw(self._app, "pause")

    def stop(self) -> None:
        from ..records import control

        control.request(self._app, "stop")

    async def accept(self, phase: int) -> None:
        from .processes import run_to_its_end

        await run_to_its_end(self._app, "phase", f"--accept={self._follower.phase(phase).name}")
