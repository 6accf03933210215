import json
import re
import sys

import pytest

from luxe_testkit import call

PLAN = "# Files\n\n## Phase 0 — First\nWrite a.txt.\n\n## Phase 1 — Second\nWrite b.txt.\n"


@pytest.fixture
def plan(workspace):
    workspace.commit({"PLAN.md": PLAN, ".gitignore": "__pycache__/\n"})
    return PLAN


@pytest.fixture
def status(luxe):
    return lambda: json.loads(luxe("loop", "status", "--json").stdout)


@pytest.fixture
def report(luxe):
    """The report's phases, by their labels."""
    return lambda: {phase["label"]: phase for phase in json.loads(luxe("loop", "report", "--json").stdout)["phases"]}


class Crew:
    """A scripted model with a script for each phase. With none left, it writes `pLABEL.txt` and claims."""

    def __init__(self):
        self.scripts, self.requests = {}, {}

    def __call__(self, request):
        label = re.findall(r"Your task is phase (\w+)", request.text)[-1]
        self.requests.setdefault(label, []).append(request)
        if script := self.scripts.get(label):
            step = script.pop(0)
            return step(request) if callable(step) else step
        if request.conversation.turns[-1].role == "user" and not request.results:
            return call("write", path=f"p{label}.txt", content=f"{label}\n")
        return call("phase_done", summary=f"Built {label}.")


@pytest.fixture
def crew(model):
    model.reply = Crew()
    return model.reply


@pytest.fixture
def phases(workspace):
    """Commit a plan with a phase for each argument, which is its `After:` line or None."""

    def commit(*afters, files=None):
        lines = (f"After: {after}\n" if after else "" for after in afters)
        plan = "".join(f"## Phase {n}: Part {n}\n{line}Build part {n}.\n\n" for n, line in enumerate(lines, 1))
        workspace.commit({"PLAN.md": f"# Parts\n\n{plan}", **(files or {})})

    return commit


@pytest.fixture
def checkout(workspace):
    """All of the user's that a run on its own branch must leave alone: files, index, HEAD and their own branch."""

    def look():
        paths = (path for path in workspace.path.rglob("*") if path.is_file())
        ours = {".git", ".luxe"}
        files = {path: path.read_bytes() for path in paths if path.relative_to(workspace.path).parts[0] not in ours}
        git_files = [(workspace.path / ".git" / name).read_bytes() for name in ("index", "HEAD", "config")]
        return files, git_files, workspace.git("rev-parse", "HEAD")

    return look


@pytest.fixture
def calculator(workspace):
    """One phase, a test that fails, and a gate that runs it."""
    test = "import unittest\nfrom calc import add\n\n\nclass Add(unittest.TestCase):\n"
    test += "    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n\n"
    test += "    def test_zero(self):\n        self.assertEqual(add(0, 0), 0)\n"
    calc = "def add(a, b):\n    return a - b\n"
    workspace.commit({"PLAN.md": "## Phase 0 - Add\nFix add.\n", "calc.py": calc, "test_calc.py": test})
    workspace.config(gate={"commands": [[sys.executable, "-S", "-m", "unittest"]]})
