"""Python tests that share a name. The later definition replaces the earlier, and no runner says so."""

import ast
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from luxe_core.checks import Changes, Snapshots
from luxe_core.runners import Outcome


async def shadowed_tests(changes: Changes, outcomes: Sequence[Outcome]) -> list[str]:
    """A finding for each test, or class of tests, that these changes define once more in the same file."""
    changed = {file.path for file in changes.files if file.path.endswith(".py")}
    tests = [test for test in outcomes if test.file in changed]
    if not (paths := sorted({test.file for test in tests})):
        return []
    running = {(test.file, name) for test in tests for name in (test.bare_name, test.bare_name.partition("::")[0])}
    new = await changes.snapshots.read(changes.after, paths)
    repeated = [
        (path, name)
        for path, source in new.items()
        for name, count in _definitions(source).items()
        if count > 1 and (path, name) in running
    ]
    if not repeated:
        return []
    # Counted over all the changed files, as a pair that was there already may have moved to another.
    before, after = [await _hidden(changes.snapshots, tree, changed) for tree in (changes.before, changes.after)]
    return [
        f"{path} defines {name} more than once, so only the last runs. Give each a name of its own."
        for path, name in repeated
        if after[name] > before[name]
    ]


async def _hidden(snapshots: Snapshots, tree: str, paths: Collection[str]) -> Counter[str]:
    """For each name, how many definitions in these files are replaced by a later one."""
    hidden = Counter[str]()
    for source in (await snapshots.read(tree, sorted(paths))).values():
        hidden.update({name: count - 1 for name, count in _definitions(source).items()})
    return hidden


def _definitions(source: bytes) -> Counter[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return Counter(_names(ast.parse(source).body))
    except (SyntaxError, ValueError):  # it may be for a newer Python than Luxe's
        return Counter()


def _names(statements: Sequence[ast.stmt]) -> Iterator[str]:
    """Definitions under an `if` or a `try` are left out, as they are usually alternatives."""
    for statement in statements:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield statement.name
        if isinstance(statement, ast.ClassDef):
            yield from (f"{statement.name}::{name}" for name in _names(statement.body))
