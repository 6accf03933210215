"""What a phase that has passed in a person's checkout has done to their uncommitted work, or owes to it."""

from luxe_core import App

from ..checkpoints import snapshots_of
from ..fixtures import is_named_like_a_test, named_by
from ..places.attention import about_borrowed_proof, about_discarded, is_source
from ..places.place import Landing
from ..places.stock import Stock
from ..places.users_work import discarded, uncommitted_at_start
from ..records.state import Progress
from ..rulings import Checker
from .context import Run


async def note_discarded_work(run: Run, app: App, phase: Progress, stock: Stock, landing: Landing) -> None:
    """git has no copy of such work. A phase may well remove what an earlier phase wrote."""
    assert phase.attempt
    by_others = {path for other in run.state.phases if other is not phase and not other.commit for path in other.files}
    touched = uncommitted_at_start(phase.attempt).intersection(stock.files) - by_others - set(phase.reclaimed)
    if lost := await discarded(app, run.place.repository, phase.attempt, stock, touched):
        landing.attention.append(about_discarded(lost))


async def note_borrowed_proof(
    run: Run, app: App, phase: Progress, stock: Stock, landing: Landing, checker: Checker
) -> None:
    """The tests ran with the person's edits, which are no part of the phase or of its commit."""
    attempt, proof = phase.attempt, phase.record.proof
    assert attempt
    if not proof or landing.attention or attempt.had_background_job:  # then `others` may be the agent's own
        return
    theirs = {*stock.others, *(uncommitted_at_start(attempt) if landing.commit else ())}
    may_be_needed = set(filter(is_source, theirs)) | named_by(app.workspace, stock.files, theirs)
    # A person may well write the test, and leave the code to the agent.
    if not (paths := sorted(path for path in may_be_needed if not is_named_like_a_test(path))):
        return
    snapshots = snapshots_of(app)
    if landing.commit:
        without = await run.place.repository.read(landing.commit, paths)
    else:
        without = await snapshots.read(attempt.start, paths)
    checked = await snapshots.read(stock.tree, paths)
    stand_ins = {path: without.get(path) for path in paths if without.get(path) != checked.get(path)}
    if stand_ins and await checker.trials().proof_fails_with(stand_ins, proof):
        landing.attention.append(about_borrowed_proof(stand_ins))
        phase.record.proof = []
