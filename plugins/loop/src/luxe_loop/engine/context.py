"""What the phases of one run share."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from attrs import evolve

from luxe_core import App, Json, Mode, Session, explain, one_line

from .. import luxe_loop_event
from ..places.place import Place
from ..places.seal import Seal
from ..plans import Plan
from ..records.control import waiting_messages
from ..records.doorbell import ring
from ..records.events import Listener, LoopEvent, Remark
from ..records.state import Progress
from ..rulings import Checks
from .journal import Journal
from .limits import Halt, Limits
from .merge_queue import MergeQueue
from .options import Options

if TYPE_CHECKING:
    from .builder import Builder


class Announcer:
    """The way out for events: to each listener, and to the plugins. One that fails does not stop the run."""

    def __init__(self, app: App, listeners: Sequence[Listener]) -> None:
        self._app, self.listeners = app, list(listeners)

    def __call__(self, event: LoopEvent, phase: Progress | None = None) -> None:
        if phase:
            event = evolve(event, phase=phase.number, label=phase.name)
        for listener in self.listeners:
            try:
                listener(event)
            except Exception as error:
                self._app.warn(f"A listener of the loop failed: {explain(error)}", error)
        self._app.plugins.notify(luxe_loop_event, app=self._app, event=event)


class Run:
    """One start of the loop. `app` stands in the user's checkout."""

    def __init__(
        self, plan: Plan, place: Place, checks: Checks, mode: Mode, options: Options, seal: Seal, emit: Announcer
    ) -> None:
        self.app, self.state = place.app, place.state
        self.plan, self.place, self.checks, self.mode, self.options = plan, place, checks, mode, options
        self.seal, self.emit = seal, emit
        self.limits, self.journal = Limits(self.app, self.state, options), Journal(self.app)
        self.builders: dict[Session, Builder] = {}  # those at work
        self.merge_queue = MergeQueue()
        self.first_baselines: dict[str, asyncio.Event] = {}  # by commit; each is set once that baseline is taken
        self.halt: Halt | None = None  # once it is set, no agent makes another request
        self.parked: set[int] = set()  # in this run; the next start takes them up again
        self.session_to_resume = self.app.options.resume  # for the first phase only
        self.last_session: str | None = None
        self.usage: Json = {}  # the totals of the sessions that have closed
        self.checking_secs = 0.0  # how long the gates and the reviewer took last time
        self.is_unsaved = False
        self._clocks: dict[int, float] = {}  # for each running phase, when its time was last counted

    @property
    def running(self) -> set[int]:
        return set(self._clocks)

    def phase_begins(self, number: int) -> None:
        self._clocks[number] = time.monotonic()

    def phase_ends(self, number: int) -> None:
        self.count_time()
        del self._clocks[number]

    def count_time(self) -> None:
        now = time.monotonic()
        passed = [now - since for since in self._clocks.values()]
        self.state.overlap_secs += sum(passed) - max(passed, default=0)
        for number, since in self._clocks.items():
            self.state.phase(number).seconds += now - since
            self._clocks[number] = now

    def save(self) -> None:
        self.is_unsaved = False
        self.count_time()
        self.place.save()

    def remark(self, text: str, phase: Progress | None = None, *, minor: bool = False) -> None:
        self.emit(Remark(self.app.mask(text), minor), phase)

    def line(self, text: str) -> str:
        """Outside text as one line that is fit to store."""
        return one_line(self.app.mask(text), 2000)

    def ready_phases(self) -> list[Progress]:
        """Those that could start now. One whose work is already in the files comes first."""
        open_numbers = {phase.number for phase in self.state.open_phases}
        free = open_numbers - self.running - self.parked
        ready = [one for one in self.state.phases if one.number in free and open_numbers.isdisjoint(one.after)]
        return sorted(ready, key=lambda phase: phase.attempt is None)

    def has_work_besides(self, phase: Progress) -> bool:
        """Whether parking this phase would leave the run anything to do."""
        stuck = self.parked | {phase.number}
        others = (one for one in self.state.open_phases if one.number not in stuck)
        return any(stuck.isdisjoint(self.state.waits_for(one)) for one in others)

    def may_run_beside_others(self, phase: Progress) -> bool:
        others = (one for one in self.state.open_phases if one is not phase)
        return (self.options.jobs or 1) > 1 and any(phase.number not in self.state.waits_for(one) for one in others)

    def take_messages(self) -> None:
        """Take in what `luxe loop tell` has left. An answer to a parked phase lets it start again."""
        waiting = waiting_messages(self.app, self.state)
        for message in waiting.values():
            self.state.messages.append(message)
            self.remark(f"you said: {message.text}")
            if message.phase is not None:
                self.parked.discard(message.phase)
            for phase in self.state.open_phases:
                if message.phase in (None, phase.number):
                    phase.unreviewed_claim = None  # its agent must hear this first
        if not waiting:
            return
        self.save()
        for path in waiting:
            with suppress(OSError):
                path.unlink()
        ring(self.app)

    def count_usage(self, session: Session) -> None:
        self.last_session = session.id
        for key, amount in session.usage().items():
            so_far = self.usage.get(key, 0)
            self.usage[key] = None if so_far is None or amount is None else so_far + amount
