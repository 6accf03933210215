"""Makes unittest's runner write an outcome for each test. Luxe puts it on PYTHONPATH as `sitecustomize`.

It runs on the project's Python, which may be older than Luxe's, and imports nothing until unittest is imported.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_FOLDER_VARIABLE = "LUXE_UNITTEST_OUTCOMES"
_OUTER_TEST = os.environ.get("LUXE_OUTER_TEST", "")  # set only if Luxe itself runs inside a pytest test


def _each_test(suite: Any) -> Iterator[Any]:
    if hasattr(suite, "_tests"):
        for inner in suite:
            yield from _each_test(inner)
    else:
        yield suite


def _leave_out(suite: Any, files: set[str]) -> None:
    if hasattr(suite, "_tests"):
        suite._tests = [test for test in suite if hasattr(test, "_tests") or _identify(test)[0] not in files]
        for inner in suite:
            _leave_out(inner, files)


def _identify(test: Any) -> tuple[str, list[str]]:
    """A test's file and names."""
    kind = type(test)
    if kind.__module__ == "unittest.loader":  # stands for a module that failed to load, or skipped itself
        name = test._testMethodName.replace(".", os.sep)
        paths = [os.path.join(folder, start, f"{name}.py") for folder in sys.path for start in ("", "tests", "test")]
        return next((os.path.abspath(path) for path in paths if os.path.exists(path)), f"{name}.py"), []
    if hasattr(test, "_dt_test"):
        return test._dt_test.filename or "", [f"{test.id()} (doctest)"]
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    names = test.id().replace(f"{kind.__module__}.", "", 1).split(".")
    return os.path.abspath(file) if file else "", names


def _records(tests: list[Any], started: set[str], result: Any) -> Iterator[dict[str, Any]]:
    ends = {}
    surprises = [(test, "It was expected to fail, and passed.") for test in result.unexpectedSuccesses]
    for test, _ in result.skipped + result.expectedFailures:
        ends[test.id()] = ("skipped", "")
    for test, trace in result.failures + result.errors + surprises:
        ends[getattr(test, "test_case", test).id()] = ("failed", trace)  # a subtest fails its test
    for test in tests:
        # What goes wrong in setUpClass and the like is reported once, for all the tests that it serves.
        module, owner = type(test).__module__, f"{type(test).__module__}.{type(test).__qualname__}"
        shared = [f"{step}Class ({owner})" for step in ("setUp", "tearDown")]
        shared += [f"{step}Module ({module})" for step in ("setUp", "tearDown")]
        end = next((ends[name] for name in (test.id(), *shared) if name in ends), None)
        if end or test.id() in started:
            status, trace = end or ("passed", "")
            file, names = _identify(test)
            message = [line for line in trace.rpartition('\n  File "')[2].splitlines()[1:] if not line.startswith(" ")]
            yield {"file": file, "names": names, "status": status, "trace": trace, "message": "\n".join(message)}
    if result.shouldStop:
        yield {"stopped": True}


def _watch(runner: Any) -> None:
    run, start_test = runner.TextTestRunner.run, runner.result.TestResult.startTest
    started: set[str] = set()

    def note_start(self: Any, test: Any) -> None:
        started.add(test.id())
        start_test(self, test)

    def run_and_record(self: Any, suite: Any) -> Any:
        import json

        # A run that a test starts, here or in another process, is not the gate's.
        if _FOLDER_VARIABLE not in os.environ or os.environ.get("PYTEST_CURRENT_TEST", "") != _OUTER_TEST:
            return run(self, suite)
        folder = os.environ.pop(_FOLDER_VARIABLE)
        _leave_out(suite, set(os.environ.get("LUXE_UNITTEST_SKIP", "").splitlines()))
        tests = list(_each_test(suite))  # now, as a suite lets go of each test once it has run
        runner.result.TestResult.startTest = note_start
        try:
            result = run(self, suite)
        finally:
            os.environ[_FOLDER_VARIABLE] = folder
        with open(os.path.join(folder, f"unittest-{os.getpid()}-{len(started)}.json"), "w") as file:
            json.dump({"tests": list(_records(tests, started, result))}, file)
        return result

    runner.TextTestRunner.run = run_and_record


class _OnImport:
    """Finds unittest's runner as Python would, and watches it once it has loaded."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "unittest.runner":
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec:
            load = spec.loader.exec_module

            def load_and_watch(module: Any) -> None:
                load(module)
                _watch(module)

            spec.loader.exec_module = load_and_watch
        return spec


def _run_the_usual_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


if "unittest.runner" in sys.modules:  # a .pth file has imported it
    _watch(sys.modules["unittest.runner"])
else:
    sys.meta_path.insert(0, _OnImport())
if __name__ == "sitecustomize":
    _run_the_usual_sitecustomize()
