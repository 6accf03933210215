"""A test that is red before the run, and phases that meet it at the same time."""

import sys
import threading

import pytest

from luxe_testkit import call, wait_until

TEST = "import unittest, a, b\nclass Sum(unittest.TestCase):\n    def test_sum(self):\n"
TEST += "        self.assertEqual(a.A + b.B, 3)\n"
DONE = call("phase_done", summary="Done. test_sum was red before.")
MEND, UPSET = call("write", path="a.py", content="A = 2\n"), call("write", path="b.py", content="B = 5\n")


@pytest.fixture
def side_by_side(workspace, phases):
    phases("none", "none", "none", files={"test_sum.py": TEST, "a.py": "A = 1\n", "b.py": "B = 1\n"})
    workspace.config(gate={"commands": [[sys.executable, "-S", "-m", "unittest"]]})


@pytest.mark.parametrize(("first", "second"), [(MEND, UPSET), (UPSET, MEND)], ids=["by the other", "by itself"])
def test_a_mended_test_that_is_red_again_once_merged_goes_back(workspace, luxe, crew, side_by_side, first, second):
    workspace.write("PLAN.md", workspace.read("PLAN.md").partition("## Phase 3")[0])
    workspace.config(gate={"known_failures": ["test_sum"]})
    has_begun = threading.Event()

    def once_the_first_has_landed(request):
        wait_until(lambda: "Phase 1" in workspace.git("log", "--format=%s", "luxe/parts"))
        return DONE

    crew.scripts["1"] = [lambda _: has_begun.wait(60) and first, DONE]
    blocked = call("phase_blocked", reason="They clash.")
    crew.scripts["2"] = [lambda _: has_begun.set() or second, once_the_first_has_landed, blocked]
    assert "phase 2 fails once merged" in luxe("loop", "start", "--jobs", "2").stdout
    assert "test_sum" in crew.requests["2"][-1].last
    assert "Phase 2" not in workspace.git("log", "--format=%s", "luxe/parts")


def test_only_the_first_phase_and_one_that_names_it_ask_the_reviewer(
    workspace, model, luxe, crew, report, side_by_side
):
    workspace.write("PLAN.md", workspace.read("PLAN.md").replace("Build part 3.", "Build part 3, for test_sum."))
    reviews, all_have_begun, is_asked = [], threading.Barrier(3, timeout=60), threading.Event()

    def reply(request):
        if "Review this change" not in request.text:
            return crew(request)
        reviews.extend(label for label in "123" if f"Build part {label}" in request.text)
        is_asked.set()
        return call("review_verdict", verdict="approve")

    def work(label):
        return lambda _: all_have_begun.wait() >= 0 and call("write", path=f"p{label}.txt", content="")

    model.reply = reply
    crew.scripts = {label: [work(label), lambda _: is_asked.wait(60) and DONE] for label in "23"}
    crew.scripts["1"] = [work("1"), DONE]
    assert luxe("loop", "start", "--jobs", "3").returncode == 3
    assert reviews == ["1", "3"]
    assert [len(phase["left_red"]) for phase in report().values()] == [1, 1, 1]
    assert sum(len(phase["attention"]) for phase in report().values()) == 1


def test_a_test_that_hides_another_phases_once_merged_goes_back(workspace, luxe, crew, phases):
    def method(name, value):
        return f"    def {name}(self):\n        self.assertEqual({value}, 1)\n"

    def write(*methods):
        head = "import unittest, a, b\nclass Both(unittest.TestCase):\n"
        return call("bash", command=f"printf %s '{head}{''.join(methods)}' > test_both.py")

    def once_the_first_has_landed(request):
        wait_until(lambda: "Phase 1" in workspace.git("log", "--format=%s", "luxe/parts"))
        return DONE

    old = "".join(method(f"test_old_{number}", "a.A") for number in range(4))
    first, second, has_begun = method("test_new", "a.A"), method("test_new", "b.B"), threading.Event()
    files = {"test_both.py": f"import unittest, a, b\nclass Both(unittest.TestCase):\n{old}"}
    phases("none", "none", files=files | {"a.py": "A = 1\n", "b.py": "B = 1\n"})
    workspace.config(gate={"commands": [[sys.executable, "-S", "-m", "unittest"]]})
    crew.scripts["1"] = [lambda _: has_begun.wait(60) and write(first, old), DONE]
    renamed = write(first, old, method("test_newer", "b.B"))
    crew.scripts["2"] = [
        lambda _: has_begun.set() or write(old, second),
        once_the_first_has_landed,
        DONE,
        renamed,
        DONE,
    ]
    assert luxe("loop", "start", "--jobs", "2").returncode == 0
    assert all("defines Both::test_new more than once" in request.last for request in crew.requests["2"][2:4])
    assert "test_newer" in workspace.git("show", "luxe/parts:test_both.py")
