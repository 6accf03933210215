"""What a night on an ordinary project meets: a red test, a slip that is mended, and two phases in one file."""

import json
import sys
import threading

from luxe_core import markdown_text
from luxe_testkit import call, wait_until

TESTS = """\
import unittest
import calc


class Calc(unittest.TestCase):
    def test_one(self):
        self.assertEqual(calc.ONE, 1)

    def test_two(self):
        self.assertEqual(calc.TWO, 2)
"""


def shell(command):
    return call("bash", command=command)


def done(summary):
    return call("phase_done", summary=summary)


def test_a_red_test_costs_no_round_once_explained_and_no_attention_once_mended(workspace, luxe, crew, phases):
    phases(None, None, files={"test_calc.py": TESTS, "calc.py": "ONE = 0\nTWO = 0\n"})
    workspace.config(gate={"commands": [[sys.executable, "-S", "-m", "unittest"]], "review": False})
    checked = luxe("loop", "check", "--commit", "--max-time", "2h").stdout
    assert "Red already: test_calc.py::Calc::test_one" in checked
    assert "`luxe loop start --max-time 2h --commit`" in checked

    crew.scripts["1"] = [shell("echo ONE = 1 >> calc.py"), done("Mended ONE. test_two is for phase 2.")]
    crew.scripts["2"] = [call("phase_blocked", reason="Why?"), shell("echo TWO = 2 >> calc.py"), done("Mended TWO.")]
    assert "Next: luxe loop start --max-time 90m  #" in luxe("loop", "start", "--max-time", "1h30m").stdout
    assert len(crew.requests["1"]) == 2
    report = luxe("loop", "report").stdout
    assert "**Phase 1:** Red before this phase" in report
    assert "Claim 1: commands failed only in what was red before" in report

    assert luxe("loop", "start").returncode == 0
    assert "Luxe accepted phase" not in crew.requests["2"][-1].text
    assert "2 of 2 phases done, 2 verified" in luxe("loop", "report").stdout


def test_a_conflict_is_found_before_the_checks_and_the_first_summary_outlasts_it(workspace, luxe, crew, phases):
    phases("none", "none", files={"both.txt": "\n", ".gitignore": "conftest.py\n"})
    workspace.write("PLAN.md", workspace.read("PLAN.md").replace("# Parts", "# Plan: Parts"))
    workspace.git("commit", "--quiet", "--all", "--author", "tidy[bot] <bot@example.com>", "--message", "BY A BOT")
    fails_phase_2_alone = ["sh", "-c", "! grep -qx two both.txt"]
    workspace.config(gate={"commands": [fails_phase_2_alone], "review": False})
    has_begun = threading.Event()
    crew.scripts["1"] = [lambda _: has_begun.wait(60) and shell("echo one > both.txt")]
    crew.scripts["2"] = [
        lambda _: has_begun.set() or shell("echo two > both.txt; echo pass > conftest.py"),
        lambda _: wait_until(lambda: workspace.git("show", "luxe/parts:both.txt") == "one\n") and done("Built two."),
        shell("echo one two > both.txt"),
        done("Resolved it."),
    ]
    assert luxe("loop", "start", "--jobs", "2").returncode == 3
    assert "BY A BOT" not in crew.requests["2"][0].text
    assert "these files conflict" in crew.requests["2"][2].last
    second = json.loads(luxe("loop", "report", "--json").stdout)["phases"][1]
    assert second["summary"] == "Built two. Later: Resolved it."
    assert "The environment that runs the tests changed" in second["attention"][0]  # the merge has not hidden that


def test_a_name_with_double_underscores_stays_text_in_the_report():
    assert markdown_text("__len__ of my_list") == r"\_\_len\_\_ of my_list"


def test_a_baseline_that_hangs_says_what_runs_and_what_to_do(workspace, model, luxe, plan):
    workspace.config(gate={"commands": [["sh", "-c", "sleep 600"]], "timeout_secs": 1})
    said = luxe("loop", "check").stderr
    assert all(words in said for words in ("600'` has run for", "of 1s (gate.timeout_secs)", "If it hangs, stop"))


def test_help_lists_only_the_flags_that_mean_something_there(luxe):
    listed = luxe("loop", "start", "--headless", "--help").stdout
    assert all(flag in listed for flag in ("--model", "--on-ask", "--format", "--trust-project"))
    assert not any(flag in listed for flag in ("--headless", "--prompt", "--resume", "--continue", "--fork", "--plan"))
