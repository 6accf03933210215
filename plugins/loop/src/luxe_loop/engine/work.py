"""A phase's work in one workspace: beginning it, judging each claim, and landing what has passed."""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext

from attrs import evolve

from luxe_core import GitError, Session

from ..checkpoints import authorship_of, snapshots_of
from ..phrasing import paragraphs
from ..places.attention import about_late_changes
from ..places.branch import OwnBranch
from ..places.place import CannotLand, Landing
from ..places.stock import Stock
from ..records import events
from ..records.folder import loop_file
from ..records.state import Attempt, Progress
from ..rulings import Checker, Ruling, Step, Surroundings
from ..views.wording import sentence
from . import briefing
from .builder import Claim
from .by_products import ByProducts
from .context import Run
from .left_red import settle_red_tests
from .limits import Halt, Stuck, how_to_accept
from .shared_checkout import note_borrowed_proof, note_discarded_work

_CONFLICT_MARKER = re.compile(rb"(?m)^(<{7}|>{7}) ")


class Work:
    """What Luxe does for a phase around its agent's turns.

    Each method that judges returns what goes back to the agent, or None if nothing does.
    """

    def __init__(self, run: Run, session: Session, phase: Progress) -> None:
        self._run, self._app, self._phase, self._place = run, session.app, phase, run.place
        self.checker = Checker(run.checks, session, run.plan.phase(phase.number), phase.record, self._surroundings())
        self._session, self.refusals = session, 0
        self._by_products = ByProducts(session, self.checker)

    @property
    def attempt(self) -> Attempt:
        assert self._phase.attempt
        return self._phase.attempt

    def _surroundings(self) -> Surroundings:
        run = self._run
        return Surroundings(
            loop_file(run.app, f"baseline-{self._phase.number}.json"),
            run.place.stocktaker.is_work,
            background=self._background,
            carried_red=run.state.left_red,
            read_at_run_start=self._read_at_run_start,
            guard=self._guard,
            recording=self._recording,
            report=self._report,
        )

    def _background(self) -> str:
        said = [f"The user has said: {text}" for text in self._run.state.messages_for(self._phase)]
        return paragraphs(*said, self._run.plan.background)

    async def _read_at_run_start(self, paths: Sequence[str]) -> dict[str, bytes]:
        state = self._run.state
        if state.own_branch:
            return await self._place.repository.read(state.base, paths)
        first = min((one.attempt for one in state.phases if one.attempt), key=lambda attempt: attempt.began)
        return await snapshots_of(self._app).read(first.start, paths)

    @contextmanager
    def _guard(self) -> Iterator[None]:
        self._run.seal.enter()
        try:
            yield
        finally:
            self._run.seal.leave()

    def _recording(self) -> AbstractAsyncContextManager[None]:
        """Gates run the agent's code, so what they change is its doing. In a worktree, so is every change."""
        title = f"The gates of phase {self._phase.name}"
        return nullcontext() if self._run.state.own_branch else authorship_of(self._app).recording(title)

    def _report(self, step: Step) -> None:
        self._run.emit(events.Remark(step.text, findings=step.findings), self._phase)

    async def take_stock(self) -> Stock:
        stock = await self._place.stocktaker.take(self._app, self.attempt)
        self._phase.files = stock.files
        return stock

    # Taking it up

    async def take_up(self) -> str:
        """Go on with the work that is in the files, or begin. Returns a snapshot to measure progress from."""
        phase = self._phase
        if phase.attempt:
            stock = await self.take_stock()
            if stock.files or stock.ignored or not phase.attempt.left:
                await self._resume(stock)
                return stock.tree
            # Nothing is lost by a new baseline, which may show what a person has mended.
            phase.attempt = phase.unreviewed_claim = None
        await self._begin()
        return self.attempt.start

    async def _resume(self, stock: Stock) -> None:
        await self._place.stocktaker.excuse_edits_between_runs(self._app, self.attempt, stock.tree)
        await self._place.keep(self._app, self._phase)
        self._run.save()
        await self._take_baseline(self.attempt.judged_from)

    async def _begin(self) -> None:
        """Begin an attempt on the newest accepted work, and bring back whatever was set aside."""
        app, phase, place = self._app, self._phase, self._place
        base = await place.clear(app)
        await self._take_first_baseline(base)
        phase.attempt, phase.files = await place.new_attempt(app, base, await self.checker.latest_snapshot()), {}
        if phase.aside and not phase.aside.abandoned:
            phase.files, phase.aside.step = phase.aside.files, "returning"
        await place.keep(app, phase)
        if phase.files:
            await place.bring_back(app, phase)
        self._run.save()

    async def _take_first_baseline(self, base: str) -> None:
        """Of the phases that begin on one commit, the first runs the gates, and the others find its results."""
        if by_another := self._run.first_baselines.get(base):
            await by_another.wait()
        taken = self._run.first_baselines.setdefault(base, asyncio.Event())
        try:
            await self._take_baseline(None)
        finally:
            taken.set()

    async def _take_baseline(self, start: str | None) -> None:
        began = time.monotonic()
        problems = " ".join(await self.checker.take_baseline(start))
        self._run.checking_secs = max(self._run.checking_secs, time.monotonic() - began)
        if problems and not self._run.state.spend:
            raise Halt("failed", f"cannot start: {problems}", code=2)
        if problems:
            raise Halt("paused", f"paused: {problems}")

    # A claim

    async def judge(self, claim: Claim, stock: Stock) -> str | None:
        """Check a claim, and accept the phase if it holds. Raises `Stuck` if the checks call for a person."""
        run = self._run
        await self._place.require_the_runs_branch()
        account = self._note_claim(claim)
        if conflicts := self._unresolved_conflicts():
            self.refusals += 1
            return self._conflict(conflicts)
        if await self._conflicts_with_the_branch(stock):  # so checking it as it is would be in vain
            stock = await self._move_to_the_tip(stock)
            if conflicts := self.attempt.conflicts:
                return self._conflict(conflicts)
        began = time.time()
        self.attempt.job_ran_during_checks |= self._app.runner.busy
        by_a_person = () if self.attempt.had_background_job else stock.others
        ruling = await self.checker.rule(self.attempt.judged_from, stock.tree, account, by_a_person)
        run.checking_secs = time.time() - began
        still_stands = ruling.awaits_review and not run.builders[self._session].missed_messages()
        self._phase.unreviewed_claim = run.app.mask(claim.summary) if still_stands else None
        await self._by_products.note_those_of_the_gates(stock, since=began)
        if refusal := await self._refusal(ruling, stock):
            return refusal
        await self._note_late_changes(stock, ruling)
        stock = await self._place.stocktaker.after_checks(self._app, self.attempt, stock, ruling.tree)
        try:
            return await self._land(await self._by_products.taken_out_of(stock))
        except GitError as error:
            raise CannotLand(str(error)) from None

    def _note_claim(self, claim: Claim) -> str:
        """Returns the agent's whole account. A later summary often says only what was mended, so the first stays."""
        run, phase = self._run, self._phase
        latest = run.line(claim.summary)
        phase.first_summary = phase.first_summary or latest
        lead = "" if phase.first_summary.rstrip(".") in latest else f"{sentence(phase.first_summary)} Later: "
        phase.summary = lead + latest
        if message := run.app.mask(claim.commit_message.strip()):
            phase.commit_message = message
        elif not phase.commit_message:  # a later summary may only be a reply to a finding
            phase.commit_message = f"{phase.heading}\n\n{phase.summary}"
        run.emit(events.PhaseClaimed(latest, bool(run.checks.gates)), phase)
        return lead + claim.summary

    def _conflict(self, files: Sequence[str]) -> str:
        self._phase.unreviewed_claim = None
        self._run.emit(events.MergeConflicted(tuple(files)), self._phase)
        return briefing.conflict(files)

    async def _conflicts_with_the_branch(self, stock: Stock) -> bool:
        place, message = self._place, self._phase.commit_message
        if not isinstance(place, OwnBranch) or not await place.is_behind(self.attempt):
            return False
        try:
            landing = await place.prepare_landing(self._app, self._phase, stock, message)
            return bool(landing.commit) and await place.merged(landing, await place.tip(), message) is None
        except GitError as error:
            raise CannotLand(str(error)) from None

    async def _move_to_the_tip(self, stock: Stock) -> Stock:
        """Give the agent its work back on top of the branch. git may merge there what it could not as a patch."""
        if self._phase.attempt:
            await self._place.set_aside(self._app, self._phase, stock)
        await self._begin()
        return evolve(await self.take_stock(), ignored=stock.ignored, ignored_data=stock.ignored_data)

    def _unresolved_conflicts(self) -> list[str]:
        paths = {name: self._app.workspace / name for name in self.attempt.conflicts}
        marked = [name for name, path in paths.items() if path.is_file() and _CONFLICT_MARKER.search(path.read_bytes())]
        self.attempt.conflicts = marked
        return marked

    async def _note_late_changes(self, claimed: Stock, ruling: Ruling) -> None:
        """Gates read the files themselves, so if those kept changing, a pass may rest on more than is committed."""
        place, attempt = self._place, self.attempt
        were_changing = attempt.job_ran_during_checks or ruling.tree != claimed.tree
        if not (place.commits and were_changing):
            return
        late = await place.stocktaker.late_changes(self._app, attempt, ruling.tree)
        if late := late.difference(self.checker.litter):
            self._phase.record.attention.append(about_late_changes(late, place.rescue(self._app, self._phase, late)))
            self._phase.record.verified = False

    async def _refusal(self, ruling: Ruling, claimed: Stock) -> str | None:
        if ruling.kind == "accepted":
            return None
        await self._place.require_the_runs_branch()  # or the agent would be asked to mend another branch
        left_by_gates = await snapshots_of(self._app).take()
        await self._place.stocktaker.after_checks(self._app, self.attempt, claimed, left_by_gates)
        if ruling.kind == "back":
            self.refusals += 1
            return ruling.text
        if ruling.kind == "error" and self._has_broken_a_gate():
            self.refusals += 1
            self._report(Step(f"{ruling.text} — back to the agent"))
            return briefing.prompt("gate_broken", phase=self._phase.name, problem=ruling.text)
        if halt := self._run.limits.cost():  # which is what silenced the reviewer
            raise halt
        if ruling.kind == "parked":
            raise Stuck(ruling.text)
        raise Halt("paused", f"paused: {ruling.text}", hint=how_to_accept(self._phase))

    def _has_broken_a_gate(self) -> bool:
        """Whether the gate that could not run did run before the work. If not, no other phase would fare better."""
        checks = self._phase.record.checks
        return any(not one.claim and one.name == checks[-1].name and one.result != "error" for one in checks)

    # Landing

    async def _land(self, stock: Stock) -> str | None:
        phase, place = self._phase, self._place
        while True:
            phase.files = stock.files
            landing = await place.prepare_landing(self._app, phase, stock, phase.commit_message)
            if not isinstance(place, OwnBranch):
                await note_discarded_work(self._run, self._app, phase, stock, landing)
                await note_borrowed_proof(self._run, self._app, phase, stock, landing, self.checker)
            if not (landing.commit and isinstance(place, OwnBranch)):
                await self._accept(stock, landing)
                return None
            ruling = await self._go_through_the_queue(place, stock, landing)
            if phase.done:
                return None
            stock = await self._move_to_the_tip(stock)
            if conflicts := self.attempt.conflicts:
                return self._conflict(conflicts)
            # A file that is in no commit was missing from the merged one, and is back now.
            if not ruling or landing.left_out:
                ruling = await self.checker.check_merged(stock.tree)
            if refusal := await self._refusal(ruling, stock):
                return refusal

    async def _go_through_the_queue(self, branch: OwnBranch, stock: Stock, landing: Landing) -> Ruling | None:
        """Accept the phase if it merges and then passes. Returns the ruling on the merged files, if one stands."""
        queue, phase = self._run.merge_queue, self._phase
        while True:
            async with queue.joined(branch, landing, phase.commit_message) as ticket:
                ruling = None
                if ticket.commit and ticket.commit != landing.commit and self._run.checks.gates:
                    self._run.remark(f"checking phase {phase.name} merged with the others' work", phase)
                    await branch.show_merged(self._app, phase, landing, ticket.commit)
                    ruling = await self.checker.check_merged(await snapshots_of(self._app).take())
                if ruling and ruling.kind != "accepted":
                    queue.drop_out(ticket)
                if not await ticket.bet_holds():
                    continue
                if ticket.commit is None or (ruling and ruling.kind != "accepted"):
                    return ruling
                if ruling and not self.checker.red_tests <= self._run.state.left_red:
                    return None  # the branch may have mended one of them, which only a baseline taken there can show
                if not ticket.commit or await branch.tip() == ticket.parent:  # else a person has committed there
                    await self._accept(stock, evolve(landing, commit=ticket.commit, parent=ticket.parent))
                    queue.landed(ticket)
                    return ruling

    async def _accept(self, stock: Stock, landing: Landing) -> None:
        run, phase = self._run, self._phase
        phase.files, phase.left_out = stock.files, landing.left_out
        missed = run.builders[self._session].missed_messages()
        too_late = [f"your message came during its last checks, so no agent read it: {text}" for text in missed]
        phase.attention = [*phase.record.attention, *landing.attention, *too_late]
        phase.verified = phase.record.verified and not phase.attention
        await self._place.land(phase, landing)
        settle_red_tests(run.state, phase, self.checker.passing_tests)
        run.save()
        following = run.ready_phases()
        accepted = events.PhaseAccepted(
            verified=phase.verified,
            checked=bool(run.checks.gates) or run.checks.reviews_all,
            attention=tuple(phase.attention),
            commit=phase.commit if self._place.commits else None,
            left_out=tuple(phase.left_out),
            next_label=following[0].name if following else None,
        )
        run.emit(accepted, phase)
