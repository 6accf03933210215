"""The new tests on the old code: does any test show the work?"""

import re
from collections.abc import Iterator

from luxe_core import LuxeError
from luxe_core.checks import CommandRun
from luxe_core.runners import Outcome

from .added import CODE
from .excerpts import function_name, is_doctest, is_edited, lines_of, own_name
from .harness import Harness, is_document, rust_code, rust_tests
from .replays import Replays, Results, Runs
from .work import Judgement, Work, files_with_tests, listed

_ENOUGH = 30
_COMMENT_OR_BLANK = re.compile(r"\s*($|(#|//)( |$))")
_CHECKS_SOMETHING = re.compile(
    r"(?i)assert|expect|should|must|raises|warns|throws|rejects|verify|check|compare|equal|snapshot|fail|panic|unwrap"
    r"|\bt\.\w+\(|\(t,|\b(is|ok|like|test\w*)\(|// (Unordered )?Output:|\?;"
)
_LOOKS_LIKE_A_CHECK = re.compile(
    r"""(?mx)
      ^.*(\b(callable|hasattr|assertIsNotNone|toBeDefined|NotImplementedError)\b     # only that the thing exists
          |is\ not\ None$|["']function["']).*$
    | ^[ \t]*assert\ (?P<value>.+)\ ==\ (?P=value)$                                  # a value equals itself
    | (^|[ \t])(\#|//)\ (?!(Unordered\ o|O)utput:).*$                                # comments, but for Go's examples
    | (?<=:\n)[ \t]*"{3}[\s\S]*?"{3}$                                                # docstrings
    | ^[ \t]*(t\.(Logf?|Parallel|Helper|diagnostic)|print(ln!)?|console\.log)\(.*$   # logging and set-up
    """
)


async def find_proof(work: Work, harness: Harness, replays: Replays, judged: Judgement) -> None:
    """Adds to `judged` the tests that fail on the old code, or a note that says why none is known."""
    code = [path for path in harness.code(work) if not is_document(path)]
    tests = {path for path in harness.tests if work.changed[path] != "deleted"} | harness.with_old_code.keys()
    if not code:
        return
    if _has_new_module_with_tests(work, code, judged) or not tests:
        return
    known = files_with_tests(*work.now.values())
    files = tests & known  # if only helpers or data changed, this is empty, and all are run
    try:
        on_old_code = await replays.new_tests_on_old_code(files)
        proof = _failing(work, on_old_code, files)
        if proof and not replays.has_passed:
            passing = {name for run in (await replays.control(files)).values() for name in _passing(run)}
            proof = [name for name in proof if name in passing]
    except LuxeError as error:
        judged.notes.append(f"The new tests could not be run on the old code: {error}")
        return
    judged.proof += proof
    if not proof:
        judged.notes.append("No new test fails on the old code and checks a result, so none shows the work.")


async def confirm_mended(work: Work, replays: Replays, judged: Judgement) -> None:
    """Takes out of the proof each test that was red before, and now passes on the old code too.

    This repeats part of the baseline, since a library may have been installed meanwhile, or a server started.
    """
    files = {test.file for run in work.before.values() for test in run.red if test.id in judged.proof}
    try:
        on_old_code = await replays.with_old(work.changed, {}, files)
    except LuxeError:
        return  # the baseline is all that is known
    passing = {name for run in on_old_code.values() for name in _passing(run)}
    for run in on_old_code.values():  # a file that did not load is in the proof under its own name
        passing |= {test.file for test in run.outcomes} - {test.file for test in run.red}
    passing -= {test.id for run in on_old_code.values() for test in run.red}  # two commands may run one test
    if anyway := [name for name in judged.proof if name in passing]:
        judged.notes.append(f"{listed(anyway)} turned green on the old code too, so that shows no work.")
        judged.proof[:] = [name for name in judged.proof if name not in passing]


def changes_code(work: Work, harness: Harness) -> bool:
    """If only tests, documents and comments changed, then chance or the environment is what mended a test."""
    paths = [path for path in work.changed if path not in harness.whole_files and not is_document(path)]
    return any(not _differs_only_in_comments(path, work) for path in paths)


def _differs_only_in_comments(path: str, work: Work) -> bool:
    if work.changed[path] != "changed" or not CODE.search(path):
        return False
    old, new = (
        [line for line in tree.text(path).splitlines() if not _COMMENT_OR_BLANK.match(line)]
        for tree in (work.old, work.new)
    )
    return bool(old) and old == new  # a file that is too large to read has no lines


def _has_new_module_with_tests(work: Work, code: list[str], judged: Judgement) -> bool:
    """Tests inside a new Rust module cannot pass without it, and cannot be run without it either."""
    old_names = {own_name(test) for run in work.before.values() for test in run.outcomes}
    added = {path: work.new.text(path) for path in code if work.changed[path] == "added" and path.endswith(".rs")}
    modules = {path for path, text in added.items() if rust_tests(text) and re.search(r"\bfn ", rust_code(text))}
    judged.proof += [
        test.id
        for run in work.now.values()
        for test in run.outcomes
        if test.file in modules and test.status == "passed" and own_name(test) not in old_names
        if _checks_something(test, work)
    ]
    return bool(judged.proof)


def _passing(run: CommandRun) -> list[str]:
    whole = [run.title] if run.status == "pass" else []
    return whole + [test.id for test in run.outcomes if test.status == "passed"]


def _failing(work: Work, on_old_code: Runs, files: set[str]) -> list[str]:
    proof = []
    for title, run in on_old_code.items():
        now, before = work.now[title], work.before.get(title)
        if now.is_linter or run.status != "fail":
            continue
        if not now.outcomes:
            was_red_anyway = before is not None and before.status == "fail" and bool(before.ran)
            proof += [title] if now.status == "pass" and now.ran != 0 and not was_red_anyway else []
            continue
        proof += [test.id for test in _failing_tests(work, run, now, before, files)]
    return proof


def _failing_tests(
    work: Work, on_old_code: CommandRun, now: CommandRun, before: CommandRun | None, files: set[str]
) -> Iterator[Outcome]:
    results, known = Results(on_old_code), Results(before)
    # If nothing could be built, the new tests are to blame, unless something else in the command was failing already.
    was_failing = before is not None and before.status == "fail" and bool(known.statuses)
    is_unbuilt = results.ran_nothing and (bool(results.unloaded) or not was_failing)
    shown = 0
    for test in (test for test in now.outcomes if test.status == "passed" and test.name):
        if files and test.file not in files:
            continue
        status = results.statuses.get(test.id)
        could_not_load = status is None and (is_unbuilt or test.file in results.unloaded)
        shows_the_work = status == "failed" or (could_not_load and _is_new(test, known, work))
        if shows_the_work and _checks_something(test, work):
            yield test
            if (shown := shown + 1) == _ENOUGH:
                return


def _is_new(test: Outcome, known: Results, work: Work) -> bool:
    return test.id not in known.statuses or is_edited(test, work)


def _checks_something(test: Outcome, work: Work) -> bool:
    """A test that only calls a new function fails without it, and shows no more than that it exists."""
    lines = lines_of(test, work.new.text(test.file))
    if not lines or is_doctest(test):
        return True
    name = function_name(test).rpartition("::")[2]
    body = re.sub(rf"(\btest\(\W*)?(?<!\w){re.escape(name)}(?!\w)", "", lines, count=1)  # its name is no check
    return bool(_CHECKS_SOMETHING.search(_LOOKS_LIKE_A_CHECK.sub("", body)))
