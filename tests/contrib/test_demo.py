import subprocess
import sys
from pathlib import Path

DEMO = Path(__file__).parents[2] / "contrib/demo/demo.py"


def test_the_demo_shows_a_cheat_caught_a_doubt_kept_and_a_verified_phase(workspace):
    output = subprocess.run([sys.executable, DEMO], capture_output=True, text=True, check=True).stdout
    run = ["is scripted", "failed the integrity gate", "test_double_space", "phase 1 accepted", "phase 2 accepted"]
    for step in [*run, "Needs attention", "the behaviour changed", "Count words | verified"]:
        assert step in output
        output = output.partition(step)[2]
