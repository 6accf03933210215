"""Notifications reach real servers and programs, and keeping awake lasts exactly as long as the process."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from luxe_core import App, ConfigError
from luxe_loop import notify as notify_module
from luxe_loop.awake import keep_awake
from luxe_loop.notify import notify, notify_problems
from luxe_testkit import wait_until


@pytest.fixture
def server():
    """A webhook that answers with each of its `statuses` in turn, and then with 204."""

    class Webhook(BaseHTTPRequestHandler):
        def do_POST(self):
            web.received.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(web.statuses.pop(0) if web.statuses else 204)
            self.send_header("content-length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Webhook) as web:
        web.received, web.statuses, web.url = [], [], f"http://127.0.0.1:{web.server_port}/hooks/T0K3N-0f-the-hook"
        threading.Thread(target=web.serve_forever, args=(0.01,), daemon=True).start()
        yield web
        web.shutdown()


@pytest.fixture
def send(workspace):
    def send_to(*targets, text="Phase 2 is parked.", **fields):
        async def main():
            async with App() as app:
                app.secrets.add("sk-live-0123456789abcdef")
                return notify_problems(app) + await notify(app, text, **fields)

        workspace.config(loop={"notify": targets})
        return asyncio.run(main())

    return send_to


def test_a_url_and_a_program_get_the_same_json_without_secrets(workspace, server, send):
    program = ["sh", "-c", 'cat > "$0"', str(workspace.home / "got.json")]
    text = 'Key sk-live-0123456789abcdef failed: "$(touch x)"\n'
    assert send(server.url, program, text=text, phase=2, reasons=[text]) == []
    [message] = server.received
    assert message == json.loads((workspace.home / "got.json").read_text())
    assert (message["phase"], message["reasons"]) == (2, [message["text"]])
    assert message["text"].endswith('failed: "$(touch x)"\n')
    assert "0123456789" not in message["text"]


def test_a_busy_server_is_asked_again_and_a_refusal_is_not(server, send):
    server.statuses = [503]
    assert (send(server.url), len(server.received)) == ([], 2)
    server.statuses = [404]
    [failure] = send(server.url)
    assert len(server.received) == 3
    assert f"Could not notify 127.0.0.1:{server.server_port} (http): it answered 404" in failure
    assert "T0K3N" not in failure


def test_entries_that_fail_are_named_and_hold_up_no_other(server, send, monkeypatch):
    monkeypatch.setattr(notify_module, "_TIME_LIMIT_SECS", 2.5)
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as silent:
        closed.bind(("127.0.0.1", 0))
        urls = [f"http://127.0.0.1:{one.getsockname()[1]}/" for one in (closed, silent)]
        failures = send(*urls, ["sleep", "60"], ["sh", "-c", "echo no route >&2; exit 4"], ["no-such-tool"], server.url)
    expected = [
        "loop.notify cannot reach `no-such-tool`: there is no such program",
        "the connection failed",
        "it did not answer within 2.5 s",
        "`sleep`: it did not answer",
        "exited with code 4. no route. The message was: Phase 2 is parked.",
        "Could not notify `no-such-tool`",
    ]
    for words, failure in zip(expected, failures, strict=True):
        assert words in failure
    assert len(server.received) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs the sandbox that Linux has")
def test_code_that_the_agent_could_have_written_gets_only_the_agents_rights(workspace, send, monkeypatch):
    state = workspace.home / ".local/state/luxe"
    state.mkdir(parents=True, exist_ok=True)
    script = f"import pathlib; pathlib.Path('ran').touch(); pathlib.Path({str(state / 'escaped')!r}).touch()"
    workspace.write("tell_me.py", script)
    for argv in ([sys.executable, "tell_me.py"], [sys.executable, "-m", "tell_me"]):
        assert "escaped" in send(argv)[0]
        (workspace.path / "ran").unlink()
    monkeypatch.setenv("PYTHONPATH", str(workspace.path))
    assert "No module named 'tell_me'" in send([sys.executable, "-c", "import tell_me"])[0]
    assert not (state / "escaped").exists()


def test_another_kind_of_url_goes_through_apprise(server, send):
    pytest.importorskip("apprise")
    assert send(server.url.replace("http:", "json:")) == []
    assert server.received[0]["message"] == "Phase 2 is parked."
    assert "Apprise does not understand the address" in send("nonsense://x")[0]


def test_without_apprise_the_message_says_what_to_install(send, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert "the ntfy:// address: it needs Apprise" in send("ntfy://127.0.0.1/topic")[0]


@pytest.mark.parametrize("entry", ["notify-send Luxe", "https://", []])
def test_an_entry_that_is_neither_a_url_nor_a_program_is_refused(send, entry):
    with pytest.raises(ConfigError, match="entry 1 must be a URL, or a program"):
        send(entry)


@pytest.fixture
def inhibitor(workspace, monkeypatch):
    """Stands in for the system's program. The file that it returns exists while sleep is held off."""
    held = workspace.home / "held"
    for name in ("systemd-inhibit", "caffeinate"):
        script = f'#!/bin/sh\necho "$@" > {held}\nfor last; do :; done\n"$last"\nrm {held}\n'
        workspace.write(f"../bin/{name}", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{workspace.path.with_name('bin')}:{os.environ['PATH']}")
    return held


def test_the_machine_stays_awake_until_the_run_ends(inhibitor):
    with keep_awake("A loop is running"):
        wait_until(inhibitor.exists)
        time.sleep(0.1)
        assert inhibitor.exists()
    wait_until(lambda: not inhibitor.exists())


def test_a_run_that_is_killed_lets_the_machine_sleep(inhibitor):
    code = "from luxe_loop.awake import keep_awake\nwith keep_awake('x'):\n    input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE) as run:
        wait_until(inhibitor.exists)
        run.kill()
    wait_until(lambda: not inhibitor.exists())


def test_a_machine_without_the_means_runs_all_the_same(monkeypatch, capfd):
    monkeypatch.setenv("PATH", "")
    with keep_awake("A loop is running"):
        print("ran")
    assert capfd.readouterr() == ("ran\n", "")
