"""ctrl+c, again and again, while the app starts."""

import signal
import termios
import time

from luxe_testkit.terminal import Terminal


def test_the_terminal_is_given_back_however_often_ctrl_c_comes(luxe, model, monkeypatch):
    with Terminal(luxe) as terminal:
        monkeypatch.setattr(terminal, "type", lambda keys: None)  # a real ctrl+c discards the terminal's answers
        while b"\x1b[?1049h" not in terminal.output:
            assert terminal.receive(60)
        for _ in range(3):
            time.sleep(0.02)
            terminal.process.send_signal(signal.SIGINT)
        terminal.wait(lambda: terminal.process.poll() is not None)
        terminal.receive(0)
        assert b"\x1b[?1049l" in terminal.output
        assert termios.tcgetattr(terminal.device)[3] & termios.ECHO
