"""How a run ends, and what ends it early: its caps, and a person."""

import time

from luxe_core import App, dollars, duration, plural

from ..records.control import is_requested
from ..records.events import Outcome
from ..records.state import Progress, State
from .options import Options

_EXIT_CODES: dict[Outcome, int] = {"finished": 0, "failed": 1, "paused": 3, "stopped": 3, "interrupted": 130}


class Halt(Exception):
    """The end of a run. `first` is a command that must come before the next start, if one must."""

    def __init__(self, outcome: Outcome, why: str, *, first: str = "", hint: str = "", code: int | None = None) -> None:
        self.outcome, self.why, self.first, self.hint = outcome, why, first, hint
        self.code = _EXIT_CODES[outcome] if code is None else code


class OutOfTurns(Halt):
    """No turn may begin. Those that have begun go on, and their claims are still checked."""


class Stuck(Exception):
    """A session will not finish its phase, which need not end the run. The message says why."""


def failure(app: App, error: BaseException) -> Halt:
    if not isinstance(error, Exception):  # the task was cancelled
        return Halt("interrupted", "interrupted")
    return Halt("failed", f"failed: {app.report(error)}", code=getattr(error, "exit_code", 1))


def finished(state: State) -> Halt:
    why = "finished: every phase is done"
    if unverified := sum(not (phase.verified or phase.ticked) for phase in state.phases):
        why += f", {unverified} unverified"
    if needy := sum(bool(phase.attention) for phase in state.phases):
        return Halt("finished", f"{why}; look at {plural(needy, 'phase')} in the report", code=3)
    return Halt("finished", why)


class Limits:
    """A run's caps, and a person's requests to end it. Each method returns the halt that is due, if any."""

    def __init__(self, app: App, state: State, options: Options) -> None:
        self._app, self._state, self._options = app, state, options
        self._started = time.monotonic()
        self.turns_not_yet_charged = 0  # they have begun, and count once the model has replied

    def at_once(self) -> Halt | None:
        if is_requested(self._app, "stop"):
            return Halt("stopped", "stopped by `luxe loop stop`")
        if (most := self._options.max_time) and time.monotonic() - self._started >= most:
            return Halt("paused", f"stopped at the time limit of {duration(most)} (--max-time)")
        return None

    def pause(self) -> Halt | None:
        if is_requested(self._app, "pause"):
            return Halt("paused", "paused by `luxe loop pause`", first="luxe loop resume")
        return None

    def cost(self) -> Halt | None:
        if (most := self._options.max_cost) is None:
            return None
        if unpriced := [name for name, spend in self._state.spend.items() if spend.cost is None]:
            return Halt("failed", no_price(self._app, unpriced[0]), code=2)
        if (spent := sum(spend.cost or 0 for spend in self._state.spend.values())) >= most:
            return Halt("paused", f"stopped at the cost limit: {dollars(spent)} spent of {dollars(most)} (--max-cost)")
        return None

    def before_a_request(self) -> Halt | None:
        return self.at_once() or self.pause() or self.cost()

    def before_a_turn(self) -> Halt | None:
        used, most = self._state.turns + self.turns_not_yet_charged, self._options.max_turns
        if (halt := self.before_a_request()) or used < most:
            return halt
        why = f"stopped at the turn limit: {used} of {most} turns used (--max-turns)"
        return OutOfTurns("paused", why, first="luxe loop fresh")


def how_to_accept(phase: Progress) -> str:
    """A hint for a `Halt`."""
    return f"or, to accept the phase as it is: luxe loop phase --accept {phase.name}"


def no_price(app: App, model: str) -> str:
    return f"--max-cost needs a price for {model}. Give it a cost under models in {app.models.path}"
