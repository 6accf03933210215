"""Python tests that share a name. The later definition replaces the earlier, and no runner says so."""

import ast
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence

from luxe_core.checks import Changes
from luxe_core.runners import Outcome


async def shadowed_tests(changes: Changes, outcomes: Sequence[Outcome]) -> list[str]:
    """A finding for each test, or class of tests, that these changes define once more in the same file."""
    changed = {file.path for file in changes.files if file.path.endswith(".py")}
    tests = [test for test in outcomes if test.file in changed]
    if not (paths := sorted({test.file for test in tests})):
        return []
    running = {(test.file, name) for test in tests for name in (test.bare_name, test.bare_name.partition("::")[0])}
    old, new = [await changes.snapshots.read(tree, paths) for tree in (changes.before, changes.after)]
    findings = []
    for path, source in new.items():
        before = _definitions(old.get(path, b""))
        findings += [
            f"{path} defines {name} more than once, so only the last runs. Give each a name of its own."
            for name, count in _definitions(source).items()
            if count > max(1, before[name]) and (path, name) in running
        ]
    return findings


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
