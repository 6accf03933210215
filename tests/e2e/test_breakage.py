"""When the machine or a plugin misbehaves: a clear message, nothing lost, and no process left."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from luxe_core import explain
from luxe_testkit import Raw, call, is_running, wait_until

HANGING = """
import asyncio, pathlib, time
from luxe_core import hookimpl

@hookimpl
{define} {hook}():
    time.sleep(1.1)  # which makes it stuck
    pathlib.Path("hanging").touch()
    {wait}(600)
"""
BLOCKS, AWAITS = {"define": "def", "wait": "time.sleep"}, {"define": "async def", "wait": "await asyncio.sleep"}


@pytest.mark.parametrize(
    ("hook", "how", "runs"),
    [
        ("luxe_tools", BLOCKS, True),
        ("luxe_context", BLOCKS, True),
        ("luxe_judge", BLOCKS, False),
        ("luxe_before_tool", AWAITS, False),
        ("luxe_after_turn", AWAITS, True),
    ],
)
def test_a_hook_that_hangs_is_named_and_given_up_on(workspace, model, luxe, install_plugin, hook, how, runs):
    install_plugin("acme_hang", HANGING.format(hook=hook, **how))
    workspace.config(plugins={"timeout_secs": 2})
    model.script(call("write", path="made.txt", content=""), "Done.")
    done = luxe("--headless", "-p", "Go.")
    assert f"Plugin acme_hang failed in {hook}: TimeoutError: it took longer than plugins.timeout_secs" in done.stderr
    assert (done.stdout, (workspace.path / "made.txt").exists()) == ("Done.\n", runs)


def test_signals_get_through_a_hook_that_hangs(workspace, model, luxe, install_plugin):
    install_plugin("acme_hang", HANGING.format(hook="luxe_context", **BLOCKS))
    process = luxe.start("--headless", "-p", "Go.")
    wait_until((workspace.path / "hanging").exists)
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 130
    assert "Plugin acme_hang was stuck in luxe_context" in process.stderr.read()


@pytest.mark.parametrize(("hook", "arguments"), [("luxe_options", ["--headless", "Go."]), ("luxe_start", ["sessions"])])
def test_a_plugin_is_not_blamed_for_a_ctrl_c_that_lands_in_it(luxe, install_plugin, hook, arguments):
    body = "signal.raise_signal(signal.SIGINT)"
    install_plugin("acme", f"import signal\nfrom luxe_core import hookimpl\n@hookimpl\ndef {hook}(): {body}")
    done = luxe(*arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert (done.returncode, done.stderr.strip()) == (130, "")


def test_a_write_that_runs_out_of_room_leaves_the_old_file(workspace, model, luxe):
    workspace.commit({"notes.txt": "precious"})
    model.script(call("write", path="notes.txt", content="x" * 200_000), "Done.")
    done = luxe("--headless", "-p", "Go.", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000,) * 2))
    assert "notes.txt: File too large" in model.requests[-1].last
    assert "not being saved" in done.stderr
    assert workspace.git("status", "--short") == ""


def test_a_workspace_where_luxe_cannot_keep_its_folder_still_answers(workspace, model, luxe):
    workspace.write(".luxe", "not a folder")
    model.script("Done.")
    done = luxe("--headless", "-p", "Go.")
    assert (done.returncode, done.stdout) == (0, "Done.\n")
    assert "not being saved" in done.stderr


def test_two_luxes_work_in_one_project(workspace, model, luxe):
    def reply(request):
        name = request.text.split()[0]
        return (
            "Done."
            if request.results
            else call("bash", command=f"touch {name}; until [ -e a -a -e b ]; do sleep 0.02; done")
        )

    model.reply = reply
    both = [luxe.start("--headless", "-p", name) for name in "ab"]
    assert [process.communicate(timeout=100)[0] for process in both] == ["Done.\n"] * 2
    assert len(luxe("sessions").stdout.splitlines()) == 2


def test_a_server_that_keeps_dropping_is_a_failure_that_can_be_resumed(workspace, model, luxe):
    workspace.config(network={"retries": 1})
    dropped = Raw('data: {"choices": [{"delta": {"content": "Half"}}]}\n\n', drop=True)
    model.script(call("bash", command="echo kept"), dropped, dropped, "Whole.")
    done = luxe("--headless", "-p", "Go.")
    assert (done.returncode, done.stdout) == (1, "")
    assert "broke" in done.stderr.splitlines()[-1]
    assert luxe("--headless", "-c", "-p", "Go on.").stdout == "Whole.\n"
    assert model.requests[-1].results == ["kept"]


def test_sessions_stay_out_of_git_after_a_first_run_on_a_full_disk(workspace, model, luxe):
    model.script("Done.", "Done.")
    luxe("--headless", "-p", "Go.", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)))
    assert luxe("--headless", "-p", "Go.").returncode == 0
    assert workspace.git("status", "--short") == ""


def test_ctrl_c_during_the_first_imports_leaves_no_traceback(workspace):
    workspace.write("shadow/pluggy.py", "import signal\nsignal.raise_signal(signal.SIGINT)")
    script, env = Path(sys.executable).with_name("luxe"), {**os.environ, "PYTHONPATH": "shadow"}
    done = subprocess.run([script, "--version"], env=env, capture_output=True, preexec_fn=_heed_ctrl_c)
    assert (done.returncode, done.stderr) == (130, b"")


def test_ctrl_c_at_the_start_ends_a_slow_git_and_what_it_started(workspace, model, luxe):
    script = f'[ "$2" = status ] && {{ sleep 100 & echo $! > new; mv new pid; wait; }}\nexec {shutil.which("git")} "$@"'
    workspace.write("bin/git", f"#!/bin/sh\n{script}\n").chmod(0o755)
    model.script(Raw("", stall=True))
    env = {"PATH": f"{workspace.path}/bin:{os.environ['PATH']}"}
    process = luxe.start("--headless", "-p", "Go.", env=env, preexec_fn=_heed_ctrl_c)
    wait_until((workspace.path / "pid").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    wait_until(lambda: not is_running(int(workspace.read("pid"))))


def _heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a suite that runs in the background inherits "ignore"


def test_an_ascii_locale_takes_any_character_and_commands_keep_that_locale(workspace, model, luxe):
    model.script(
        call("write", path="thé ☕", content=""), call("bash", command="echo ☕ $LC_ALL $PYTHONUTF8"), "Thé ☕"
    )
    done = luxe("--headless", "-p", "Un thé ☕", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert (done.stdout, (workspace.path / "thé ☕").exists()) == ("Thé ☕\n", True)
    assert model.requests[0].last.startswith("Un thé ☕") and model.requests[2].last.startswith("☕ C 0")


def test_a_character_that_the_locale_lacks_is_named_with_the_way_out(monkeypatch):
    monkeypatch.setattr("sys.getfilesystemencoding", lambda: "iso8859-1")  # few machines have such a locale
    with pytest.raises(UnicodeEncodeError) as failure:
        "thé ☕".encode("latin-1")
    assert "has no U+2615" in explain(failure.value) and "PYTHONUTF8=1" in explain(failure.value)


def test_a_terminal_that_is_not_utf8_still_gets_the_reply(model, luxe):
    model.script("Tea ☕")
    done = luxe("--headless", "-p", "Go.", env={"PYTHONIOENCODING": "latin-1"})
    assert (done.returncode, done.stdout) == (0, "Tea \\u2615\n")
