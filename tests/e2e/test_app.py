"""The real program in a pseudo-terminal."""

import os
import re
import signal
import termios

from luxe_testkit import call, is_running, wait_until
from luxe_testkit.terminal import Terminal

COLOUR = rb"\x1b\[[\d;]*[34]8;[25];"


def test_from_plan_to_build(luxe, model, workspace):
    options = [{"label": "Words", "reason": "Like wc -w"}, {"label": "Lines", "reason": "Like wc -l"}]
    model.script(
        call("question", questions=[{"question": "Count what?", "options": options, "recommended": "Words"}]),
        call("write", path="count.py", content="too early\n"),
        call("write", path="PLAN.md", content="# Count\n\n## Phase 0\nCount lines.\n"),
        "Planned.",
        call("write", path="count.py", content="print(1)\n"),
        "Built.",
    )
    with Terminal(luxe, size=(80, 24)) as terminal:
        terminal.wait("─ build ─")
        terminal.type("\x1b[Z")
        terminal.wait("─ plan ─")
        terminal.type("Plan a counter\r")
        terminal.wait("╭─ Question")
        terminal.wait("Type your own answer")
        terminal.type("2")
        terminal.wait("Build it here")
        assert not (workspace.path / "count.py").exists()
        terminal.settle(0.6)
        terminal.type("1\r")
        terminal.wait("Built.")
        terminal.wait("─ build ─")
        terminal.wait(lambda: terminal.screen.title == "Luxe · project · Plan a counter")
        terminal.type("/exit\r")
        terminal.wait("luxe --resume")
        app, _, scrollback = terminal.output.decode().partition("\x1b[?1049l")
        assert re.search(r"(?s)Built\..*2 files changed:.*count\.py +\+1 -0.*Cost: ", scrollback)
        assert app.index("\x1b[22;2t") < app.index("\x1b]2;") < app.rindex("\x1b]2;") < app.index("\x1b[23;2t")
        assert terminal.process.wait(60) == 0
        assert termios.tcgetattr(terminal.device)[3] & termios.ECHO
        assert re.search(COLOUR, terminal.output)
    assert workspace.read("count.py") == "print(1)\n"
    with Terminal(luxe, "--continue", size=(80, 50), env={"LINES": "24"}) as terminal:
        terminal.wait("→ Lines")


def test_keys_typed_from_the_moment_of_launch_are_kept(luxe, model):
    model.script("Heard.")
    with Terminal(luxe, env={"NO_COLOR": "1"}) as terminal:
        terminal.type("early ")
        terminal.wait(lambda: b"\x1b]11;?" in terminal.output)
        terminal.type("\x1b[200~bird\ré\x1b[201~\r")
        terminal.wait("Heard.")
        assert "▌ early bird\n ▌ é" in terminal.text
        assert not re.search(COLOUR, terminal.output)
        terminal.type("so \x1b]11;rgb:1616/18")  # as a slow link delivers the terminal's answers: late, and in pieces
        terminal.wait("│ so")
        terminal.type("18/1d1d\x1b\\\x1b[?62;22clate")
        terminal.wait("│ so late")


def test_the_editor_gets_the_draft_and_a_signal_gives_the_terminal_back(luxe, model):
    editor = """sh -c 'printf "editing %s: " "$(cat "$1")"; read more; echo " $more" >> "$1"' editor"""
    with Terminal(luxe, env={"VISUAL": editor}) as terminal:
        terminal.wait("─ build ─")
        terminal.type("draft")
        terminal.wait("draft")
        terminal.type("\x07")
        terminal.wait(lambda: b"editing draft:" in terminal.output)
        terminal.type("and more\r")
        terminal.wait("│ draft and more")
        terminal.process.terminate()
        terminal.wait(lambda: terminal.output.count(b"\x1b[?1049l") == 2)
        assert terminal.process.wait(60) == 130
        assert termios.tcgetattr(terminal.device)[3] & termios.ECHO


def test_closing_the_terminal_ends_the_app_and_its_command(luxe, model, workspace):
    model.script(call("bash", command="echo $$ > pid; echo up-$((1+1)); sleep 600"))
    terminal = Terminal(luxe, "Go")
    terminal.wait("up-2")
    terminal.hang_up()
    terminal.process.wait(15)  # before the 20 s after which a command that hangs is broken into
    wait_until(lambda: not is_running(int(workspace.read("pid"))))


def test_an_error_at_the_start_leaves_the_terminal_as_it_was(luxe, model):
    with Terminal(luxe, "--model", "nowhere/m") as terminal:
        terminal.wait(lambda: b"Unknown provider" in terminal.output.partition(b"\x1b[?1049l")[2])
        assert terminal.process.wait(60) == 2
        assert termios.tcgetattr(terminal.device)[3] & termios.ECHO


def test_ctrl_c_before_the_first_frame_leaves_the_echo_on(luxe, model):
    with Terminal(luxe) as terminal:
        terminal.wait(lambda: b"\x1b[?1049h" in terminal.output)
        terminal.process.send_signal(signal.SIGINT)
        terminal.wait(lambda: terminal.process.poll() is not None)
        assert terminal.process.returncode == 130
        assert termios.tcgetattr(terminal.device)[3] & termios.ECHO


def test_a_pasted_log_with_colour_codes_is_one_message_that_shows_the_question_after_it(luxe, model):
    model.script("Seen.")
    with Terminal(luxe) as terminal:
        terminal.wait("Type here")
        terminal.type("\x1b[200~" + "\x1b[31mFAILED\x1b[0m a test\r" * 30 + "\x1b[20")
        terminal.settle(0.2)
        terminal.type("1~")
        terminal.wait("[Paste 1: 30 lines]")
        terminal.type("Why is that?\r")
        terminal.wait("Seen.")
        assert "Why is that?" in terminal.text
    assert model.requests[0].last.count("FAILED") == 30


def test_without_a_terminal_it_points_to_headless(luxe, model):
    done = luxe("hello")
    assert done.returncode == 2 and "--headless" in done.stderr


def test_alt_enter_is_a_new_line_and_the_screen_comes_back_after_ctrl_z(luxe, model):
    with Terminal(luxe) as terminal:
        terminal.wait("shift+tab")
        terminal.type("one\x1b\rjunk two.x\x1b\x7f\x7f\x01\x1bd\x04")  # and alt+backspace, ctrl+a, alt+d, ctrl+d
        terminal.wait("│ two ")
        assert "│ one" in terminal.text and not model.requests
        terminal.type("\x1a")
        _, status = os.waitpid(terminal.process.pid, os.WUNTRACED)
        assert os.WIFSTOPPED(status)
        terminal.settle(0.2)
        terminal.screen.reset()
        terminal.process.send_signal(signal.SIGCONT)
        terminal.wait(lambda: "│ two" in terminal.text and "shift+tab" in terminal.text)


def test_a_latin_1_terminal_can_type_accents_and_gets_plain_frames(luxe, model):
    model.script("Tea ☕ it is.")
    with Terminal(luxe, env={"PYTHONIOENCODING": "latin-1"}) as terminal:  # few machines have such a locale
        terminal.wait("+- build -")
        terminal.type("Thé\r", "latin-1")
        terminal.wait("Tea ?? it is.")
    assert model.requests[0].last.startswith("Thé")
