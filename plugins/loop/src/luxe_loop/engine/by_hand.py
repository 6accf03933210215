"""What a person changes between runs: the phase, and the turn count."""

from luxe_core import App, ConfigError

from ..checkpoints import dated_snapshot
from ..places.attention import name_files
from ..places.place import CannotLand, Place
from ..places.seal import lift_abandoned_seal
from ..records.control import locked
from ..records.standing import take_up
from ..records.state import Progress
from ..records.storage import load_state, save_state
from .options import Options
from .preflight import place_for
from .rewind import plan_rewind

__all__ = ["accept_phase", "plan_rewind", "reset_turns", "set_phase"]


def reset_turns(app: App) -> None:
    with locked(app):
        state = load_state(app)
        state.turns, state.next = 0, state.next.removeprefix("luxe loop fresh && ")
        save_state(app, state, twice=True)


async def set_phase(app: App, name: str) -> None:
    """Take the phases before this one as done, on a person's word, and open the rest."""
    with locked(app):
        lift_abandoned_seal(app)
        found = await take_up(app)
        state, after_the_last = found.state, found.state.phases[-1].number + 1
        try:
            number = found.plan.find(name).number
        except ConfigError as error:
            if name.strip() != str(after_the_last):
                raise ConfigError(f"{error} {after_the_last} accepts them all.") from None
            number = after_the_last
        if begun := [one for one in state.open_phases if one.number < number and (one.attempt or one.aside)]:
            found.save(app)
            place = await place_for(app, found, Options())
            async with place.opened():
                for phase in sorted(begun, key=lambda phase: phase.attempt is None):
                    await _take_as_it_is(place, phase)
        for index, phase in enumerate(state.phases):
            if phase.number < number and not phase.done:
                phase.status, phase.attention = "skipped", []
            elif phase.number >= number and phase.done:
                state.phases[index] = phase.reopened()
        state.stands_still(f"The phase was set to {name} by hand.")
        found.save(app)


async def accept_phase(app: App, name: str) -> None:
    """Take one phase as it is, on a person's word, and leave every other as it stands."""
    with locked(app):
        lift_abandoned_seal(app)
        found = await take_up(app)
        if found.wrong_branch:
            raise ConfigError(found.wrong_branch)
        phase = found.state.phase(found.plan.find(name).number)
        if phase.done:
            raise ConfigError(f"Phase {phase.name} is done already.")
        if phase.attempt or phase.aside:
            found.save(app)
            place = await place_for(app, found, Options())
            async with place.opened():
                await _take_as_it_is(place, phase)
        phase.status, phase.attention = "skipped", []
        found.state.stands_still(f"Phase {phase.name} was accepted by hand.")
        found.save(app)


async def _take_as_it_is(place: Place, phase: Progress) -> None:
    """Work that was set aside, or is in a worktree, has to reach the place where later phases will look for it."""
    try:
        async with place.workspace_for(phase) as app:
            if phase.attempt and await place.is_behind(phase.attempt):
                await place.set_aside(app, phase, await place.stocktaker.take(app, phase.attempt))
            if not phase.attempt:
                phase.attempt = await place.new_attempt(app, await place.clear(app), await dated_snapshot(app))
                await place.keep(app, phase)
                if phase.aside:
                    await place.bring_back(app, phase)
            if conflicts := phase.attempt.conflicts:
                phase.attempt.conflicts = []
                place.save()
                raise ConfigError(
                    f"The work on phase {phase.name} conflicts with later work, in {name_files(conflicts)}. "
                    f"Settle the marked lines in {app.workspace}, and run this again."
                )
            stock = await place.stocktaker.take(app, phase.attempt)
            landing = await place.prepare_landing(app, phase, stock, phase.commit_message or phase.heading)
            await place.land(phase, landing)
    except CannotLand as error:
        raise ConfigError(f"Phase {phase.name} cannot be committed: {error}.") from None
    phase.files = stock.files
    phase.status, phase.verified, phase.attention = "skipped", False, []
    place.save()
