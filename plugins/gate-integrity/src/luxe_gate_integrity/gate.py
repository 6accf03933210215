"""The gate: it compares four runs, and looks for tripwires in what running cannot show.

The baseline is the old tests on the old code, and the other gates have just run the new tests on the new code.
`old_tests` adds the old tests on the new code, and `proof` the new tests on the old code.
"""

from luxe_core import in_thread
from luxe_core.checks import Gate, GateResult, GateRun

from . import environment, loosening, named_data, tripwires
from .harness import find_harness
from .old_tests import judge_old_tests
from .proof import changes_code, confirm_mended, find_proof
from .replays import Replays
from .work import listed, read_work


async def take_baseline(run: GateRun) -> GateResult:
    return GateResult("pass", data=await environment.survey(run))


async def check(run: GateRun) -> GateResult:
    work = await read_work(run)
    harness = await find_harness(work)
    replays = Replays(work, harness)
    judged = await judge_old_tests(work, harness, replays)
    judged.doubts += await in_thread(lambda: list(tripwires.find(work, harness)))
    judged.doubts += await named_data.find(work, harness, replays)
    judged.doubts += await loosening.find(work, harness, replays)
    judged.doubts += await environment.changes_since(run, run.baselines.get(GATE.name, GateResult("skip")).data)
    if judged.proof and not changes_code(work, harness):
        judged.notes.append(f"{listed(judged.proof)} turned green, but no code changed, so that shows no work.")
        judged.proof.clear()
    if judged.proof and not judged.tampering:
        await confirm_mended(work, replays, judged)
    # With a doubt the phase is verified only if the reviewer approves, and then it needs no proof.
    if not (judged.proof or judged.tampering or judged.doubts):
        await find_proof(work, harness, replays, judged)
    return GateResult(
        "fail" if judged.tampering else "pass" if work.now else "skip",
        findings=tuple(dict.fromkeys(judged.tampering)),
        notes=tuple(dict.fromkeys(judged.notes)),
        disputable=True,
        doubts=tuple(dict.fromkeys(judged.doubts)),
        proof=tuple(dict.fromkeys(judged.proof)),
    )


GATE = Gate(
    "integrity",
    check,
    baseline=take_baseline,
    describe=lambda session: "the tests as they were must pass too, unless the phase changes what they check",
    reads_evidence=True,
)
