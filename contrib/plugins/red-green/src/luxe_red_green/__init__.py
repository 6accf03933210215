"""The strict form of Luxe's evidence: every new test must fail on the code as it was when the phase began."""

import re
from collections.abc import Iterator

from luxe_core import hookimpl
from luxe_core.checks import Gate, GateResult, GateRun, WorkingCopies
from luxe_core.runners import Outcome, Selection

LUXE_API = 1
TEST_CODE = re.compile(r"(^|[/_.])(tests?|spec|conftest|testdata)[/_.]")


async def check(run: GateRun) -> GateResult:
    changes, copies = run.changes, run.session.app.service(WorkingCopies)
    if not copies or not run.rerun:
        return GateResult("error", ("red-green runs only in the loop, which makes the working copies.",))
    old = {test for command in run.baseline_evidence.values() for test in command.outcomes}
    now = {test for command in run.evidence.values() for test in command.outcomes}
    old_ids, now_ids = ({test.id for test in tests} for tests in (old, now))
    # A file that lost as many tests as it gained has only renamed them, and a name that left another file has moved.
    gone = [test for test in old if test.id not in now_ids]
    new = [test for test in now if test.status == "passed" and test.id not in old_ids and TEST_CODE.search(test.file)]
    grown = {test.file for test in new if _count(new, test.file) > _count(gone, test.file)}
    new = [test for test in new if test.file in grown and test.name not in {each.name for each in gone}]
    if not new:
        return GateResult("skip", notes=("The phase has no new tests.",))

    tests = [file.path for file in changes.files if TEST_CODE.search(file.path)]
    async with copies.replay(await changes.snapshots.graft(changes.before, changes.after, tests)) as copy:
        on_old_code = await run.rerun(copy, Selection(tuple(sorted(grown))))
    passed = {test.id for command in on_old_code for test in command.outcomes if test.status == "passed"}
    findings = sorted(f"{test.id} does not fail without this phase's code" for test in new if test.id in passed)
    return GateResult("fail" if findings else "pass", tuple(findings), disputable=True)


def _count(tests: list[Outcome], file: str) -> int:
    return sum(test.file == file for test in tests)


@hookimpl
def luxe_gates() -> Iterator[Gate]:
    yield Gate(
        "red-green", check, describe=lambda session: "new tests must fail on the code as it was", reads_evidence=True
    )
