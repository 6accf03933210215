"""The loop as a service, for a plugin that runs plans in clones and moves them between machines."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from attrs import evolve

from luxe_core import App, ConfigError, Json, read_text, refuse_newer_format, structure, unstructure, write_file
from luxe_core.checks import Handover

from .copies import Copies
from .engine.journal import Journal
from .engine.options import Options
from .engine.run import run_plan
from .notify import notify
from .places.repository import Repository
from .plans import parse_plan
from .records.control import locked
from .records.events import AgentActed, LoopEvent, RunEnded
from .records.log import as_json
from .records.standing import accept_what_has_landed, take_up
from .records.state import Aside, Progress, State
from .records.storage import VERSION, load_state, save_state
from .settings import LoopSettings
from .views.notifications import Notifications
from .views.report import report_on
from .views.status import Status

_JOURNAL_CHARS = 24_000
_COMMIT_OR_NOTHING = re.compile(r"[0-9a-f]*")


class LoopRunner:
    """The `PlanRunner` of one workspace."""

    def __init__(self, app: App) -> None:
        self._app = app

    def title_of(self, plan: Path) -> str:
        return parse_plan(read_text(plan), plan.name).title

    async def run(
        self, plan: Path, *, branch: str, max_turns: int, max_cost: float | None, on_event: Callable[[Json], None]
    ) -> Json:
        await self._make_way_for_new_phases(plan)
        async with Notifications(self._app) as notifications:

            def listen(event: LoopEvent) -> None:
                if not isinstance(event, AgentActed):
                    on_event(as_json(event))
                if not isinstance(event, RunEnded):
                    notifications(event)

            options = Options(file=plan, branch=branch, max_turns=max_turns, max_cost=max_cost)
            return as_json(await run_plan(self._app, options, [listen]))

    async def _make_way_for_new_phases(self, plan: Path) -> None:
        """A plan that has grown since its branch was merged starts afresh from the checkout, and needs that name."""
        stored, repository = load_state(self._app), Repository(self._app.workspace)
        if not (stored.finished and stored.own_branch and (tip := await repository.tip(stored.branch))):
            return
        if await repository.contains("HEAD", tip) and not (await take_up(self._app, plan)).state.own_branch:
            await repository.ask("update-ref", "-d", f"refs/heads/{stored.branch}", tip)

    async def report(self) -> Json:
        # From the stored state, since a PLAN.md of the repository's own may be newer than the plan that was run.
        state = load_state(self._app)
        report = await report_on(self._app, Status(state, running=False, paused=False))
        return {**report.as_json(), "all_verified": await self._is_verified(state), "markdown": report.as_markdown()}

    async def _is_verified(self, state: State) -> bool:
        """Not if a phase was accepted by hand, or if the branch ends in a commit that no gate has seen."""
        asked_for = [phase for phase in state.phases if not (phase.status == "skipped" and phase.ticked)]
        if not asked_for or not all(phase.verified for phase in asked_for):
            return False
        tip = await Repository(self._app.workspace).tip(state.branch) if state.branch else ""
        return tip in ("", state.base, *(phase.commit for phase in asked_for))

    async def hand_over(self) -> Handover:
        state, tip = await self._state_and_tip()
        phases = [_without_its_worktree(phase) for phase in state.phases]
        travelling = evolve(state, phases=phases, worktrees=[], pins=[], plan_file="")
        journal = Journal(self._app).newest(_JOURNAL_CHARS)
        data = {"version": VERSION, "state": unstructure(travelling), "journal": journal}
        return Handover(
            state=json.dumps(self._app.secrets.mask_json(data)),
            tip="" if tip == state.base else tip,
            drafts=tuple(phase.aside.after for phase in phases if phase.aside),
            phases_done=sum(phase.done for phase in phases),
            phase_count=len(phases),
        )

    async def _state_and_tip(self) -> tuple[State, str]:
        """The two as they were at one moment, though a run may land a phase meanwhile."""
        repository, tip = Repository(self._app.workspace), None
        while True:
            state = load_state(self._app)
            await accept_what_has_landed(repository, state)
            earlier, tip = tip, await repository.tip(state.branch) if state.branch else ""
            if tip == earlier:
                return state, tip

    async def take_over(self, state: str, plan: Path, *, branch: str) -> None:
        app = self._app
        theirs, journal = _read_handover(state)
        with locked(app):
            own = load_state(app)
            # Whatever names a path or a ref is this clone's own, and never the sender's.
            taken = evolve(theirs, id=own.id, worktrees=own.worktrees, pins=[], plan_file=str(plan), goal="")
            taken.branch = branch if theirs.own_branch else ""
            taken.phases = [_without_its_worktree(phase) for phase in theirs.phases]
            save_state(app, taken, twice=True)
            if journal:
                write_file(app.current_workspace.private_path("loop", "PROGRESS.md"), f"{journal}\n")

    async def remove_copies(self) -> None:
        await self._app.shared(Copies).discard_all()

    async def notify(self, text: str, fields: Json) -> bool:
        for failure in await notify(self._app, text, **fields):
            self._app.warn(failure)
        return bool(self._app.settings(LoopSettings).notify)


def _without_its_worktree(phase: Progress) -> Progress:
    """Snapshots and worktrees stay on their machine, so an open phase's work goes as the commit of its last turn."""
    attempt, aside = phase.attempt, phase.aside
    if attempt and attempt.draft and not phase.done:
        aside = Aside(attempt.base, attempt.draft, phase.files)
    return evolve(phase, attempt=None, landing="", aside=aside and evolve(aside, step="away"))


def _read_handover(text: str) -> tuple[State, str]:
    try:
        data = json.loads(text)
        refuse_newer_format("This plan's progress", data["version"], VERSION)
        state: State = structure(data["state"], State, "state")
        commits = [state.base, *(phase.commit for phase in state.phases)]
        commits += [name for phase in state.phases if phase.aside for name in (phase.aside.before, phase.aside.after)]
        if not all(map(_COMMIT_OR_NOTHING.fullmatch, commits)):
            raise ValueError("it names something other than a commit")
        return state, str(data["journal"])
    except (ValueError, KeyError, TypeError) as error:
        raise ConfigError(f"The progress that was handed over is damaged ({error}).") from None
