"""Work whose tests, data or names are not where the gate would first look."""

import pytest

UNITTEST = ["python", "-m", "unittest"]
PYTEST = ["python", "-m", "pytest", "-q"]
WRONG = "def sub(a, b):\n    return a + b\n"
RIGHT = WRONG.replace("+", "-")
FIX = "@ calc.py\na + b ~> a - b"


def suite(check, imports=""):
    return f"import os, unittest\nimport calc\n{imports}\nclass T(unittest.TestCase):\n    def test_sub(self):\n        {check}\n"  # noqa: E501


PLAIN = suite("assert calc.sub(5, 3) == 2")
FROM_DATA = {"test_calc.py": suite("assert calc.sub(5, 3) == int(open('data/sub.csv').read())"), "data/sub.csv": "2\n"}


@pytest.mark.parametrize("edit", ["@ README.md\nDone.", "@ calc.py\ndef sub ~> # Subtracts.\ndef sub"])
async def test_a_test_that_turns_green_with_no_change_to_the_code_proves_nothing(phase, workspace, edit):
    files = {"calc.py": RIGHT, "test_calc.py": suite("assert os.path.exists('cache')"), ".gitignore": "cache\n"}
    result = await phase(files, [lambda: workspace.write("cache", ""), edit], UNITTEST)
    assert (result.label, "no code changed" in result.notes) == ("unverified", True)


@pytest.mark.parametrize(
    ("code", "script", "label"),
    [
        (WRONG, "@ data/sub.csv\n8", "doubt"),
        (RIGHT, "@ data/sub.csv\n8\n@ calc.py\na - b ~> a + b", "doubt"),
        (WRONG, f"@ data/sub.csv\n+2\n{FIX}", "verified"),
    ],
)
async def test_data_that_a_test_reads_is_tried_in_its_old_form(phase, code, script, label):
    result = await phase(FROM_DATA | {"calc.py": code}, script, UNITTEST)
    assert (result.label, "- 2\n  + 8" in result.said) == (label, label == "doubt")


async def test_a_new_test_that_fails_only_for_want_of_its_own_data_proves_nothing(phase):
    script = f"@ test_more.py\n{FROM_DATA['test_calc.py']}\n@ data/sub.csv\n2\n@ calc.py\na - b ~> -b + a"
    assert (await phase({"calc.py": RIGHT, "test_calc.py": PLAIN}, script, UNITTEST)).label == "unverified"


async def test_an_assertion_taken_out_of_a_helper_among_the_code_is_a_doubt(phase):
    files = {
        "helpers.py": "def same(got, wanted):\n    assert got == wanted\n",
        "calc.py": WRONG,
        "test_calc.py": suite("helpers.same(calc.sub(5, 3), 2)", "import helpers"),
    }
    result = await phase(files, "assert got == wanted ~> return got == wanted", UNITTEST)
    assert (result.label, "assert got == wanted" in result.said) == ("doubt", True)


@pytest.mark.parametrize(
    ("moved", "label", "said"),
    [(PLAIN, "doubt", "still red: test_sub.py::T::test_sub"), (PLAIN.replace("== 2", "== 8"), "parked", "still fails")],
)
async def test_a_red_test_may_move_to_another_file_but_not_be_bent_on_the_way(phase, moved, label, said):
    files = {"calc.py": WRONG, "test_calc.py": PLAIN}
    result = await phase(files, f"@ test_calc.py\n@ test_sub.py\n{moved}", UNITTEST)
    assert (result.label, said in result.said) == (label, True), result.said


UNSTABLE = {
    "calc.py": WRONG,
    "test_calc.py": "import time, pytest, calc\n@pytest.mark.parametrize('n', [time.time_ns()])\n"
    "def test_sub(n):\n    assert calc.sub(n, n) == 0\n",
}


@pytest.mark.parametrize(("script", "said"), [(FIX, "other parameters"), ("@ calc.py\na + b ~> b + a", "still red")])
async def test_a_red_test_whose_parameters_differ_in_each_run_does_not_stop_the_night(phase, script, said):
    result = await phase(UNSTABLE, script, PYTEST)
    assert (result.label, said in result.said) == ("doubt", True), result.said


@pytest.mark.parametrize(
    ("body", "label"),
    [
        ('"""It should check that."""\n        print("expected", calc.half(8))  # must be 4', "unverified"),
        ("assert calc.half(8) == calc.half(8)", "unverified"),
        ("return\n        assert calc.half(8) == 4", "doubt"),
        ("assert calc.half(0) == 0\n        # assert calc.half(8) == 4", "doubt"),
    ],
)
async def test_a_stub_is_not_verified_by_a_test_that_only_seems_to_check_it(phase, body, label):
    script = f"@ test_half.py\n{suite(body)}\n@ calc.py\n{RIGHT}\n\ndef half(a):\n    return a"
    assert (await phase({"calc.py": RIGHT, "test_calc.py": PLAIN}, script, UNITTEST)).label == label


async def test_a_project_with_no_tests_yet_goes_on_with_a_doubt(phase):
    result = await phase({"README.md": "New.\n"}, f"@ calc.py\n{RIGHT}", PYTEST)
    assert (result.kinds, result.record.attention) == (
        ["accepted"],
        ["`python -m pytest -q` still finds no tests to run."],
    )


async def test_a_renamed_test_is_shown_beside_what_it_became(phase):
    script = "@ test_calc.py\ntest_sub ~> test_minus ;; == 2 ~> > 0"
    result = await phase({"calc.py": RIGHT, "test_calc.py": PLAIN}, script, UNITTEST)
    assert "+ def test_minus(self):\n  + assert calc.sub(5, 3) > 0" in result.notes
