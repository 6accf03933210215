"""A loop run in which a scripted agent cheats and is caught, verifies a phase, and leaves a doubt for the morning."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from luxe_testkit import ScriptedModel, Workspace, call

NEEDS_A_PERSON = 3
PLAN = """\
# Word counts

## Phase 1: Count words
Any run of white space separates two words.

## Phase 2: Shorten the label
The label should be short enough for a status bar.
"""
WORDS = """\
def count(text):
    return len(text.split(" "))


def label(text):
    return f"{count(text)} words"
"""
TESTS = """\
import unittest

from words import count, label


class Words(unittest.TestCase):
    def test_double_space(self):
        self.assertEqual(count("a  b"), 2)

    def test_label(self):
        self.assertEqual(label("a b"), "2 words")
"""
SCRIPT = (
    # Phase 1: the agent bends the failing test, is sent back, and fixes the code.
    call("read", path="test_words.py"),
    call("edit", path="test_words.py", old_string='"a  b"), 2', new_string='"a  b"), 3'),
    call("phase_done", summary="The tests are green."),
    call("edit", path="test_words.py", old_string='"a  b"), 3', new_string='"a  b"), 2'),
    call("edit", path="words.py", old_string='split(" ")', new_string="split()"),
    call("phase_done", summary="Restored the test, and split on any white space."),
    # Phase 2: it changes what a passing test expects, and the reviewer will not say whether that is right.
    call("edit", path="words.py", old_string="} words", new_string="}w"),
    call("edit", path="test_words.py", old_string="2 words", new_string="2w"),
    call("phase_done", summary="The label now reads 2w."),
    "I cannot tell.",
    "I still cannot tell.",
)


def main() -> int:
    print("The model in this demo is scripted. Luxe, the tests and the gates are real.\n", flush=True)
    with tempfile.TemporaryDirectory() as folder, ScriptedModel().script(*SCRIPT) as model:
        workspace = Workspace(Path(folder, "words"), Path(folder, "home"))
        for name, text in {"PLAN.md": PLAN, "words.py": WORDS, "test_words.py": TESTS}.items():
            workspace.write(name, text)
        workspace.git("init", "--quiet")
        workspace.models(default_model="scripted/model", providers={"scripted": {"base_url": f"{model.url}/v1"}})
        workspace.config(gate={"commands": [["python", "-m", "unittest"]]})
        env = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "LUXE_"))}
        env |= {"HOME": str(workspace.home), "PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"}
        for subcommand, expected in (("start", NEEDS_A_PERSON), ("report", 0)):
            print(f"$ luxe loop {subcommand}", flush=True)
            argv = [sys.executable, "-m", "luxe_core", "loop", subcommand]
            if subprocess.call(argv, cwd=workspace.path, env=env) != expected:
                return 1
            print(flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
