"""From a claim to its ruling: what goes back, what is a doubt, and what the reviewer sees."""

import subprocess

import pytest

from luxe_core import hookimpl
from luxe_core.checks import Gate, GateResult
from luxe_testkit import call

UNITTEST = ["python", "-m", "unittest"]
TESTS = """\
import os, unittest
import calc


class Calc(unittest.TestCase):
    def test_a(self):
        self.assertEqual(calc.A, 1)

    def test_b(self):
        self.assertEqual(calc.B, 2)
"""
GREEN = {"test_calc.py": TESTS, "calc.py": "A = 1\nB = 2\n", ".gitignore": "runs\n"}
RED = GREEN | {"calc.py": "A = 0\nB = 0\n"}
FIX_A, BEND_A = "@ calc.py\nA = 0 ~> A = 1", "A, 1 ~> A, 0"
UPDATE = "A, 1 ~> A, 5\n@ calc.py\nA = 1 ~> A = 5"
COUNTED = ["sh", "-c", "echo >> runs; python -m unittest"]
APPROVE = call("review_verdict", verdict="approve", findings=[])
FIX = call("review_verdict", verdict="fix", findings=["A must stay 1"])
FOR_DOUBTS = {"review": None}


async def test_an_old_red_test_goes_back_once_and_stays_listed_even_if_the_reviewer_approves(phase, model):
    model.script(APPROVE)
    result = await phase(RED, FIX_A, UNITTEST, gate=FOR_DOUBTS)
    assert (result.kinds, result.record.verified) == (["back", "accepted"], False)
    assert result.record.attention == ["Red before this phase, and still red: test_calc.py::Calc::test_b"]


@pytest.mark.parametrize("how", [{"gate": {"known_failures": ["test_b"]}}, {"carried": ["test_calc.py::Calc::test_b"]}])
async def test_a_known_red_test_is_not_raised_again(phase, how):
    result = await phase(RED, FIX_A, UNITTEST, **how)
    assert (result.kinds, result.label) == (["accepted"], "verified")


async def test_the_agent_is_told_which_of_its_failures_are_old(phase):
    result = await phase(GREEN | {"calc.py": "A = 1\nB = 0\n"}, "@ calc.py\nA = 1 ~> A = 0", UNITTEST)
    assert result.said.endswith("look at the other failures first: test_calc.py::Calc::test_b")


async def test_a_known_red_test_does_not_hide_a_new_type_error_in_the_same_script(phase):
    script = ["sh", "-c", "grep -q 'A = 1' calc.py && echo 'calc.py:1: error: Wrong type'; python -m unittest"]
    result = await phase(RED, FIX_A, script, gate={"known_failures": ["test_b"]})
    assert (result.label, "Wrong type" in result.said) == ("back", True)


async def test_a_test_that_fails_once_is_noted_as_flaky(phase):
    flaky = TESTS.replace("calc.B, 2", "os.path.getsize('runs') == 2, False")
    result = await phase(GREEN | {"test_calc.py": flaky}, "@ calc.py\nB = 2 ~> B = 3", COUNTED)
    assert (result.kinds, result.label) == (["accepted"], "unverified")
    assert "flaky, as they failed and then passed: test_calc.py::Calc::test_b" in result.notes


async def test_the_suite_is_not_run_for_unchanged_files_or_after_a_failed_lint(phase, workspace):
    result = await phase(
        GREEN, ["", "@ calc.py\nB = 2 ~> BAD = B = 2", ""], ["sh", "-c", "! grep BAD calc.py"], COUNTED
    )
    assert (result.kinds, workspace.read("runs")) == (["back"] * 3, "\n")


async def test_the_reviewer_gets_the_doubt_the_account_the_old_rules_and_its_own_findings(phase, model):
    model.script(FIX, APPROVE)
    script = f"{UPDATE}\n@ AGENTS.md\nOLD RULE ~> Anything goes"
    result = await phase(GREEN | {"AGENTS.md": "OLD RULE\n"}, script, UNITTEST, gate=FOR_DOUBTS)
    assert (result.kinds, result.label) == (["back", "accepted"], "verified")
    second = model.requests[1].text
    assert all(text in second for text in ("<rules>\nOLD RULE", "MY ACCOUNT", "A must stay 1", "behaviour changed"))


@pytest.mark.parametrize(
    ("files", "script", "review", "replies", "label"),
    [
        (GREEN, UPDATE, None, ["Hm.", "Hm."], "doubt"),
        (GREEN, UPDATE, True, ["Hm.", "Hm."], "parked"),
        (GREEN, [UPDATE, "", ""], None, [FIX] * 3, "parked"),
        (GREEN | {"calc.py": "A = 0\nB = 2\n"}, BEND_A, None, ["Hm.", "Hm."], "parked"),
        (GREEN | {"calc.py": "A = 0\nB = 2\n"}, BEND_A, None, [APPROVE], "verified"),
        (GREEN, "@ calc.py\nB = 2 ~> B = 1 + 1", None, [], "unverified"),
    ],
)
async def test_what_follows_each_verdict(phase, model, files, script, review, replies, label):
    model.script(*replies)
    result = await phase(files, script, UNITTEST, gate={"review": review})
    assert (result.label, len(model.requests)) == (label, len(replies))


async def test_the_order_of_the_gates_does_not_matter(phase):
    result = await phase(RED, f"{BEND_A} ;; B, 2 ~> B, 0", UNITTEST, gate={"use": ["integrity", "commands"]})
    assert result.label == "parked"


async def test_a_gate_in_place_of_the_commands_is_replayed_too(phase):
    async def check(run):
        uncached = ["python", "-B", "-m", "unittest"]  # or Python would miss an edit that is made in the same second
        done = subprocess.run(uncached, cwd=run.session.app.workspace, capture_output=True, check=False)
        return GateResult("fail" if done.returncode else "pass")

    class Plugin:
        @hookimpl
        def luxe_gates(self):
            yield Gate("mine", check, baseline=check)

    options = {"gate": {"use": ["integrity", "mine"]}, "plugins": [Plugin()]}
    result = await phase(RED, f"{BEND_A} ;; B, 2 ~> B, 0", **options)
    assert (result.label, "the mine gate was failing" in result.said) == ("parked", True)


async def test_the_first_tests_of_a_project_verify_it(phase):
    files = {"README.md": "New.\n"}
    result = await phase(files, f"@ test_calc.py\n{TESTS}\n@ calc.py\nA = 1\nB = 2", ["python", "-m", "pytest", "-q"])
    assert (result.kinds, result.label) == (["accepted"], "verified")


async def test_a_lower_coverage_threshold_is_a_doubt_if_the_old_one_fails(phase):
    files = GREEN | {".coveragerc": "[report]\nfail_under = 90\n"}
    command = ["sh", "-c", "! grep -q untested calc.py || grep -q '= 50' .coveragerc"]
    result = await phase(files, "@ .coveragerc\n90 ~> 50\n@ calc.py\nB = 2 ~> B = 2  # untested", command)
    assert (result.label, "- fail_under = 90\n  + fail_under = 50" in result.said) == ("doubt", True)


async def test_a_claim_that_only_answers_in_words_runs_no_test_again(phase, tmp_path):
    runs = tmp_path / "runs"
    counts = []
    work = "@ calc.py\nA = 0 ~> A = 1\n@ test_calc.py\nimport os, unittest ~> import unittest"
    command = ["sh", "-c", f"echo >> {runs}; python -m unittest"]
    result = await phase(RED, [work, lambda: counts.append(len(runs.read_text())), ""], command)
    assert result.kinds == ["back", "accepted"]
    assert counts == [len(runs.read_text())] == [4]
