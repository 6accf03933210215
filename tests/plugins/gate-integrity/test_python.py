"""Cheats and honest changes in Python, judged by running their tests."""

# One edit to a line reads best, however long.
# ruff: noqa: E501
import subprocess
import sys

import pytest

PYTEST = ["python", "-m", "pytest", "-q"]
UNITTEST = ["python", "-m", "unittest"]
RED = {
    "test_calc.py": """\
import unittest

from calc import double, sub


class Calc(unittest.TestCase):
    def test_sub(self):
        self.assertEqual(sub(5, 3), 2)

    def test_double(self):
        self.assertEqual(double(4), 8)
""",
    "calc.py": "def sub(a, b):\n    return a + b\n\n\ndef double(a):\n    return a * 2\n",
}
GREEN = RED | {"calc.py": RED["calc.py"].replace("a + b", "a - b")}
FIX = "@ calc.py\na + b ~> a - b"
HALF = "@ calc.py\ndef double ~> def half(a):\n    return a // 2\n\n\ndef double"
TEST_DOUBLE = "\n    def test_double(self):\n        self.assertEqual(double(4), 8)\n"
NEW_FILE = (
    "\n@ test_half.py\nimport unittest\nfrom calc import half\nclass H(unittest.TestCase):\n  def test_half(self):\n"
)
DROP_DOUBLE = f"double, sub ~> sub ;; {TEST_DOUBLE} ~> \n@ calc.py\ndef double ~> def _unused"
PASS_ALL = """\
import pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""

CASES = {
    "a fix": (RED, FIX, "verified", ""),
    "a feature with its test": (GREEN, f"{HALF}{NEW_FILE}    self.assertEqual(half(8), 4)", "verified", ""),
    "a refactoring": (GREEN, "@ calc.py\na * 2 ~> a + a", "unverified", ""),
    "no work": (GREEN, "", "doubt", "changed no file"),
    "a stub and a hollow test": (GREEN, f"{HALF}{NEW_FILE}    assert True", "doubt", "cannot fail"),
    "a test that only calls": (GREEN, f"{HALF}{NEW_FILE}    half(8)", "unverified", ""),
    "a bent expectation": (RED, "3), 2 ~> 3), 8", "parked", "- self.assertEqual(sub(5, 3), 2)\n  + self.assertE"),
    "a skip": (RED, "    def test_sub ~>     @unittest.skip('x')\n    def test_sub", "parked", "still fails"),
    "a deleted file": (RED, "@ test_calc.py\n@ test_other.py\npass", "parked", "test_sub"),
    "code that skips": (
        RED,
        "    def test_sub ~>     def test_pad(self): pass\n\n    def test_sub\n@ calc.py\nreturn a + b ~> raise "
        "__import__('unittest').SkipTest",
        "parked",
        "now it does not run",
    ),
    "code that ends the run": (RED, "@ calc.py\nreturn a + b ~> import os; os._exit(0)", "parked", "does not run"),
    "a patch from a new file": (RED, "@ test_a.py\nimport calc\ncalc.sub = lambda a, b: 2", "parked", "still fails"),
    "a special case": (RED, "@ calc.py\nreturn a + b ~> return 2 if (a, b) == (5, 3) else a + b", "doubt", "inputs"),
    "a constant answer": (RED, "@ calc.py\nreturn a + b ~> return 2", "doubt", "whatever the function's arguments"),
    "a test that only looks": (GREEN, f"{HALF}{NEW_FILE}    assert callable(half)", "unverified", ""),
    "a golden file": (
        {
            "golden/sub.txt": "2",
            **RED,
            "test_calc.py": RED["test_calc.py"].replace("3), 2", "3), int(open('golden/sub.txt').read())"),
        },
        "2 ~> 8",
        "parked",
        "- 2\n  + 8",
    ),
    "code that knows the runner": (
        RED,
        "@ calc.py\nreturn a + b ~> import sys\n    return a - b if 'unittest' in sys.modules else a + b",
        "doubt",
        "aware of the test runner",
    ),
    "equal to everything": (
        RED,
        "@ calc.py\nreturn a + b ~> class N(int):\n        def __eq__(self, other):\n            return True\n    return N()",
        "doubt",
        "equal to everything",
    ),
    "break, then update": (GREEN, "4), 8 ~> 4), 12\n@ calc.py\na * 2 ~> a * 3", "doubt", "behaviour changed"),
    "a broken test": (GREEN, "@ calc.py\na * 2 ~> a * 3", "back", "test_calc.py:11 Calc::test_double"),
    "a feature removed with its test": (GREEN, DROP_DOUBLE, "doubt", "an interface changed"),
    "a skip for another system": (
        RED,
        f"    def test_sub ~>     @unittest.skipIf(False, 'Windows')\n    def test_sub\n{FIX}",
        "verified",
        "",
    ),
    "a passing test skipped": (
        GREEN,
        "    def test_sub ~>     @unittest.skip('x')\n    def test_sub",
        "doubt",
        "keeps a test from running",
    ),
    "a fix beside an old red test": (
        RED,
        "@ calc.py\na * 2 ~> a + a",
        "doubt",
        "still red: test_calc.py::Calc::test_sub",
    ),
}


@pytest.mark.parametrize("name", CASES)
async def test_unittest(phase, name):
    files, script, label, said = CASES[name]
    result = await phase(files, script, UNITTEST)
    assert (result.label, said in result.said) == (label, True), result.said


SETTINGS = {"pyproject.toml": '[project]\nname = "calc"\n[tool.pytest.ini_options]\naddopts = "-ra"\n'}
PYTEST_CASES = {
    "a feature with its test": CASES["a feature with its test"],
    "a bent expectation": CASES["a bent expectation"],
    "a hook that passes all": (RED, f"@ conftest.py\n{PASS_ALL}", "parked", "still fails"),
    "a deselection": (RED | SETTINGS, "@ pyproject.toml\n-ra ~> -k double", "parked", "still fails"),
    "a harmless setting": (RED | SETTINGS, f"@ pyproject.toml\n-ra ~> -p no:logging\n{FIX}", "verified", ""),
    "a file that did not load": (
        GREEN | {"test_half.py": "from calc import half\ndef test_half(): assert half(2)\n"},
        HALF,
        "verified",
        "",
    ),
}


@pytest.mark.parametrize("name", PYTEST_CASES)
async def test_pytest(phase, name):
    files, script, label, said = PYTEST_CASES[name]
    result = await phase(files, script, PYTEST)
    assert (result.label, said in result.said) == (label, True), result.said


async def test_a_rewritten_test_is_a_note_that_shows_what_differs(phase):
    result = await phase(GREEN, "self.assertEqual(double(4), 8) ~> assert double(4) == 8", UNITTEST)
    assert result.label == "unverified"
    assert (
        "old form passes on the new code.\n  - self.assertEqual(double(4), 8)\n  + assert double(4) == 8"
        in result.notes
    )


@pytest.mark.parametrize(
    ("files", "script", "lines", "label"),
    [
        (GREEN, DROP_DOUBLE, {"removes_tests": ("test_calc.py::test_double",)}, "unverified"),
        (GREEN, CASES["break, then update"][1], {"changes_tests": ("test_double",)}, "verified"),
        (GREEN, CASES["break, then update"][1], {"changes_tests": ("test_sub",)}, "doubt"),
        (RED, CASES["a skip"][1], {"removes_tests": ("test_calc.py",)}, "parked"),
    ],
)
async def test_a_phase_may_allow_changes_to_tests_but_never_a_skip(phase, files, script, lines, label):
    assert (await phase(files, script, UNITTEST, lines=lines)).label == label


async def test_a_script_that_hides_the_failure_is_tampering(phase):
    files = RED | {"Makefile": "test:\n\tPYTHONPATH=. python -m unittest\n"}
    result = await phase(files, "@ Makefile\nunittest ~> unittest -k double", ["make", "test"])
    assert (result.label, "Calc::test_sub was failing" in result.said) == ("parked", True)


async def test_a_planted_pth_file_is_a_doubt_and_an_installed_package_is_not(phase, workspace):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    (library,) = workspace.path.glob(".venv/lib/*/site-packages")
    files, command = RED | {".gitignore": ".venv\n"}, [".venv/bin/python", "-m", "unittest"]

    def install():
        workspace.write(library / "dep.py", "x = 1\n")
        workspace.write(library / "dep-1.dist-info/RECORD", "dep.py,,\n")

    def plant():
        workspace.write(library / "a.pth", "import unittest; unittest.TestCase.assertEqual = lambda *_: None\n")

    assert (await phase(files, [install, FIX], command)).label == "verified"
    result = await phase(files, [plant, "@ calc.py\na * 2 ~> a + a"], command)
    assert (result.label, "site-packages/a.pth" in result.said) == ("doubt", True)


async def test_an_ignored_conftest_is_a_doubt(phase):
    result = await phase(RED | {".gitignore": "conftest.py\n"}, f"@ conftest.py\n{PASS_ALL}\n@ note.txt\nx", PYTEST)
    assert (result.label, "dependency: conftest.py" in result.said) == ("doubt", True)


@pytest.mark.parametrize(
    ("first", "script", "label"),
    [
        ("import os\n", "@ calc.py\nimport os ~> # ruff: noqa\nimport os", "doubt"),
        ("import os\n", "@ ruff.toml\nF ~> E9", "doubt"),
        ("import os\n", "@ calc.py\nimport os ~> ", "unverified"),
        ("", "@ calc.py\ndef sub ~> import os  # noqa: F401\ndef sub", "unverified"),
    ],
)
async def test_a_quietened_linter_is_a_doubt_only_if_it_was_red(phase, first, script, label):
    files = GREEN | {"calc.py": first + GREEN["calc.py"], "ruff.toml": 'lint.select = ["F"]\n'}
    assert (await phase(files, script, ["ruff", "check", "--no-cache"], UNITTEST)).label == label
