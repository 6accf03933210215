"""The test tool against the real runners."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from luxe_test_runners import test as tool
from luxe_test_runners.table import RUNNERS

pytestmark = pytest.mark.usefixtures("own_python")
NODE_MODULES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "luxe-ci/runners/node_modules")
JAVASCRIPT = """\
describe("calc", () => {
  test("adds", () => { expect(1 - 2).toBe(3); });
  test("zero", () => { expect(0).toBe(0); });
  test.skip("later", () => {});
});
"""


@pytest.fixture(autouse=True)
def quick_pytest(monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


@pytest.fixture
def own_python(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


def test_an_editors_lock_beside_the_tests_hides_no_runner(workspace):
    workspace.write("calc_test.py", "import unittest\n")
    (workspace.path / ".#calc_test.py").symlink_to("someone@laptop.4242")  # as Emacs makes for unsaved changes
    assert [runner.name for runner in RUNNERS if runner.command(workspace.path)] == ["unittest"]


def test_pytest(workspace, use_tool):
    tests = "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_odd(n):\n    assert n % 2\n"
    workspace.commit({"tests/test_a.py": tests + "def test_later():\n    pytest.skip()\n"})
    result = use_tool("test")
    assert result.is_error
    assert result.text.splitlines()[1:] == [
        "1 passed, 1 failed, 1 skipped",
        "tests/test_a.py:4 test_odd[2]",
        "  assert (2 % 2)",
    ]
    assert use_tool("test", path="tests/test_a.py::test_later").text.endswith("\n1 skipped")
    assert workspace.git("status", "--short") == ""


def test_a_file_that_does_not_load_keeps_no_other_from_running(workspace, use_tool):
    workspace.commit({"test_a.py": "def test_a(): pass\n", "test_b.py": "import not_installed\n"})
    assert use_tool("test").text.splitlines()[1] == "The run failed: 1 file did not load. 1 passed"


def test_unittest_in_a_folder_that_is_no_package(workspace, use_tool):
    tests = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        self.assertEqual(1, 2)\n"
    workspace.write("tests/test_a.py", tests)
    assert use_tool("test").text.splitlines() == [
        "$ python3 -m unittest discover -s tests",
        "1 failed",
        "tests/test_a.py:4 A::test_a",
        "  AssertionError: 1 != 2",
    ]


@pytest.mark.skipif(not NODE_MODULES.exists(), reason="Jest and Vitest are not installed; .ci/run installs them")
@pytest.mark.parametrize("script", ["jest", "vitest --globals --no-cache"])
def test_javascript_in_a_subproject(workspace, use_tool, script):
    workspace.write("web/package.json", json.dumps({"scripts": {"test": script}}))
    workspace.write("web/calc.test.js", JAVASCRIPT)
    workspace.write("web/.npmrc", "update-notifier=false")
    (workspace.path / "web/node_modules").symlink_to(NODE_MODULES)
    lines = use_tool("test", path="web").text.splitlines()
    assert lines[1:3] == ["1 passed, 1 failed, 1 skipped", "calc.test.js:2 calc::adds"]


@pytest.mark.skipif(not NODE_MODULES.exists(), reason="Vitest is not installed; .ci/run installs it")
def test_suites_that_do_not_load_lead_the_result(workspace, use_tool):
    workspace.write("package.json", json.dumps({"devDependencies": {"vitest": "3"}}))
    workspace.write("good.test.js", 'import { test } from "vitest";\ntest("fine", () => {});\n')
    workspace.write("one.test.js", 'import "./missing";\n')
    workspace.write("two.test.js", 'throw new Error("broken");\n')
    (workspace.path / "node_modules").symlink_to(NODE_MODULES)
    assert use_tool("test").text.splitlines()[1] == "The run failed: 2 files did not load. 1 passed"


@needs("cargo")
@pytest.mark.parametrize("extra", ["README.md", pytest.param(".config/nextest.toml", marks=needs("cargo-nextest"))])
def test_cargo(workspace, use_tool, extra):
    workspace.write(extra, "")
    workspace.write("Cargo.toml", '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n')
    workspace.write("src/lib.rs", "#[test]\nfn adds() { assert_eq!(1 - 2, 3); }\n#[test]\nfn zero() {}\n")
    lines = use_tool("test").text.splitlines()
    assert lines[1:] == [
        "1 passed, 1 failed",
        "src/lib.rs:2 adds",
        "  assertion `left == right` failed",
        "  left: -1",
        "  right: 3",
    ]


@needs("go")
def test_go(workspace, use_tool, monkeypatch):
    monkeypatch.setenv("GOCACHE", f"{tempfile.gettempdir()}/luxe-test-go-cache")  # a cold cache costs 20 s
    workspace.write("go.mod", "module calc\n")
    tests = 'func TestAdd(t *testing.T) { t.Run("one", func(t *testing.T) { t.Error("no") }) }\n'
    tests += "func TestOk(t *testing.T) {}\n"
    workspace.write("calc_test.go", f'package calc\nimport "testing"\n{tests}')
    assert use_tool("test").text.splitlines()[1:] == ["1 passed, 1 failed", "calc_test.go:3 TestAdd::one", "  no"]


@pytest.mark.parametrize(
    ("path", "message"), [("", "Found no tests"), ("nope", "There is no nope"), ("..", "There is no ..")]
)
def test_nothing_to_run_is_an_error_that_says_so(use_tool, path, message):
    result = use_tool("test", path=path)
    assert result.is_error
    assert message in result.text


def test_the_definition_stays_small():
    spec = tool.spec()
    assert len(json.dumps([spec.name, spec.description, spec.parameters], separators=(",", ":"))) < 560


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pyproject.toml": "pytest", "uv.lock": ""}, "uv run python -m pytest -q --tb=short"),
        ({"conftest.py": "", ".venv/bin/python": "", "poetry.lock": ""}, ".venv/bin/python -m pytest -q --tb=short"),
        ({"package.json": '{"devDependencies": {"vitest": "3"}}', "pnpm-lock.yaml": ""}, "pnpm exec vitest run"),
        ({"package.json": '{"scripts": {"test": "jest"}, "devDependencies": {"vitest": "3"}}'}, "npm test -- --ci"),
        (
            {
                "package.json": '{"scripts": {"test": "tsc && vitest run --typecheck --coverage"}}',
                "vitest.config.ts": "",
            },
            "npx --no -- vitest run --typecheck",
        ),
        ({"package.json": '{"scripts": {"test": "nyc mocha"}}'}, "npm test"),
    ],
)
def test_a_project_is_run_once_and_with_its_own_tools(workspace, files, command):
    workspace.commit(files)
    assert [" ".join(argv) for runner in RUNNERS if (argv := runner.command(workspace.path))] == [command]
