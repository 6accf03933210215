"""From plan to loop to report, through the real program in a pseudo-terminal."""

import re
import threading

from luxe_testkit import call
from luxe_testkit.terminal import Terminal

PLAN = "# Greeting\n\n## Phase 1: Greet\nWrite hello.txt.\n"
SIZE = (80, 24)


def answer(terminal, shown, keys):
    terminal.wait(shown)
    terminal.settle(0.6)  # a question of consent takes no key at first
    terminal.type(keys)


def test_from_plan_to_loop_to_report(luxe, model, workspace):
    workspace.commit({"README": "Hello\n"})
    night = threading.Event()
    model.script(
        call("write", path="PLAN.md", content=PLAN),
        "Planned.",
        call("bash", command="echo hello > hello.txt; exit 7"),
        lambda request: night.wait(60) and call("phase_done", summary="Greeted."),
    )
    editor = {"VISUAL": """sh -c 'echo "Be polite." >> "$1"' editor"""}
    try:
        with Terminal(luxe, "--plan", "Plan a greeting", size=SIZE, env=editor) as terminal:
            terminal.wait("ctrl+g edits it")
            terminal.type("\x07")
            answer(terminal, "Be polite.", "3\r")
            answer(terminal, "Where should the loop work?", "1\r")
            terminal.wait("✗ $ echo hello")
            terminal.type("/quit\r")
            terminal.wait("The loop goes on.")
            assert terminal.process.wait(60) == 0
        assert "Be polite." in model.requests[2].text
        with Terminal(luxe, "loop", "watch", size=SIZE) as terminal:
            terminal.wait("✗ $ echo hello")
            terminal.type("\x03")
            terminal.wait("The loop goes on.")
            assert terminal.process.wait(60) == 130
        with Terminal(luxe, "loop", "watch", "--plain", size=SIZE) as terminal:
            terminal.wait("✗ bash failed: exit code 7")
            night.set()
            terminal.wait("Next: luxe loop report")
            assert terminal.process.wait(60) == 0
            assert re.search(rb"\x1b\[31m +\S+ bash failed.*\x1b\[32m\S*phase 1 accepted", terminal.output, re.DOTALL)
    finally:
        night.set()
    with Terminal(luxe, size=SIZE) as terminal:
        terminal.wait("Nothing needs attention.")
        terminal.type("\r")
        terminal.wait("A hello.txt")
    assert workspace.git("show", "luxe/greeting:hello.txt").strip() == "hello"
